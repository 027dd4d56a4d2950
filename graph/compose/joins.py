"""What each join of a select matches on."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import Columns, conjuncts, only_column
from graph.compose.steps import items


class Pair(NamedTuple):
    """Two values that a join holds equal, each made from one column."""

    earlier: exp.Expr
    earlier_table: exp.Table
    joined: exp.Expr


class JoinKeys(NamedTuple):
    join: exp.Join
    table: exp.Table
    """The one that is joined."""
    pairs: list[Pair]
    others: list[exp.Expr]
    """The rest of its conditions."""


def join_keys(columns: Columns, select: exp.Select) -> Iterator[JoinKeys]:
    """For inner and left joins, and for a comma join whose equalities are in the WHERE."""
    sources = items(select)
    for place, join in enumerate(select.args.get("joins") or (), 1):
        table = join.this
        if join.side not in ("", "LEFT") or join.method or not isinstance(table, exp.Table):
            continue
        tests = conjuncts(join.args.get("on"))
        for name in join.args.get("using") or ():
            having = [each for each in sources[:place] if name.name.lower() in columns.names(each).listed]
            earlier = (having or sources)[0]
            tests.append(qualified(name, earlier).eq(qualified(name, table)))
        by_where = not tests
        pairs, others = [], []
        for test in tests or conjuncts(select.args.get("where")):
            if pair := _pair(columns, select, test, sources[:place], table):
                pairs.append(pair)
            elif not by_where:
                others.append(test)
        if pairs:
            yield JoinKeys(join, table, pairs, others)


def qualified(name: exp.Expr, item: exp.Expr) -> exp.Column:
    alias = item.args["alias"].this if item.alias else item.this
    identifier = name.this if isinstance(name, exp.Column) else name
    return exp.Column(
        this=identifier.copy(), table=alias.copy() if isinstance(alias, exp.Identifier) else None
    )


def _pair(
    columns: Columns, select: exp.Select, test: exp.Expr, earlier: list[exp.Expr], joined: exp.Table
) -> Pair | None:
    if not isinstance(test, exp.EQ):
        return None
    for one, other in ((test.this, test.expression), (test.expression, test.this)):
        first, second = only_column(one), only_column(other)
        if first and second and columns.owner(select, second) is joined:
            table = columns.owner(select, first)
            if table is not None and any(table is each for each in earlier):
                return Pair(one, table, other)
    return None
