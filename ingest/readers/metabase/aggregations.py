"""A stage's summaries: aggregates, running totals and saved metrics."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from ingest.readers.metabase.expressions import Expressions
from ingest.readers.metabase.mbql import Clause
from ingest.readers.metabase.scope import Found
from ingest.readers.shared import sql_times
from ingest.readers.shared.sql_trees import literal, ordered, ratio, unknown, when

SAVED = ("metric", "measure")

_AGGREGATES: dict[str, Callable[[exp.Expr], exp.Expr]] = {
    "count": lambda value: exp.Count(this=value),
    "distinct": lambda value: exp.Count(this=exp.Distinct(expressions=[value])),
    "sum": lambda value: exp.Sum(this=value),
    "avg": lambda value: exp.Avg(this=value),
    "min": lambda value: exp.Min(this=value),
    "max": lambda value: exp.Max(this=value),
    "stddev": lambda value: exp.StddevPop(this=value),
    "var": lambda value: exp.VariancePop(this=value),
    "median": lambda value: exp.Median(this=value),
}
_NAMES = {"distinct": "count", "cum-count": "count", "cum-sum": "sum"}


class Aggregations:
    """Teaches a stage's expressions the aggregates, since the two nest freely."""

    def __init__(self, expressions: Expressions, clauses: Sequence[Any], breakouts: Sequence[Found]) -> None:
        self._expressions = expressions
        self._clauses = clauses
        self._breakouts = breakouts
        self._metric_filters: list[exp.Expr] = []
        self._own = {
            **dict.fromkeys(_AGGREGATES, self._plain),
            **dict.fromkeys(("count-where", "sum-where", "distinct-where"), self._conditional),
            **dict.fromkeys(("cum-count", "cum-sum"), self._running),
            **dict.fromkeys(SAVED, self._saved),
            "share": self._share,
            "percentile": self._percentile,
            "offset": self._offset,
            "aggregation": self._reference,
        }
        expressions.handlers.update(self._own)

    def names(self, clause: Any) -> tuple[str, ...]:
        """What to call its column, then what else a later stage may call it."""
        if not isinstance(clause, Clause):
            return ("expression",)
        usual: tuple[str, ...] = ("expression",)
        if clause.operator in SAVED and (
            saved := self._expressions.library.definition(clause.operator, clause.args[0])
        ):
            inner = [each for each in saved.stages[-1].aggregations[:1] if each.operator not in SAVED]
            usual = (*(name for each in inner for name in self.names(each)), saved.name, clause.operator)
        elif clause.operator in self._own:
            usual = (_NAMES.get(clause.operator, clause.operator.replace("-", "_")), clause.operator)
        given = (clause.options.get(key) for key in ("name", "display-name"))
        return (*(str(name) for name in given if name), *usual)

    def position_of(self, reference: Clause) -> int:
        """The legacy spelling refers to an aggregation by position, the stages spelling by uuid."""
        (key,) = reference.args
        return (
            key
            if isinstance(key, int)
            else [each.options.get("lib/uuid") for each in self._clauses].index(key)
        )

    def _reference(self, clause: Clause) -> exp.Expr:
        position = self.position_of(clause)
        with self._expressions.expanding(f"summary {position + 1}"):
            return self._expressions.lower(self._clauses[position])

    def _input(self, args: Sequence[Any], conditions: Sequence[Any] = ()) -> exp.Expr:
        """What an aggregate takes in. A metric's filters narrow that, and not the stage's rows."""
        lower = self._expressions.lower
        tests = [*(each.copy() for each in self._metric_filters), *map(lower, conditions)]
        if not tests:
            return lower(args[0]) if args else exp.Star()
        return when(exp.and_(*tests), lower(args[0]) if args else literal(1))

    def _plain(self, clause: Clause) -> exp.Expr:
        if not clause.args and clause.operator != "count":
            raise ValueError("no column to aggregate")
        return _AGGREGATES[clause.operator](self._input(clause.args))

    def _conditional(self, clause: Clause) -> exp.Expr:
        *value, condition = clause.args
        aggregate = _AGGREGATES[clause.operator.removesuffix("-where")](self._input(value, [condition]))
        if clause.operator == "sum-where":
            return exp.Coalesce(this=aggregate, expressions=[literal(0)])
        return aggregate

    def _share(self, clause: Clause) -> exp.Expr:
        return ratio(exp.Count(this=self._input((), clause.args)), exp.Count(this=self._input(())))

    def _percentile(self, clause: Clause) -> exp.Expr:
        value, fraction = clause.args
        order = exp.Order(expressions=[ordered(self._input([value]), False, self._expressions.scope.dialect)])
        return exp.WithinGroup(
            this=exp.PercentileCont(this=self._expressions.lower(fraction)), expression=order
        )

    def _running(self, clause: Clause) -> exp.Expr:
        total = self._plain(Clause(clause.operator.removeprefix("cum-"), clause.args))
        if not self._breakouts:
            return total
        so_far = exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING", end="CURRENT ROW")
        return self._window(exp.Sum(this=total), so_far)

    def _offset(self, clause: Clause) -> exp.Expr:
        value, steps = clause.args
        kind = exp.Lag if steps < 0 else exp.Lead
        return self._window(kind(this=self._expressions.lower(value), offset=literal(abs(steps))))

    def _window(self, function: exp.Expr, frame: exp.WindowSpec | None = None) -> exp.Expr:
        """Along the finest time breakout, or else the last one, and apart for each value of the others."""
        fineness = {unit: -rank for rank, unit in enumerate(sql_times.TRUNCATIONS)}
        *others, (axis, _) = sorted(self._breakouts, key=lambda each: fineness.get(each[1].unit or "", -99))
        order = exp.Order(expressions=[ordered(axis.copy(), False, self._expressions.scope.dialect)])
        return exp.Window(
            this=function, partition_by=[each.copy() for each, _ in others], order=order, spec=frame
        )

    def _saved(self, clause: Clause) -> exp.Expr:
        kind, (key,) = clause.operator, clause.args
        if (saved := self._expressions.library.definition(kind, key)) is None:
            route = f"/api/card/{key}" if kind == "metric" else "/api/measure"
            return unknown(f"{kind} {key} was not given; add the reply of {route}")
        if len(saved.stages) > 1:
            return unknown(f"{kind} {key} has several stages")
        (stage,), outer = saved.stages, self._metric_filters
        with self._expressions.expanding(f"{kind} {key}", stage.expressions):
            self._metric_filters = [*outer, *map(self._expressions.lower, stage.filters)]
            try:
                return self._expressions.lower(stage.aggregations[0])
            finally:
                self._metric_filters = outer
