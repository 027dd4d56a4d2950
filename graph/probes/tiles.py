"""Each tile's real value, from its own SQL, with a small trend."""

import math
from collections import defaultdict
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta
from django.utils import timezone
from sqlglot import exp

from graph.core.periods import Period
from graph.core.sql_types import Role
from graph.lookup.graph_view import Target
from graph.lookup.paths import upstream
from graph.lookup.stored_graph import StoredGraph
from graph.probes.asking import Asker, Cell
from graph.probes.masking import Masking
from graph.probes.relations import NoRelation, Relations
from graph.probes.results import Point, Series, TileValue, TileValues
from graph.probes.scopes import Scopes, sources
from graph.probes.timing import PeriodColumn, dates_behind, family_of, within
from graph.project.specs import EdgeSpec, NodeSpec
from graph.sql import IDENTIFIER, NUMERIC, TEMPORAL, trees
from graph.walk.dashboard_layout import dashboard_layout

TREND_POINTS = 14
MOST_SERIES = 8
_TRUNCATES = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}


def tile_values(ref: str, asker: Asker, period: str | None = None) -> TileValues:
    graph, dashboard, places, shown = dashboard_layout(ref, period)
    masking, relations = Masking(graph), Relations(graph)
    values = []
    for spec in graph.nodes([place.tile for place in places]).values():
        try:
            values.append(_Tile(spec, graph, relations, masking, asker, shown).value())
        except NoRelation as why:
            values.append(TileValue(spec.ref, note=str(why)))
    return TileValues(dashboard.ref, shown, values)


class _Tile:
    def __init__(
        self,
        spec: NodeSpec,
        graph: StoredGraph,
        relations: Relations,
        masking: Masking,
        asker: Asker,
        period: Period,
    ) -> None:
        if spec.approximate:
            raise NoRelation("Its SQL need not give the number that its tool shows, so it is not run.")
        if spec.out_of_date:
            raise NoRelation("Its latest SQL could not be read, so its value is not known.")
        self._spec, self._relations, self._asker, self._period = spec, relations, asker, period
        self._dates = dates_behind(graph, upstream(graph, Target(spec)))
        nodes = graph.nodes(self._dates)
        untagged = {
            key: date for key, date in self._dates.items() if not masking.hides(nodes[key], date.name)
        }
        self._scopes = Scopes(relations, spec, untagged)
        edges = graph.edges_into([spec.metric]).get(spec.metric, [])
        self._date = self._dates.get(spec.key) or _date_shown(spec, edges, self._dates)
        names = [each.name for each in spec.columns if not self._date or each.name != self._date.name]
        totals = {edge.target_column for edge in edges if edge.role == Role.AGGREGATED}
        numbers = [name for name in names if family_of(spec, name) in NUMERIC and not IDENTIFIER.search(name)]
        measures = [name for name in names if name in totals] or numbers
        if not measures:
            raise NoRelation("It shows no number.")
        self._measure = measures[0]
        if masking.hides(spec, self._measure):
            raise NoRelation("Its number is made from tagged data.")
        if self._date and masking.hides(spec, self._date.name):
            raise NoRelation("Its dates are tagged data.")
        self._labels = [name for name in names if name not in measures and not masking.hides(spec, name)]

    def value(self) -> TileValue:
        spec, column = self._spec, self._relations.column
        found = TileValue(spec.ref, self._measure, for_period=bool(self._date))
        query = exp.select(column(spec, self._measure)).from_(self._relations.relation(spec))
        if self._date:
            at = column(spec, self._date.name)
            now, window = self._stretches()
            current = exp.case().when(within(self._date, now, at), "1").else_("0")
            query = query.select(at, current.as_("in_period")).where(within(self._date, window, at))
        else:
            query = query.select(exp.null().as_("undated"), exp.Literal.number(1).as_("in_period"))
        query = query.select(*(column(spec, name) for name in self._labels))
        answer = self._asker.ask(query, spec.ref, "tile value")
        found.sql, found.error = answer.sql, answer.error
        if answer.truncated:
            found.note = f"It has more than {len(answer.rows):,} rows."
        elif any(isinstance(row[0], str) for row in answer.rows):
            found.note = "It shows no number."
        elif not answer.error:
            self._fill(found, answer.rows)
        return found

    def _fill(self, found: TileValue, rows: list[list[Cell]]) -> None:
        parts: dict[str, list[list[Cell]]] = defaultdict(list)
        for row in rows:
            parts[", ".join("(none)" if cell is None else str(cell) for cell in row[3:])].append(row)
        whole = self._series("", rows)
        found.value, found.trend = whole.value, whole.trend
        if self._labels:
            series = [self._series(label, part) for label, part in sorted(parts.items())]
            found.series = sorted(series, key=lambda each: -abs(each.value or 0))[:MOST_SERIES]
        if not (current := sum(1 for row in rows if row[2])):
            found.note = "It has no row for the period." if self._date else "It has no rows."
        elif found.value is None:
            found.note = "Its parts do not add up to one number." if current > 1 else "Its value is null."
        if not self._date and len(rows) == 1:
            found.trend = self._day_by_day()

    def _series(self, label: str, rows: list[list[Cell]]) -> Series:
        by_date: dict[str, list[Cell]] = defaultdict(list)
        for value, at, *_ in rows:
            if at is not None:
                by_date[str(at).removesuffix("T00:00:00")].append(value)
        trend = [Point(at, self._total(values)) for at, values in sorted(by_date.items())]
        known = any(point.value is not None for point in trend)
        return Series(label, self._total([row[0] for row in rows if row[2]]), trend if known else [])

    def _total(self, values: list[Cell]) -> float | None:
        numbers = [each for each in values if isinstance(each, (int, float))]
        return math.fsum(numbers) if numbers and (len(values) == 1 or self._adds_up()) else None

    def _adds_up(self) -> bool:
        """Whether its rows can be summed: not rates, averages, distinct counts, top tens or subtotals.."""
        query, made = self._scopes.query, self._output(self._measure)
        if not made or query.args.get("limit") or query.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            return False
        call = trees.uncast(made)
        return isinstance(call, (exp.Sum, exp.Count, exp.CountIf)) and not isinstance(call.this, exp.Distinct)

    def _output(self, name: str) -> exp.Expr | None:
        query = self._scopes.query
        if not isinstance(query, exp.Select) or len(query.expressions) != len(self._spec.columns):
            return None
        pairs = zip(self._spec.columns, query.expressions, strict=True)
        return next((output.unalias() for column, output in pairs if column.name == name), None)

    def _stretches(self) -> tuple[Period, Period]:
        """Where the dates of the period's rows lie, and of the trend's. A month's row bears its first day."""
        made = self._output(self._date.name) if self._date else None
        cut = made.find(*_TRUNCATES) if made else None
        step = _STEPS.get(cut.text("unit").lower() if cut else "day", _STEPS["day"])
        start, end = timezone.localtime(self._period.start), self._period.end
        if step != _STEPS["day"]:
            start = _midnight(start) + timedelta(days=1) - step
        return Period("", start, end), Period("", _midnight(start) - step * (TREND_POINTS - 1), end)

    def _day_by_day(self) -> list[Point]:
        """For a single total: the same total over each day's rows."""
        query, made = self._scopes.query, self._output(self._measure)
        if not isinstance(query, exp.Select) or not made or not made.find(exp.AggFunc):
            return []
        date = self._scopes.date_in(sources(query))
        if not date or made.find(exp.Query, exp.Window) or query.args.get("group"):
            return []
        day = _day_of(date.subject, date.column)
        daily = exp.Select(**{key: query.copy().args.get(key) for key in ("from_", "joins", "where")})
        daily = daily.select(day.as_("day"), exp.alias_(made, "total")).group_by(day)
        daily = daily.where(within(date.column, self._stretches()[1], date.subject))
        answer = self._asker.ask(self._scopes.runnable(daily, query), self._spec.ref, "tile trend")
        return sorted((Point(str(at), self._total([value])) for at, value in answer.rows), key=lambda p: p.at)


def _date_shown(spec: NodeSpec, edges: list[EdgeSpec], dates: dict[str, PeriodColumn]) -> PeriodColumn | None:
    """The output that is an input's period column, or a date made from it."""
    for edge in edges:
        date, name = dates.get(edge.source), edge.target_column
        if date and date.name == edge.source_column and spec.column(name):
            if edge.role in (Role.COPIED, Role.RENAMED):
                return date._replace(name=name)
            if edge.role == Role.COMPUTED and family_of(spec, name) in TEMPORAL:
                return PeriodColumn(name, family_of(spec, name))
    return None


def _day_of(subject: exp.Column, column: PeriodColumn) -> exp.Expr:
    return subject if column.family in NUMERIC else exp.cast(column.read(subject), "date")


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)
