"""A repair that computes one of a table's columns otherwise."""

from sqlglot import exp

from graph.compose.repairs import WithColumn
from graph.replay.replayer import Replayer

_HAVE_STAR_REPLACE = ("duckdb", "snowflake", "bigquery")


def with_column(replayer: Replayer, key: str, name: str, template: exp.Expr) -> WithColumn:
    versions, spec = replayer.versions, replayer.versions.spec(key)
    names: list[str] = []
    if replayer.asker.dialect not in _HAVE_STAR_REPLACE:
        names = [each.name for each in spec.columns]
        if not spec.complete:
            none = exp.select("*").from_(versions.stored(key)).where("1 = 0")
            names = replayer.asker.ask(none, spec.ref, f"list the columns of {spec.title}").columns or names
    return WithColumn(
        key, versions.column(key, name), template, tuple(versions.column(key, e) for e in names)
    )
