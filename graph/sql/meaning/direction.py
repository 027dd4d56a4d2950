"""Which way an input moves a value, or the number of rows."""

from collections.abc import Iterable
from typing import TypeVar

from sqlglot import exp

from graph.core.sql_types import ROWS
from graph.sql.meaning import trees
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.datatypes import NUMERIC, Family, described
from graph.sql.meaning.joins import JoinKind, Link
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.rowsets import Rowset, SetOperation, StoredTable
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Carried, Computed, Joined, Stacked, Stored, Value
from graph.sql.statements.loads import How

UP, DOWN, EITHER = 1, -1, 0

Signs = dict[tuple[str, str], int]
"""By table and column. Shared freely, so never changed once made."""

Subject = TypeVar("Subject")

_KEEP_ORDER = (exp.Round, exp.Floor, exp.Ceil, exp.Trunc, exp.ToNumber, exp.ToDouble, exp.Nullif)


@remembered
def signs(value: Value) -> Signs:
    if isinstance(value, Stored):
        return {(value.table.name, value.name): UP}
    if isinstance(value, Computed):
        return _at(value.tree, value.select)
    if isinstance(value, Carried):
        return signs(value.inner)
    return _together((signs(each), UP if isinstance(value, Stacked) else EITHER) for each in value.inputs)


@remembered
def row_signs(rowset: Rowset) -> dict[str, int]:
    """By table: whether more rows there mean more rows here."""
    if isinstance(rowset, StoredTable):
        return {rowset.name: UP}
    if isinstance(rowset, Select):
        return _select_rows(rowset)
    factors = [UP] * len(rowset.inputs)
    if isinstance(rowset, SetOperation) and isinstance(rowset.tree, exp.Except):
        factors[1:] = [DOWN] * len(factors[1:])
    elif isinstance(rowset, Contents):
        factors = [DOWN if each.how is How.DELETE else UP for each in rowset.steps]
    return _together(zip(map(row_signs, rowset.inputs), factors, strict=True))


def is_anti_join(link: Link, select: Select) -> bool:
    """Also as a LEFT JOIN of which only the rows that found nothing are kept."""
    if link.kind is not JoinKind.LEFT:
        return link.kind is JoinKind.ANTI
    compared = {value for _, value in link.shared}.union(*(each.value.inputs for each in link.conditions))
    for condition in select.where:
        test = trees.null_test(condition.tree)
        value = select.value(test[0]) if test and test[1] else None
        if isinstance(value, Joined) and value.reading in link.right:
            # Any other column could be null in a row that was found.
            is_id = value.name == "id" or value.name.endswith("_id")
            if is_id or value in compared or is_never_null(value.inner, value.reading.rowset):
                return True
    return False


def _select_rows(select: Select) -> dict[str, int]:
    against = {each for link in select.links if is_anti_join(link, select) for each in link.right}
    # What a DELETE removes from its own table is no reason for that table to have fewer rows.
    readings = select.readings[1:] if isinstance(select.tree, exp.Delete) else select.readings
    found = [(row_signs(each.rowset), DOWN if each in against else UP) for each in readings]
    for condition in select.conditions:
        test, negated = trees.negation(condition.tree)
        factor = EITHER
        if trees.excluding_subquery(condition.tree):
            factor = DOWN
        elif isinstance(test, (exp.Exists, exp.In)):
            factor = DOWN if negated else UP
        for rowset in condition.value.rowsets:
            tables = row_signs(rowset)
            if (
                factor == EITHER
            ):  # A watermark or a threshold says nothing against the rows that it is read from.
                tables = {name: sign for name, sign in tables.items() if name not in select.tables}
            found.append((tables, factor))
    return _together(found)


def _at(node: exp.Expr, select: Select) -> Signs:
    node = trees.bare(node)
    if isinstance(node, exp.Column):
        return signs(select.value(node))
    if isinstance(node, (exp.Literal, exp.Null)):
        return {}
    if isinstance(node, (exp.Count, exp.Sum)):
        return _total(node, select)
    if isinstance(node, exp.Query) and (rowset := select.subquery(node)) and len(rowset.values) == 1:
        return signs(rowset.values[0])
    if (moved := _arguments(node, select)) is not None:
        return _together((_at(each, select), factor) for each, factor in moved)
    return _together((signs(each), EITHER) for each in select.value(node).inputs)


def _total(node: exp.Expr, select: Select) -> Signs:
    argument = node.this
    if isinstance(argument, exp.Distinct) and isinstance(node, exp.Count):
        return _together((_at(each, select), UP) for each in argument.expressions)
    constant = trees.number(argument)
    if argument is None or argument.is_star or constant is not None:
        factor = UP if isinstance(node, exp.Count) else _polarity(argument, select)
        return {(table, ROWS): sign * factor for table, sign in row_signs(select).items()}
    if isinstance(node, exp.Count):
        # A count does not care how its argument is computed, only that it is there.
        return {source: abs(sign) for source, sign in _at(argument, select).items()}
    return _at(argument, select)


def _arguments(node: exp.Expr, select: Select) -> list[tuple[exp.Expr, int]] | None:
    """Each argument, with the way in which it moves the result."""
    if isinstance(node, (exp.Add, exp.Sub)):
        return [(node.this, UP), (node.expression, UP if isinstance(node, exp.Add) else DOWN)]
    if isinstance(node, (exp.Mul, exp.Div, exp.IntDiv, exp.SafeDivide)):
        left, right = node.this, node.expression
        turn = UP if isinstance(node, exp.Mul) else DOWN
        return [(left, _polarity(right, select)), (right, turn * _polarity(left, select))]
    if isinstance(node, exp.Neg):
        return [(node.this, DOWN)]
    if isinstance(node, exp.Coalesce):
        return [(each, UP) for each in (node.this, *node.expressions)]
    if isinstance(node, (exp.Window, exp.Filter, *_KEEP_ORDER)):
        return [(node.this, UP)]
    if cast := trees.cast_parts(node):
        family = described(cast[1], select.binder.dialect).family
        return [(cast[0], UP if family in NUMERIC or family is Family.UNKNOWN else EITHER)]
    if choice := trees.choices(node):
        tests = [each for each in choice[0] if not _only_guards(each, node)]
        return [*((each, EITHER) for each in tests), *((each, UP) for each in choice[1])]
    return None


def _only_guards(test: exp.Expr, choice: exp.Expr) -> bool:
    """A test for null, or for a zero divisor, leaves the direction of what it protects as it is."""
    return all(
        trees.null_test(term)
        or (
            isinstance(term, trees.COMPARISONS)
            and trees.number(term.expression) == 0
            and choice.find(exp.Div)
        )
        for term in trees.terms(test)
    )


def _polarity(node: exp.Expr, select: Select) -> int:
    """The sign of a factor. Amounts, counts and rates are taken to be positive, and rates to be below one."""
    node = trees.called(trees.uncast(node))
    if (constant := trees.number(node)) is not None:
        return DOWN if constant < 0 else UP
    if isinstance(node, exp.Column):
        return _polarity_of(select.value(node))
    if isinstance(node, exp.Neg):
        return -_polarity(node.this, select)
    if isinstance(node, exp.Sub):
        return UP if (trees.number(node.this) or 0) > 0 else EITHER
    if isinstance(node, (exp.Mul, exp.Div, exp.SafeDivide)):
        return _polarity(node.this, select) * _polarity(node.expression, select)
    if isinstance(node, (exp.Sum, exp.Avg, exp.Min, exp.Max, *_KEEP_ORDER)):
        return _polarity(node.this, select)
    if isinstance(node, (exp.Add, exp.Coalesce)):
        options: list[exp.Expr] = list(node.iter_expressions())
    elif choice := trees.choices(node):
        options = choice[1]
    else:
        return EITHER if isinstance(node, (exp.Sign, exp.Ln, exp.Log)) else UP
    return _agreed(_polarity(each, select) for each in options if trees.number(each) != 0)


@remembered
def _polarity_of(value: Value) -> int:
    if isinstance(value, Computed):
        return _polarity(value.tree, value.select)
    return _agreed(map(_polarity_of, value.inputs))


def _agreed(found: Iterable[int]) -> int:
    different = set(found) or {UP}
    return different.pop() if len(different) == 1 else EITHER


def _together(parts: Iterable[tuple[dict[Subject, int], int]]) -> dict[Subject, int]:
    merged: dict[Subject, int] = {}
    for part, factor in parts:
        for subject, sign in part.items():
            sign *= factor
            merged[subject] = sign if merged.get(subject, sign) == sign else EITHER
    return merged
