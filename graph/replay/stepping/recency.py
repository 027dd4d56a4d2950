"""Finds the conditions that weigh a row against those of other days, as "the latest per key" does."""

from collections.abc import Iterator

from sqlglot import exp

from graph.compose.clock import reads_the_clock
from graph.compose.columns import Columns
from graph.compose.steps import STEP
from graph.probes.timing import is_temporal
from graph.replay.stepping.dating import Dating
from graph.replay.versions import Versions


def spans_days(
    versions: Versions, columns: Columns, select: exp.Select, test: exp.Expr, dating: Dating | None
) -> bool:
    """Whether the test rests on a window, a latest or earliest time, or the clock."""
    for home, value in _made_from(columns, select, test):
        windows = (each.args.get("partition_by") or [] for each in value.find_all(exp.Window))
        if reads_the_clock(value) or not all(is_by_day(keys, dating) for keys in windows):
            return True
        for call in value.find_all(exp.Max, exp.Min):
            origins = columns.origins(call.parent_select or home, call.this)
            if not call.find_ancestor(exp.Window) and any(
                is_temporal(versions.spec(each.node), each.column) for each in origins
            ):
                return True
    return False


def is_by_day(keys: list[exp.Expr], dating: Dating | None) -> bool:
    """Whether the rows' date is among the keys, so that each day is ranked alone."""
    dates = dating.values if dating and not dating.lookup else ()
    names = {each.name.lower() for date in dates for each in date.find_all(exp.Column)}
    return any(isinstance(key, exp.Column) and key.name.lower() in names for key in keys)


def _made_from(columns: Columns, select: exp.Select, test: exp.Expr) -> Iterator[tuple[exp.Select, exp.Expr]]:
    """The test, and each formula that goes into it through aliases and CTEs."""
    pending, seen = [(select, test)], set()
    for home, value in pending:
        yield home, value
        for column in value.find_all(exp.Column):
            name, table = column.name.lower(), columns.owner(home, column)
            if (id(home), column.table, name) in seen:
                continue
            seen.add((id(home), column.table, name))
            if table is not None and table.meta.get(STEP):
                outputs = columns.outputs(table.meta[STEP], name)
                pending += [(each, made) for each, made in outputs if made is not None]
            if not column.table:
                pending += [(home, each.unalias()) for each in home.expressions if each.alias.lower() == name]
