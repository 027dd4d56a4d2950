"""Keys that are unique only under a condition, as a dbt test with `where` says, and where they hold."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import sqlglot
from sqlglot import exp

from graph.sql.meaning import trees
from graph.sql.meaning.equalities import readings_of
from graph.sql.meaning.joins import Condition, FromItem, JoinKind
from graph.sql.meaning.matching import Key
from graph.sql.meaning.rowsets import Rowset, StoredTable
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Stored, origin


def rows_of(rowset: Rowset) -> tuple[StoredTable | None, list[Select]]:
    """The lasting table of which the rowset only keeps some rows, and the queries on the way."""
    selects = []
    while (
        isinstance(rowset, Select) and len(rowset.readings) == 1 and rowset.regular and rowset.group is None
    ):
        selects.append(rowset)
        rowset = rowset.inputs[0]
    return rowset if isinstance(rowset, StoredTable) else None, selects


def partial_keys_met(reading: FromItem) -> Iterator[Key]:
    """Those of its table's partial keys whose whole condition the query, the join or the input applies."""
    table, below = rows_of(reading.rowset)
    if not table or not table.schema.partial_keys:
        return
    if any(each.multiplies for select in below for each in select.own_values):
        return
    select = reading.select
    # An outer join's own condition removes no row of the side that it keeps.
    joins = [
        link
        for link in select.links
        if link.kind in (JoinKind.INNER, JoinKind.LEFT) and reading in link.right
    ]
    here = select.where + [each for link in joins for each in link.conditions]
    applied = {_applied(each, select) for each in here if readings_of(each.value, select) == {reading}}
    applied |= {_applied(each, inner) for inner in below for each in inner.where}
    for key in table.schema.partial_keys:
        terms, values = _required(key.where, select.binder.dialect), [table.get(name) for name in key.columns]
        if terms and terms <= applied and all(values):
            yield tuple(filter(None, values))


def _applied(condition: Condition, select: Select) -> str:
    def stored_name(column: exp.Column) -> str:
        made = origin(select.value(column))
        return made.name if isinstance(made, Stored) else ""

    value = condition.value
    return "" if value.rowsets else _spelled(condition.tree, stored_name)


@lru_cache(maxsize=256)
def _required(where: str, dialect: str) -> frozenset[str]:
    """Empty for a condition that cannot be compared, which then holds nowhere."""
    try:
        tree = sqlglot.parse_one(where, dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return frozenset()
    terms = frozenset(_spelled(each, lambda column: column.name.lower()) for each in trees.terms(tree))
    return frozenset() if "" in terms else terms


def _spelled(test: exp.Expr, name_of: Callable[[exp.Column], str]) -> str:
    """One text for a test however its columns are called, and for `x`, `x = true` and `x is true`."""
    test, negated = trees.negation(test)
    against = test.args.get("expression")
    if type(against) is exp.Boolean and (type(test) is exp.EQ or (type(test) is exp.Is and not negated)):
        test, negated = trees.bare(test.this), negated == against.this
    words = ["not"] if negated else []
    for node in test.dfs(prune=lambda each: isinstance(each, exp.Column)):
        if isinstance(node, exp.Column):
            if not (name := name_of(node)):
                return ""
            words.append(f"[{name}]")
        elif isinstance(node, exp.Query):
            return ""
        else:
            plain = {
                key: each
                for key, each in node.args.items()
                if each and not isinstance(each, (exp.Expr, list)) and not (node is test and key == "negate")
            }
            words.append(f"{node.key}{sorted(plain.items())}/{sum(1 for _ in node.iter_expressions())}")
    return " ".join(words)
