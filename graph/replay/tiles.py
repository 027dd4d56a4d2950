"""Each tile's real value with a small trend. It is the number that a diagnosis starts from."""

from collections import defaultdict
from datetime import timedelta

from sqlglot import exp

from graph.compose.number import Adds
from graph.compose.pushdown import limited
from graph.compose.time_units import LENGTHS
from graph.core.periods import Period
from graph.lookup.graph_view import Target
from graph.lookup.paths import upstream
from graph.probes.asking import Answer, Asker, Cell
from graph.probes.masking import Masking
from graph.probes.relations import NoRelation
from graph.probes.results import Point, Series, TileValue, TileValues
from graph.probes.timing import within
from graph.project.specs import NodeSpec
from graph.replay.measures import measures_in
from graph.replay.replayer import Replayer
from graph.replay.versions import Versions
from graph.replay.windows import DAY, day_of, days_period, first_day, last_day
from graph.replay.worlds import World
from graph.walk.dashboard_layout import dashboard_layout

TREND_POINTS = 14
MOST_SERIES = 8


def tile_values(ref: str, asker: Asker, period: str | None = None) -> TileValues:
    graph, dashboard, places, shown = dashboard_layout(ref, period)
    masking = Masking(graph)
    versions, values = Versions(graph, masking, asker.dialect), []
    for spec in graph.nodes([place.tile for place in places]).values():
        try:
            values.append(_value(spec, shown, versions, masking, asker))
        except NoRelation as why:
            values.append(TileValue(spec.ref, note=str(why)))
    return TileValues(dashboard.ref, shown, values)


def _value(spec: NodeSpec, period: Period, versions: Versions, masking: Masking, asker: Asker) -> TileValue:
    if spec.approximate:
        raise NoRelation("Its SQL need not give the number that its tool shows, so it is not run.")
    if spec.out_of_date:
        raise NoRelation("Its latest SQL could not be read, so its value is not known.")
    graph = versions.graph(None)
    replayer = Replayer(versions, Target(spec), upstream(graph, Target(spec)), period, {}, masking, asker)
    number, measures = replayer.reading.number, measures_in(graph, spec)
    answer = _ask(replayer, [], "tile value")
    found = TileValue(
        spec.ref, replayer.measure.name, for_period=bool(replayer.window.covers or number.reads_the_clock)
    )
    found.sql, found.error = answer.sql, answer.error
    if answer.error:
        return found
    whole = _series("", answer.rows)
    labels = [name for name in number.labels if name not in measures]
    if labels and number.is_of_rows and replayer.adds is Adds.NOT:
        found.note = "Its parts do not add up to one number."
    else:
        found.value, found.trend = whole.value, whole.trend
        found.note = (
            "" if whole.value is not None else f"It has no value{' for the period' * found.for_period}."
        )
    if shown := [name for name in labels if not masking.hides(spec, name)]:
        split, parts = _ask(replayer, shown, "tile's parts"), defaultdict(list)
        for row in [] if split.truncated else split.rows:
            parts[", ".join("(none)" if cell is None else str(cell) for cell in row[2:])].append(row)
        series = [_series(label, rows) for label, rows in sorted(parts.items())]
        found.series = sorted(series, key=lambda each: -abs(each.value or 0))[:MOST_SERIES]
    return found


def _ask(replayer: Replayer, labels: list[str], purpose: str) -> Answer:
    """Each row has a date, or none for the whole window; then the value, and the labels."""
    composition = replayer.composition()
    number, column, window = replayer.read(composition, replayer.pipeline.side(composition, World()))
    split = [number.labels[name] for name in labels]

    def figures(at: exp.Expr | None) -> exp.Select:
        outputs = [exp.cast(at or exp.null(), "varchar"), exp.cast(number.measure, "double"), *split]
        named = (exp.alias_(each, f"walkback_{place}") for place, each in enumerate(outputs))
        return number.rows.select(*named).group_by(*filter(None, [at, *split]))

    query: exp.Query = figures(None)
    if column and number.date:
        unit = number.unit or replayer.stored_unit[0]
        start = first_day(window.covers if window.covers and unit else replayer.period)
        start -= LENGTHS.get(unit, timedelta(days=1)) * (TREND_POINTS - 1)
        end = last_day(window.covers or replayer.period) + DAY
        recent = limited(within(column, days_period(start, end), number.date), start, end)
        trend = figures(day_of(column, number.bucket or number.date)).where(recent)
        query = exp.union(figures(None).where(window.holds(column, number.date)), trend, distinct=False)
    return replayer.send(composition, query, purpose)


def _series(label: str, rows: list[list[Cell]]) -> Series:
    values = {at: float(value) if isinstance(value, (int, float)) else None for at, value, *_ in rows}
    trend = [Point(str(at), values[at]) for at in sorted(filter(None, values), key=str)]
    return Series(label, values.get(None), trend if any(each.value is not None for each in trend) else [])
