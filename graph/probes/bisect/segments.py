"""Which segment of a hop's rows carries its difference from the usual."""

from collections.abc import Iterator

from graph.probes.bisect import history
from graph.probes.bisect.anomalies import DEPARTS, Anomaly, amount, percent, spelled
from graph.probes.bisect.measuring import Measured, Of
from graph.probes.bisect.results import Segment, Statistic
from graph.probes.bisect.slots import Slots

MOST = 0.7
"""The least share of the difference that a segment must carry, and it must be well above its usual share."""


def segment_of(hop: Measured, anomaly: Anomaly, slots: Slots) -> Segment | None:
    if not hop.is_dated or not hop.rows[anomaly.slot]:
        return None
    if anomaly.statistic is None and anomaly.column in hop.mixes:
        return _grown(hop, anomaly)
    carriers = list(_carriers(hop, anomaly, slots))
    return max(carriers, key=lambda pair: pair[0])[1] if carriers else None


def _grown(hop: Measured, anomaly: Anomaly) -> Segment | None:
    """Where the mix itself departs: the value that took rows from the others."""
    gaps = {
        value: gap
        for value, tally in hop.mixes[anomaly.column].items()
        if (gap := history.share_gap(tally.rows, hop.rows, anomaly.slot))
    }
    value = max(gaps, key=lambda each: gaps[each].sigmas)
    message = (
        f"{anomaly.column} = {spelled(value)} has {percent(gaps[value].value)} of the rows, where "
        f"{percent(gaps[value].usual)} is usual."
    )
    return Segment(hop.plan.spec.ref, anomaly.column, value, message)


def _carriers(hop: Measured, anomaly: Anomaly, slots: Slots) -> Iterator[tuple[float, Segment]]:
    at, values = anomaly.slot, hop.plan.values
    of_sum = bool(values) and (anomaly.statistic != Statistic.ROWS or hop.plan.aggregates)
    whole = hop.totals[Of.SUM, values[0]] if of_sum else hop.rows
    overall = history.volume_gap(whole, hop.rows, slots, at)
    earlier = history.settled_slots(hop.rows)
    before = sum(whole[each] for each in earlier)
    if not overall or not before or overall.value == overall.usual:
        return
    for column, tallies in hop.mixes.items():
        for value, tally in tallies.items():
            part = tally.total if of_sum else tally.rows
            share = sum(part[each] for each in earlier) / before
            carried = (part[at] - share * overall.usual) / (overall.value - overall.usual)
            shift = history.ratio_gap(part, whole, hop.rows, at, history.LEAST_SHIFT)
            is_real = abs(shift.sigmas) >= DEPARTS - 1 if shift else not share
            if is_real and carried >= max(MOST, share + 0.2):
                message = (
                    f"{column} = {spelled(value)} carries {'all' if carried > 0.95 else percent(carried)} of "
                    f"the difference in {values[0] if of_sum else 'rows'}: {amount(part[at])}, where about "
                    f"{amount(share * overall.usual)} is usual."
                )
                yield min(carried, 1) - share, Segment(hop.plan.spec.ref, column, value, message)
