"""A judged hop as the page and the command show it."""

from collections.abc import Iterator

from graph.probes.bisect import history
from graph.probes.bisect.anomalies import DEPARTS, Anomaly
from graph.probes.bisect.blame import Judged
from graph.probes.bisect.measuring import Measured, Of, Series
from graph.probes.bisect.results import Figure, HopProbe, Mix, Share, Standing, Statistic
from graph.probes.bisect.segments import segment_of
from graph.probes.bisect.slots import Slots

MOST_SHARES = 12


def probe_of(this: Judged, standing: Standing, slots: Slots) -> HopProbe:
    hop, plan = this.hop, this.hop.plan
    marked = this.own[:1] if this.standing == Standing.ORIGIN else []
    marked += [each for each in this.shown if each.sigmas >= DEPARTS]
    return HopProbe(
        node=plan.spec.ref,
        title=plan.spec.title,
        standing=standing,
        summary=marked[0].message if marked else _quiet_summary(this),
        period_column=plan.period.name if plan.period else "",
        figures=list(_figures(hop, marked, slots)) if hop.totals else [],
        mixes=[_mix(hop, column, marked, slots) for column in hop.mixes],
        segment=next(filter(None, (segment_of(hop, each, slots) for each in marked)), None),
        queries=hop.queries,
        errors=hop.errors,
    )


def _quiet_summary(this: Judged) -> str:
    if this.doubt:
        return this.doubt
    if this.hop.errors:
        return f"Its totals are as usual, but not all could be measured. {this.hop.errors[0]}"
    if this.hop.is_dated:
        return "Its figures are in line with earlier periods."
    return "It has no period column, and so no history. Its rows and keys show nothing wrong."


def _figures(hop: Measured, marked: list[Anomaly], slots: Slots) -> Iterator[Figure]:
    departing = {(each.statistic, each.column) for each in marked}

    def added(statistic: Statistic, column: str, series: Series) -> Figure:
        departs = (statistic, column if statistic == Statistic.SUM else "") in departing
        if not hop.is_dated:
            return Figure(statistic, column, series[0], None, [], departs)
        gaps = [gap for at in slots.asked if (gap := history.volume_gap(series, hop.rows, slots, at))]
        usual = sum(gap.usual for gap in gaps) if gaps else None
        return Figure(statistic, column, _now(hop, series, slots), usual, list(series), departs)

    yield added(Statistic.ROWS, "", hop.rows)
    if hop.plan.key:
        yield added(Statistic.DISTINCT_KEYS, ", ".join(hop.plan.key), hop.totals[Of.KEYS, ""])
    for name in hop.plan.values:
        yield added(Statistic.SUM, name, hop.totals[Of.SUM, name])
    for name in hop.plan.columns:
        nulls = hop.nulls(name)
        if name in hop.plan.values or any(nulls):
            series = [each / rows if rows else None for each, rows in zip(nulls, hop.rows, strict=True)]
            departs = (Statistic.NULL_SHARE, name) in departing
            shares = _shares(hop, nulls, slots)
            yield Figure(Statistic.NULL_SHARE, name, *shares, series if hop.is_dated else [], departs)


def _mix(hop: Measured, column: str, marked: list[Anomaly], slots: Slots) -> Mix:
    shares = []
    for value, tally in hop.mixes[column].items():
        share, usual = _shares(hop, tally.rows, slots)
        shares.append(Share(value, round(_now(hop, tally.rows, slots)), share or 0, usual))
    shares.sort(key=lambda each: (-max(each.share, each.usual_share or 0), each.value or ""))
    departs = any(each.statistic is None and each.column == column for each in marked)
    return Mix(column, shares[:MOST_SHARES], departs)


def _now(hop: Measured, series: Series, slots: Slots) -> float:
    return sum(series[at] for at in slots.asked) if hop.is_dated else series[0]


def _shares(hop: Measured, counts: Series, slots: Slots) -> tuple[float | None, float | None]:
    """A value's share of the period's rows, and of the earlier periods' rows."""
    rows, earlier = _now(hop, hop.rows, slots), history.settled_slots(hop.rows) if hop.is_dated else []
    usual = sum(counts[at] for at in earlier) / sum(hop.rows[at] for at in earlier) if earlier else None
    return _now(hop, counts, slots) / rows if rows else None, usual
