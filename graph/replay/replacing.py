"""A table's real columns, and a repair that computes one of them otherwise."""

from sqlglot import exp

from graph.compose.repairs import WithColumn
from graph.replay.replayer import Replayer
from graph.sql import traits


def with_column(replayer: Replayer, key: str, name: str, template: exp.Expr) -> WithColumn:
    column = replayer.versions.column
    names = [] if traits(replayer.asker.dialect).star_replace else column_names(replayer, key)
    return WithColumn(key, column(key, name), template, tuple(column(key, each) for each in names))


def column_names(replayer: Replayer, key: str) -> list[str]:
    """The warehouse is asked where the graph may know only some. No row is read."""
    spec = replayer.versions.spec(key)
    known = [each.name for each in spec.columns]
    if spec.complete:
        return known
    none = exp.select("*").from_(replayer.versions.stored(key)).where("1 = 0")
    return replayer.asker.ask(none, spec.ref, f"list the columns of {spec.title}").columns or known
