"""The ways in which one hop's figures can depart from its own history."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from math import sqrt
from typing import NamedTuple

from graph.probes.bisect import history
from graph.probes.bisect.history import Gap
from graph.probes.bisect.measuring import Measured, Of
from graph.probes.bisect.results import Statistic
from graph.probes.bisect.slots import Slots
from graph.state.findings import Signal

DEPARTS = 4.0
"""Standard deviations. A walk makes about a hundred comparisons, so three would often be chance."""
FAINT = 2.5
FAINT_VOLUME = 2.0
"""A source's number of rows is the first thing to doubt, and the noisiest."""
SURE = 9.0


class Pattern(Enum):
    """Tells apart the anomalies that share a signal, a statistic and a column."""

    SHIFT = auto()
    NO_ROWS = auto()
    SILENT_HOURS = auto()
    NEW_VALUE = auto()


class Anomaly(NamedTuple):
    signal: Signal
    sigmas: float
    headline: str
    message: str
    statistic: Statistic | None
    """The figure that shows it; None for the mix of values."""
    column: str = ""
    certain: bool = False
    """It breaks a rule that has always held, so no small shift upstream explains it."""
    of_volume: bool = False
    """There is only more or less of everything, which changes no proportion downstream."""
    slot: int = 0
    pattern: Pattern = Pattern.SHIFT


def strongest(slots: Slots, find: Callable[[int], Iterable[Anomaly]]) -> list[Anomaly]:
    """Each kind of anomaly on its worst day of the period, the strongest first."""
    found: dict[object, Anomaly] = {}
    for at in slots.asked:
        day = f"On {slots.periods[at].label}: " if len(slots.asked) > 1 else ""
        for each in find(at):
            sigmas = history.corrected_for_tries(abs(each.sigmas), len(slots.asked))
            kind = (each.signal, each.statistic, each.column, each.pattern)
            known = found.get(kind)
            if sigmas >= (FAINT_VOLUME if each.of_volume else FAINT) and (not known or sigmas > known.sigmas):
                found[kind] = each._replace(sigmas=sigmas, message=day + each.message, slot=at)
    return sorted(found.values(), key=lambda each: -each.sigmas)


def from_history(hop: Measured, slots: Slots) -> list[Anomaly]:
    def find(at: int) -> Iterator[Anomaly]:
        if not slots.unfinished or at != slots.asked[-1]:
            yield from _volume(hop, slots, at)
            yield from _silent_hours(hop, at)
            yield from _totals(hop, slots, at)
        for kind in (_repeats, _nulls, _amounts, _mixes, _orphans):
            yield from kind(hop, at)

    return strongest(slots, find)


def amount(value: float) -> str:
    """
    >>> amount(12345.6), amount(0.01234), amount(12.0)
    ('12,346', '0.0123', '12')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < abs(share) < 0.095 else f"{share:.0%}"


def spelled(value: str | None) -> str:
    return "null" if value is None else repr(value)


def _volume(hop: Measured, slots: Slots, at: int) -> Iterator[Anomaly]:
    if gap := history.volume_gap(hop.rows, hop.rows, slots, at):
        more = gap.sigmas > 0
        daily = hop.plan.aggregates and all(hop.rows[each] for each in history.known_slots(hop.rows))
        vanished = not gap.value and (daily or gap.usual >= 10) and all(hop.rows[at % 7 : at : 7][-2:])
        yield Anomaly(
            Signal.MORE_ROWS if more else Signal.FEWER_ROWS,
            SURE if vanished else gap.sigmas,
            "more rows" if more else "fewer rows" if gap.value else "no rows",
            f"It has {gap.value:,.0f} rows, where about {gap.usual:,.0f} are usual.",
            Statistic.ROWS,
            of_volume=True,
            pattern=Pattern.SHIFT if gap.value else Pattern.NO_ROWS,
        )


def _totals(hop: Measured, slots: Slots, at: int) -> Iterator[Anomaly]:
    """Anomalies in the sums of an aggregate table, whose row count stays usual whatever the amounts do."""
    for name in hop.plan.values if hop.plan.aggregates and hop.rows[at] else ():
        if gap := history.volume_gap(hop.totals[Of.SUM, name], hop.rows, slots, at, of_groups=True):
            higher = gap.sigmas > 0
            yield Anomaly(
                Signal.HIGHER_VALUES if higher else Signal.LOWER_VALUES,
                gap.sigmas,
                f"{name} is {'higher' if higher else 'lower'}",
                f"{name} adds up to {amount(gap.value)}, where about {amount(gap.usual)} is usual.",
                Statistic.SUM,
                name,
                of_volume=True,
            )


def _silent_hours(hop: Measured, at: int) -> Iterator[Anomaly]:
    """A run of hours with no rows, as an outage or a shifted clock leaves."""
    runs: list[list[int]] = [[]]
    for hour in sorted(hop.hours):
        if hop.hours[hour][at]:
            runs.append([])
        else:
            runs[-1].append(hour)
    for run in filter(None, runs):
        counts = [sum(each) for each in zip(*(hop.hours[hour] for hour in run), strict=True)]
        if gap := history.share_gap(counts, hop.rows, at):
            yield Anomaly(
                Signal.FEWER_ROWS,
                history.corrected_for_tries(gap.sigmas, max(len(hop.hours) // len(run), 1)),
                "hours with no rows",
                f"It has no rows from {run[0]:02}:00 to {run[-1]:02}:59, hours that usually hold "
                f"{percent(gap.usual)} of them: rows are missing, or their clock has shifted.",
                Statistic.ROWS,
                of_volume=True,
                pattern=Pattern.SILENT_HOURS,
            )


def _repeats(hop: Measured, at: int) -> Iterator[Anomaly]:
    if not hop.plan.key or not (repeats := hop.repeats())[at]:
        return
    gap = history.share_gap(repeats, hop.rows, at)
    # How often a column that is no key repeats follows the number of rows, and says nothing new.
    if gap and gap.sigmas > 0 and gap.usual < 0.05:
        yield Anomaly(
            Signal.DUPLICATES,
            gap.sigmas,
            "repeated keys",
            f"{percent(gap.value)} of its rows repeat a value of {', '.join(hop.plan.key)}, {_against(gap)}.",
            Statistic.DISTINCT_KEYS,
            certain=gap.exact,
        )


def _nulls(hop: Measured, at: int) -> Iterator[Anomaly]:
    for name in hop.plan.columns:
        if gap := history.share_gap(hop.nulls(name), hop.rows, at):
            yield Anomaly(
                Signal.NULLS if gap.sigmas > 0 else Signal.ODD_VALUES,
                gap.sigmas if gap.sigmas > 0 else 0.7 * gap.sigmas,
                f"{'more' if gap.sigmas > 0 else 'fewer'} nulls in {name}",
                f"{name} is null in {percent(gap.value)} of its rows, {_against(gap)}.",
                Statistic.NULL_SHARE,
                name,
            )


def _amounts(hop: Measured, at: int) -> Iterator[Anomaly]:
    totals = hop.totals
    for name in (name for name in hop.plan.values if (Of.SQUARES, name) in totals):
        mean = history.mean_gap(totals[Of.SUM, name], totals[Of.SQUARES, name], totals[Of.FILLED, name], at)
        if not mean or hop.plan.aggregates:
            continue
        gaps = {
            "The smallest": history.extreme_gap(totals[Of.LEAST, name], at, -1),
            "The greatest": history.extreme_gap(totals[Of.GREATEST, name], at, 1),
        }
        message = f"The mean of {name} is {amount(mean.value)}, where {amount(mean.usual)} is usual."
        sigmas = mean.sigmas
        for which, gap in gaps.items():
            # One odd row moves an extreme, so that only adds weight to a mean that moved the same way.
            if gap and gap.sigmas * mean.sigmas > 0 and abs(gap.sigmas) > 2 and abs(mean.sigmas) > 1:
                sigmas = sqrt(sigmas**2 + min(abs(gap.sigmas), 3 * abs(mean.sigmas)) ** 2)
                message += f" {which} is {amount(gap.value)}; the record was {amount(gap.usual)}."
        higher = mean.sigmas > 0
        yield Anomaly(
            Signal.HIGHER_VALUES if higher else Signal.LOWER_VALUES,
            sigmas,
            f"{name} is {'higher' if higher else 'lower'}",
            message,
            Statistic.SUM,
            name,
        )


def _mixes(hop: Measured, at: int) -> Iterator[Anomaly]:
    for name, tallies in hop.mixes.items():
        gaps = [
            (gap, value)
            for value, tally in tallies.items()
            if value is not None and (gap := history.share_gap(tally.rows, hop.rows, at))
        ]
        if not gaps:
            continue
        sigmas = max(abs(gap.sigmas) for gap, _ in gaps)
        new = [(gap, value) for gap, value in gaps if gap.exact and gap.sigmas >= FAINT]
        gap, value = max(new or gaps, key=lambda pair: abs(pair[0].sigmas))
        yield Anomaly(
            Signal.ODD_VALUES,
            sigmas if new else history.corrected_for_tries(sigmas, len(gaps)),
            f"a new value in {name}" if new else f"the mix of {name} changed",
            f"{name} is {spelled(value)} in {percent(gap.value)} of its rows, {_against(gap)}.",
            None,
            name,
            pattern=Pattern.NEW_VALUE if new else Pattern.SHIFT,
        )


def _orphans(hop: Measured, at: int) -> Iterator[Anomaly]:
    for column, dimension, rows in hop.orphans:
        if (gap := history.share_gap(rows, hop.rows, at)) and gap.sigmas > 0:
            yield Anomaly(
                Signal.ORPHANS,
                gap.sigmas,
                f"unknown values in {column}",
                f"In {percent(gap.value)} of its rows {column} has no match in {dimension}, {_against(gap)}.",
                None,
                column,
            )


def _against(gap: Gap) -> str:
    return f"where {percent(gap.usual)} is usual" if gap.usual else "where there used to be none"
