"""How each hop came out of the experiments, with the figures of the sources."""

from datetime import date

from graph.core.names import RELATIONS
from graph.core.results import Hop
from graph.probes.relations import is_inlined
from graph.replay.findings import Findings
from graph.replay.forecast import Forecast
from graph.replay.replayer import Replayer
from graph.replay.results import ClearedKind, Figure, HopProbe, Mix, Share, Standing, Statistic
from graph.replay.sources.departures import Departure
from graph.replay.sources.judging import Judged
from graph.replay.sources.profiles import HOUR, Of, Series, Source, Tally

_MOST_SHARES = 8


def probes_of(hops: dict[str, Hop], replayer: Replayer, findings: Findings, judged: Judged) -> list[HopProbe]:
    pipeline, sources = replayer.pipeline, {each.key: each for each in judged.sources}
    causes = {
        each.key: each for each in sorted(findings.causes, key=lambda e: (e.is_new, abs(e.effect or 0)))
    }
    carrying = pipeline.after(*(key for key, each in causes.items() if each.is_new))
    cleared = {each.node: each for each in findings.cleared if each.kind != ClearedKind.EDIT}
    skipped = {each.node: each.why for each in findings.not_replayed if not each.change}
    probes = []
    for key, hop in hops.items():
        spec = replayer.versions.graph(None).node(key)
        if hop.kind not in RELATIONS or (spec and is_inlined(spec) and key not in causes):
            continue
        probe = unknown(
            hop,
            "The number does not read it now."
            if not spec
            else "It lies behind a table that was not recomputed.",
        )
        if (cause := causes.get(key)) and (cause.is_new or hop.node not in cleared):
            standing = Standing.ORIGIN if cause.is_new else Standing.UNKNOWN
            probe.standing, probe.summary, probe.queries = standing, cause.message, list(cause.queries)
        elif clearing := cleared.get(hop.node):
            probe.standing = Standing.INHERITS if key in carrying else Standing.USUAL
            probe.summary, probe.queries = clearing.why, clearing.queries
        elif why := skipped.get(hop.node):
            probe.summary = f"Not replayed: {why}."
        probe.period_column = replayer.dates[key].name if key in replayer.dates else ""
        if source := sources.get(key):
            _add_figures(probe, source, judged.departures.get(key), findings.relabelled.get(key), replayer)
        probes.append(probe)
    return probes


def unknown(hop: Hop, why: str) -> HopProbe:
    return HopProbe(hop.node, hop.title, Standing.UNKNOWN, why, "", [], [], None, [], [])


def _add_figures(
    probe: HopProbe, source: Source, departure: Departure | None, relabelled: str | None, replayer: Replayer
) -> None:
    probe.errors = [source.error] if source.error else []
    probe.queries = list(dict.fromkeys(filter(None, [*probe.queries, *source.queries])))
    if not source.rows:
        return
    window, departing = replayer.window, departure.figure if departure else None

    def figure(statistic: Statistic, column: str, series: Series, is_share: bool = False) -> Figure:
        forecast, days = Forecast(series, window.days[0]), [day for day in window.days if day in series]
        usual = [each.usual for day in days if (each := forecast.at(day))]
        count = len(days) if is_share else 1
        return Figure(
            statistic,
            column,
            sum(series[day] for day in days) / count if days else None,
            sum(usual) / count if usual and len(usual) == len(days) else None,
            [series.get(day) for day in (*window.history, *window.days)],
            departing == (statistic, column),
        )

    probe.figures = [figure(Statistic.ROWS, "", source.rows)]
    for name in source.on_path:
        if name in source.amounts:
            probe.figures.append(figure(Statistic.SUM, name, source.totals[Of.SUM, name]))
        elif name not in source.mixes or departing == (Statistic.DISTINCT_KEYS, name):
            probe.figures.append(figure(Statistic.DISTINCT_KEYS, name, source.totals[Of.DISTINCT, name]))
        nulls = {
            day: 1 - source.totals[Of.FILLED, name][day] / rows for day, rows in source.rows.items() if rows
        }
        if any(nulls.values()):
            probe.figures.append(figure(Statistic.NULL_SHARE, name, nulls, is_share=True))
    for name, mix in source.mixes.items():
        departs = departing == (None, name) or name == relabelled
        if name != HOUR and (name in source.on_path or departs):
            probe.mixes.append(Mix(name, _shares(source, mix, window.days), departs))


def _shares(source: Source, mix: dict[str | None, Tally], days: list[date]) -> list[Share]:
    def totals(series: Series) -> tuple[float, float]:
        return sum(series.get(day, 0) for day in days), sum(
            each for day, each in series.items() if day < days[0]
        )

    now, before = totals(source.rows)
    shares = [
        Share(label, int(rows), rows / (now or 1), earlier / before if before else None)
        for label, (rows, earlier) in ((label, totals(each.rows)) for label, each in mix.items())
    ]
    return sorted(shares, key=lambda each: -max(each.share, each.usual_share or 0))[:_MOST_SHARES]
