"""Spark's `groupBy`, `rollup`, `cube`, `pivot` and `describe`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ingest.readers.dataframes.columns import flattened
from ingest.readers.dataframes.python.run import NotUnderstood
from ingest.readers.dataframes.python.values import FUNCTIONS, Unknown, Value, is_plain
from ingest.readers.dataframes.spark.columns import column, spellings
from ingest.readers.dataframes.spark.frames import SparkFrame, method
from ingest.readers.dataframes.spark.functions import SPARK
from ingest.readers.dataframes.sql.expressions import Expr, Slot, listed, ref, sql, unknown
from ingest.readers.dataframes.sql.relations import Relation

_SHORTHANDS = ("sum", "avg", "mean", "min", "max", "median")


@dataclass(frozen=True, eq=False)
class Grouped(Value):
    frame: SparkFrame
    keys: tuple[Any, ...]
    tail: str = ""
    pivot: tuple[Any, Any] | None = None
    """The column, and its values if they are given."""


def _grouped(own: SparkFrame, *keys: Any, tail: str) -> Grouped:
    return Grouped(own, keys, tail)


for _names, _tail in (("groupBy groupby", ""), ("rollup", "ROLLUP ({0})"), ("cube", "CUBE ({0})")):
    SparkFrame.method(*spellings(_names))(partial(_grouped, tail=_tail))


@Grouped.method("agg")
def _aggregate(own: Grouped, *values: Any) -> SparkFrame:
    frame = own.frame
    if values and isinstance(values[0], dict):
        values = tuple(FUNCTIONS[f"{SPARK}.{how}"](name) for name, how in values[0].items())
    given = flattened(values)
    hidden = [each for each in (*flattened(own.keys), *given) if isinstance(each, Unknown)]
    keys, totals = frame.named(own.keys), frame.named(each for each in given if not isinstance(each, Unknown))
    labels = own.pivot[1] if own.pivot else None
    if own.pivot and labels and is_plain(labels):
        totals = {
            frame.spelled(f"{label}_{name}" if len(totals) > 1 else str(label)): _only(
                total, own.pivot[0], label
            )
            for label in labels
            for name, total in totals.items()
        }
    seen, exprs, _ = frame.seeing(
        [*keys.values(), *totals.values(), *([column(own.pivot[0]).expr] if own.pivot else [])]
    )
    keys, totals = dict(zip(keys, exprs, strict=False)), dict(zip(totals, exprs[len(keys) :], strict=False))
    if own.pivot and not (labels and is_plain(labels)):
        gap = unknown("a pivot's columns are only known when the Python runs", exprs[-1], *totals.values())
        return type(frame)(_with_more(seen.relation, keys, {}, gap))
    if hidden:
        gap = unknown("some aggregates are only known when the Python runs", hidden)
        return type(frame)(_with_more(seen.relation, keys, totals, gap))
    return type(frame)(seen.relation.group(keys, totals, own.tail))


def _with_more(source: Relation, keys: dict[str, Expr], totals: dict[str, Expr], gap: Expr) -> Relation:
    """A placeholder with no name stands for any number of columns."""
    items = [sql("{0} AS {1}", each, ref(name, side="")) for name, each in (keys | totals).items()]
    by = sql(" GROUP BY {0}" if keys else "", listed(keys.values()))
    return Relation(sql("SELECT {0} FROM {1} AS t{2}", listed([*items, gap]), source, by), (*keys, *totals))


def _only(total: Expr, name: Any, label: Any) -> Expr:
    test = sql(" FILTER (WHERE {0} = {1})", column(name), label)
    return total.mapped(
        lambda part: Expr((*test.parts, part)) if isinstance(part, Slot) and part.kind == "agg" else part
    )


def _shorthand(own: Grouped, *names: Any, how: str) -> SparkFrame:
    if not names:
        raise NotUnderstood
    return _aggregate(own, [FUNCTIONS[f"{SPARK}.{how}"](name) for name in flattened(names)])


Grouped.methods |= {how: partial(_shorthand, how=how) for how in _SHORTHANDS}
Grouped.methods["count"] = lambda own: _aggregate(
    own, FUNCTIONS[f"{SPARK}.count"]("*").invoke("alias", "count")
)
Grouped.methods["pivot"] = lambda own, pivot_col, values=None: replace(own, pivot=(pivot_col, values))
SparkFrame.methods["agg"] = lambda own, *values: _aggregate(Grouped(own, ()), *values)


@method("describe")
def _describe(own: SparkFrame, *names: Any) -> SparkFrame:
    if own.relation.open and not names:
        raise NotUnderstood
    described = {
        name: sql("py_describe(LIST({0}){agg})", ref(name))
        for name in own.names_in(names or own.relation.columns)
    }
    return type(own)(own.relation.group({}, {"summary": sql("py_describe()"), **described}))
