"""The sets of columns that no two rows share."""

from collections.abc import Iterable, Sequence
from itertools import islice, product

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.meaning import trees
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.equalities import (
    both_ways,
    equalities,
    fixed_by,
    is_constant,
    is_determined,
    numbering,
    readings_of,
    with_uncast,
)
from graph.sql.meaning.joins import FromItem, JoinKind, Link
from graph.sql.meaning.matching import MOST_KEYS, Key, Match, match, minimal, without
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.partial_keys import partial_keys_met
from graph.sql.meaning.rowsets import Renamed, Rowset, SetOperation, StoredTable, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.surrogates import encoded_in
from graph.sql.meaning.values import Computed, Declared, Stacked, Value


def key_names(rowset: Rowset) -> tuple[tuple[str, ...], ...]:
    named = ([rowset.name_of(value) or "" for value in key] for key in keys_of(rowset))
    return tuple(dict.fromkeys(tuple(key) for key in named if all(key)))


@remembered
def keys_of(rowset: Rowset) -> list[Key]:
    """A rowset's unique keys, the grain first. An empty key means at most one row."""
    if any(trees.row_limit(query) in (0, 1) for query in rowset.cuts):
        return [()]
    if isinstance(rowset, StoredTable):
        return minimal(_looked_up(rowset, rowset.schema.keys))
    if isinstance(rowset, Select):
        return _select(rowset)
    if isinstance(rowset, SetOperation):
        whole_rows = [tuple(rowset.values)] if rowset.distinct and not rowset.is_open else []
        return minimal(keys_if_all_kept(rowset) + whole_rows)
    if isinstance(rowset, Contents):
        return minimal(_contents(rowset))
    if isinstance(rowset, Renamed):
        return keys_of(rowset.inputs[0])
    return _unseen(rowset) if isinstance(rowset, Unseen) else []


def matches(select: Select) -> dict[Link, Match]:
    return _joined(select)[0]


def input_keys(select: Select) -> list[Key]:
    """The unique keys of the rows that pass a SELECT's WHERE."""
    return minimal(without(_joined(select)[1], _fixed(select)))


@remembered
def _joined(select: Select) -> tuple[dict[Link, Match], list[Key]]:
    keys = {reading: _seen_keys(reading) for reading in select.readings}
    found = {}
    for link in select.links:
        found[link] = match(link, keys.get(link.left[0], []), keys.pop(link.right[0], []), select)
        keys[link.left[0]] = found[link].keys
    if not select.regular or len(keys) > 1:
        return found, []
    return found, next(iter(keys.values()), [()])


def _seen_keys(reading: FromItem) -> list[Key]:
    return [tuple(map(reading.see, key)) for key in (*keys_of(reading.rowset), *partial_keys_met(reading))]


def _select(select: Select) -> list[Key]:
    keys = _joined(select)[1]
    if select.subtotals:
        keys = []
    elif select.group is not None:
        keys = _reduced(select.group, keys, select)
    keys = keys + _numbered(select)
    if any(each.multiplies for each in select.own_values):
        keys = []
    if select.distinct_on:
        keys = _reduced(select.distinct_on, [], select) + keys
    if select.distinct and not select.is_open:
        keys = _reduced(select.values, [], select) + keys
    if keys:
        keys = without(keys, set() if select.subtotals else _fixed(select))
        keys += _surrogates(keys, select)
    return minimal(shown for key in keys for shown in _as_output(key, select))


def _surrogates(keys: list[Key], select: Select) -> list[Key]:
    """A hash of all of a key's members is a key too."""
    classes = _equal_values(select)
    found: list[Key] = []
    for value in select.values:
        if parts := encoded_in(value):
            known = {value, *parts}.union(*(classes.get(each, ()) for each in parts))
            if any(key and known.issuperset(key) for key in keys):
                found.append((value,))
    return found


def _numbered(select: Select) -> list[Key]:
    """A row number is unique within its partition, so keeping one number leaves a row for each."""
    keys = []
    for value in [*select.own_values, *(fixed_by(select.qualify, select) if select.qualify else ())]:
        if select.owns(value) and (made := numbering(value)) and type(made.tree.this) is exp.RowNumber:
            partition = trees.window_clauses(made.tree, select.tree)["partition_by"]
            keys.append((*map(select.value, partition), value))
    return [] if select.subtotals else sorted(keys, key=lambda key: key[-1].logic)


def _reduced(members: Sequence[Value], keys: list[Key], select: Select) -> list[Key]:
    """Grouping by a customer's id and name gives one row for each id."""
    classes = _equal_values(select)
    kept: list[Value] = []
    present: set[Value] = set()
    for value in members:
        if value not in present and not is_constant(value):
            kept.append(value)
            present.update(classes.get(value, (value,)))
    kept = [
        each
        for each in kept
        if not (is_determined(each) and present.issuperset(each.inputs) and select.owns(each))
    ]
    for reading in select.readings if select.regular and not select.subtotals else ():
        for key in _seen_keys(reading):
            present = set(kept).union(*(classes.get(each, ()) for each in kept))
            if present.issuperset(key) and _identifies(key, reading):
                own = set(key).union(*(classes.get(each, ()) for each in key))
                kept = [each for each in kept if each in own or not _follows(each, reading)]
                break
    return [tuple(kept), *(key for key in keys if present.issuperset(key))]


def _identifies(key: Key, reading: FromItem) -> bool:
    """Behind an outer join, a null in the key could as well mean that there is no row."""
    if not reading.padded_by:
        return not reading.lateral
    return not reading.lateral and any(is_never_null(each.inputs[0], reading.rowset) for each in key)


def _follows(value: Value, reading: FromItem) -> bool:
    """Whether one row of the reading settles the value."""
    select = reading.select
    return readings_of(value, select) == {reading} and (not select.owns(value) or _is_of_one_row(value))


@remembered
def _is_of_one_row(value: Value) -> bool:
    if not isinstance(value, Computed):
        return False
    return is_determined(value) and all(
        _is_of_one_row(each) for each in value.inputs if value.select.owns(each)
    )


@remembered
def _fixed(select: Select) -> set[Value]:
    conditions = select.conditions + [each for link in _inner_links(select) for each in link.conditions]
    classes = _equal_values(select)
    return {each for value in fixed_by(conditions, select) for each in classes.get(value, (value,))}


@remembered
def _equal_values(select: Select) -> dict[Value, list[Value]]:
    pairs = equalities(select.where, select)
    for link in _inner_links(select):
        pairs += link.shared + equalities(link.conditions, select)
    classes: dict[Value, list[Value]] = {}
    for one, other in both_ways(pairs):
        members = list(dict.fromkeys(classes.get(one, [one]) + classes.get(other, [other])))
        classes.update(dict.fromkeys(members, members))
    return classes


def _inner_links(select: Select) -> list[Link]:
    """The joins whose conditions hold in every row of the result."""
    if any(link.kind in (JoinKind.RIGHT, JoinKind.FULL) for link in select.links):
        return []
    inner = (link for link in select.links if link.kind is JoinKind.INNER and not link.picks_one)
    return [link for link in inner if link.left[0] is select.readings[0]]


def _as_output(key: Key, select: Select) -> Iterable[Key]:
    """The key in the columns that stand for its members."""
    classes, casts = _equal_values(select), _casts(select)
    options = []
    for member in key:
        if not is_constant(member):
            equal = dict.fromkeys([member, *classes.get(member, ())])
            shown = [each for each in equal if select.name_of(each)]
            options.append(shown + [cast for each in equal for cast in casts.get(each, ())])
    return islice(product(*options), MOST_KEYS)


@remembered
def _casts(select: Select) -> dict[Value, list[Value]]:
    casts: dict[Value, list[Value]] = {}
    for value in select.own_values:
        for inner in with_uncast(value)[1:]:
            casts.setdefault(inner, []).append(value)
    return casts


def keys_if_all_kept(rowset: SetOperation) -> list[Key]:
    """The unique keys that it has without removing any duplicate."""
    stacked = [
        each for each in rowset.values if isinstance(each, Stacked) and each.complete and each.name != ANY
    ]
    if not isinstance(rowset.tree, exp.Union):
        return _in_every_branch(rowset.inputs[:1], stacked)
    tags = _tags(stacked)
    return [(*tags, *key) for key in _in_every_branch(rowset.inputs, stacked)] if tags else []


def _tags(columns: list[Stacked]) -> list[Value]:
    """Columns of constants that tell the branches apart."""
    constant = [(column, [_literal(each) for each in column.inputs]) for column in columns]
    constant = [(column, labels) for column, labels in constant if _are_alike(labels)]
    for chosen in (*([each] for each in constant), constant):
        rows = list(zip(*(labels for _, labels in chosen), strict=True))
        if rows and len(set(rows)) == len(rows):
            return [column for column, _ in chosen]
    return []


def _literal(value: Value) -> str | float | None:
    return _label(value.tree) if isinstance(value, Computed) else None


def _label(node: exp.Expr) -> str | float | None:
    node = trees.bare(node)
    if type(node) is exp.Cast and node.this.is_string and not node.args["to"].expressions:
        node = node.this if node.args["to"].is_type(*exp.DataType.TEXT_TYPES) else node
    if type(node) is exp.Boolean:
        return float(node.this)
    # Some collations ignore letter case and trailing spaces.
    return node.name.lower().rstrip() if node.is_string else trees.number(node)


def _are_alike(labels: Sequence[str | float | None]) -> bool:
    return None not in labels and len(set(map(type, labels))) == 1


def _in_every_branch(branches: Sequence[Rowset], columns: list[Stacked]) -> list[Key]:
    key: list[Value] = []
    for index, branch in enumerate(branches):
        column_of: dict[Value, Value] = {each.inputs[index]: each for each in reversed(columns)}
        own = [each for each in keys_of(branch) if all(member in column_of for member in each)]
        if not own:
            return []
        key += min(
            ([column_of[member] for member in each] for each in own), key=lambda each: len({*each, *key})
        )
    return [tuple(key)]


def _contents(rowset: Contents) -> list[Key]:
    keys = _looked_up(rowset, rowset.declared.keys)
    if load := rowset.only_load:
        declared = {each.inner: each for each in rowset.values if isinstance(each, Declared)}
        keys += [tuple(declared.get(each, each) for each in key) for key in keys_of(load.rowset)]
    return keys


def _looked_up(rowset: Rowset, keys: Iterable[tuple[str, ...]]) -> list[Key]:
    found = ((key, tuple(filter(None, map(rowset.get, key)))) for key in keys)
    return [values for key, values in found if len(values) == len(key)]


def _unseen(rowset: Unseen) -> list[Key]:
    tree = rowset.relation.tree
    if isinstance(tree, exp.Values):
        rows = [each.expressions if isinstance(each, exp.Tuple) else [each] for each in tree.expressions]
        columns = zip(
            rowset.values, ([*map(_label, each)] for each in zip(*rows, strict=False)), strict=False
        )
        unique = [
            (value,) for value, labels in columns if _are_alike(labels) and len(set(labels)) == len(rows)
        ]
        return [()] if len(rows) == 1 else minimal(unique)
    series = tree.expressions[0] if isinstance(tree, exp.Unnest) and len(tree.expressions) == 1 else tree
    if isinstance(series, (exp.GenerateSeries, exp.GenerateDateArray, exp.GenerateTimestampArray)):
        return [tuple(rowset.values[:1])]
    return []
