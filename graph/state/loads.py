"""A hop's loads for the period, against its declared freshness and its usual rhythm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from django.utils import timezone

from graph.core.facts import LoadStatus
from graph.core.local_time import day, when
from graph.core.materialization import KEEPS_ROWS
from graph.core.periods import Period
from graph.core.results import EvidenceKind
from graph.core.words import counted, duration, listed
from graph.project.specs import NodeSpec
from graph.state.baselines import MIN_HISTORY, Deviation, deviation_from
from graph.state.findings import AnomalyCode, Finding, Signal
from graph.state.load_schedule import LoadSchedule, same_length
from graph.state.records import LoadRecord

ODD_ROWS_SIGMAS = 4
FULL_REFRESH_PERIODS = 7
MIN_GRACE = timedelta(hours=1)


class Slot(NamedTuple):
    """All the loads of one period. For each partition, the last one counts."""

    start: datetime
    end: datetime
    attempts: list[LoadRecord]
    final: list[LoadRecord]
    rebuilt: bool = False
    """It loaded about as many rows as all the periods before: a full refresh, whose count says nothing."""

    @property
    def last_at(self) -> datetime:
        return max(load.loaded_at for load in self.final)

    @property
    def succeeded(self) -> bool:
        return all(load.status == LoadStatus.SUCCESS for load in self.final)

    @property
    def ready_at(self) -> datetime:
        """When each partition had first been loaded; a later rebuild does not make that late."""
        first: dict[str, datetime] = {}
        for load in self.attempts:
            if load.status == LoadStatus.SUCCESS:
                first.setdefault(load.partition, load.loaded_at)
        return max(first.values(), default=self.attempts[-1].loaded_at)

    @property
    def rows(self) -> int | None:
        counts = [load.rows for load in self.final if load.rows is not None]
        return sum(counts) if counts and self.succeeded and not self.rebuilt else None


class LoadReport(NamedTuple):
    freshness: str
    findings: list[Finding]
    volume: Deviation | None = None
    """How the row count compares, also where that is nothing unusual."""


def slots_of(loads: Sequence[LoadRecord], spec: NodeSpec) -> list[Slot]:
    attempts = defaultdict(list)
    for load in loads:
        attempts[load.period_start, load.period_end].append(load)
    slots: list[Slot] = []
    counts: list[int] = []
    adds = not _is_replaced_whole(spec)
    for (start, end), tried in sorted(attempts.items()):
        slot = Slot(start, end, tried, list({load.partition: load for load in tried}.values()))
        if adds and slot.rows and len(counts) >= FULL_REFRESH_PERIODS and slot.rows > 0.9 * sum(counts) > 0:
            slot = slot._replace(rebuilt=True)
        counts += [] if slot.rows is None else [slot.rows]
        slots.append(slot)
    return slots


def read_loads(slots: Sequence[Slot], period: Period, spec: NodeSpec) -> LoadReport:
    current = [slot for slot in slots if period.overlaps(slot.start, slot.end)]
    earlier = [slot for slot in slots if slot.end <= period.start and slot.succeeded]
    # A range that reaches back to the first loads takes those as its history.
    earlier += [slot for slot in current[:-1] if slot.succeeded][: max(0, MIN_HISTORY - len(earlier))]
    current = [slot for slot in current if slot not in earlier]
    allowed = allowed_lag(earlier, spec)
    gaps = []
    if earlier and allowed is not None:
        gaps = LoadSchedule(slots, earlier[-1]).overdue(period, allowed, timezone.now())
    findings = [_missing(gaps, earlier, spec, whole=not current)] if gaps else []
    if not current:
        if gaps or not earlier:
            return LoadReport(findings[0].message if gaps else "", findings)
        return LoadReport(
            f"No load on record for this period. The last before it was {when(earlier[-1].ready_at)}.", []
        )

    volumes = []
    for slot in current:
        volume = _volume(slot, earlier)
        volumes.append(volume)
        if _unbuilt_as_usual(slot, slots):
            continue
        findings += _failure(slot) or [
            *_lateness(slot, allowed, spec),
            *_odd_volume(slot, volume, earlier),
            *_shrinkage(slot, earlier),
            *_partitions(slot, earlier),
            *_repeats(slot, earlier, spec),
            *_slowness(slot, earlier),
        ]
    strongest = {each.signal: each for each in sorted(findings, key=lambda each: each.weight)}
    known = [each for each in volumes if each]
    volume = max(known, key=lambda each: abs(each.sigmas)) if known else None
    return LoadReport(_freshness(current[-1], allowed, volumes[-1]), list(strongest.values()), volume)


def allowed_lag(earlier: list[Slot], spec: NodeSpec) -> timedelta | None:
    if spec.fresh_within_seconds:
        return timedelta(seconds=spec.fresh_within_seconds)
    if len(earlier) < 2:
        return None
    lags = [(slot.ready_at - slot.end).total_seconds() for slot in earlier]
    if len(earlier) < MIN_HISTORY:
        return timedelta(seconds=max(lags)) + 6 * MIN_GRACE
    usual = median(lags)
    return timedelta(seconds=usual) + max(
        MIN_GRACE, timedelta(seconds=6 * median(abs(lag - usual) for lag in lags))
    )


def _finding(anomaly: AnomalyCode, signal: Signal, weight: float, headline: str, message: str) -> Finding:
    return Finding(EvidenceKind.LOAD, signal, weight, headline, message, anomaly=anomaly)


def _missing(gaps: list[datetime], earlier: list[Slot], spec: NodeSpec, whole: bool) -> Finding:
    if whole:
        message = f"A load was due for this period, and none is on record since {when(earlier[-1].ready_at)}."
    else:
        hourly = earlier[-1].end - earlier[-1].start < timedelta(hours=23)
        message = (
            f"No load is on record for {listed(map(when if hourly else day, gaps))}, though one was due."
        )
    return _finding(AnomalyCode.LOAD_MISSING, Signal.NOT_BUILT, 0.85, "load missing", message)


def _unbuilt_as_usual(slot: Slot, slots: Sequence[Slot]) -> bool:
    """Skipped every day, or on every such weekday."""

    def skipped(each: Slot) -> bool:
        return all(load.status == LoadStatus.SKIPPED for load in each.final)

    before = [each for each in slots if each.end <= slot.start]
    weekly = [each for each in before if round((slot.start - each.start) / timedelta(days=1)) % 7 == 0]
    return skipped(slot) and any(len(some) >= 2 and all(map(skipped, some)) for some in (before, weekly))


def _failure(slot: Slot) -> list[Finding]:
    for load in slot.final:
        if load.status != LoadStatus.SUCCESS:
            failed = load.status == LoadStatus.FAILED
            what = "failed" if failed else "was skipped"
            which = f"The load of partition {load.partition}" if len(slot.final) > 1 else "The load"
            error = f": {load.error.strip().splitlines()[0][:200].rstrip('.')}" if load.error.strip() else ""
            at = f" ({when(load.loaded_at)})" if load.timed else ""
            message = f"{which} {what}{at}{error}."
            anomaly, weight = (AnomalyCode.LOAD_FAILED, 0.95) if failed else (AnomalyCode.LOAD_SKIPPED, 0.85)
            return [_finding(anomaly, Signal.NOT_BUILT, weight, f"load {load.status}", message)]
    return []


def _lateness(slot: Slot, allowed: timedelta | None, spec: NodeSpec) -> Iterator[Finding]:
    if allowed is not None and (late := slot.ready_at - slot.end - allowed) > timedelta():
        basis = "it was due" if spec.fresh_within_seconds else "the latest that is usual"
        message = f"It loaded {when(slot.ready_at)}, {duration(late)} after {basis}."
        # Weak alone: it has arrived by now, and does harm only if a later hop did not wait.
        yield _finding(AnomalyCode.LOADED_LATE, Signal.LATE, 0.42, "loaded late", message)


def _volume(slot: Slot, earlier: list[Slot]) -> Deviation | None:
    history = [
        (each.start, float(each.rows))
        for each in earlier
        if each.rows is not None and same_length(each, slot)
    ]
    return None if slot.rows is None else deviation_from(history, slot.start, slot.rows, counts=True)


def _odd_volume(slot: Slot, volume: Deviation | None, earlier: list[Slot]) -> Iterator[Finding]:
    if volume is None or abs(volume.sigmas) < ODD_ROWS_SIGMAS:
        return
    more = volume.sigmas > 0
    change = abs(volume.ratio - 1) if volume.ratio is not None else 1
    weight = min(0.85, 0.35 + 0.06 * abs(volume.sigmas)) * min(1, 0.45 + 3 * change)
    # A small table gains or loses a row or two in the ordinary course of business.
    weight *= min(1, 0.5 + abs(volume.value - volume.usual) / 20)
    if volume.of_growth:
        moved = f"{'grew' if volume.value >= 0 else 'shrank'} by {counted(round(abs(volume.value)), 'row')}"
        message = f"It {moved}, where it usually grows by about {volume.usual:,.0f}."
    else:
        message = f"It loaded {counted(volume.value, 'row')}, where about {volume.usual:,.0f} is usual."
    headline = "no rows" if not slot.rows else _times(volume) or f"{'more' if more else 'fewer'} rows"
    signal = Signal.MORE_ROWS if more else Signal.FEWER_ROWS
    anomaly = (
        AnomalyCode.NO_ROWS if not slot.rows else AnomalyCode.MORE_ROWS if more else AnomalyCode.FEWER_ROWS
    )
    yield _finding(anomaly, signal, weight, headline, message)._replace(ratio=volume.ratio)


def _shrinkage(slot: Slot, earlier: list[Slot]) -> Iterator[Finding]:
    counts = [each.rows for each in earlier if each.rows is not None]
    if (
        len(counts) >= 2 * MIN_HISTORY
        and counts == sorted(counts)
        and slot.rows is not None
        and slot.rows < counts[-1]
    ):
        message = f"It went from {counts[-1]:,} rows to {slot.rows:,}, and had never lost any before."
        yield _finding(AnomalyCode.ROWS_GONE, Signal.FEWER_ROWS, 0.6, "rows gone", message)


def _partitions(slot: Slot, earlier: list[Slot]) -> Iterator[Finding]:
    counts = [len(each.final) for each in earlier[-14:]]
    if len(counts) >= MIN_HISTORY and len(slot.final) < sorted(counts)[len(counts) // 5]:
        absent = sorted(
            {load.partition for load in earlier[-1].final} - {load.partition for load in slot.final}
        )
        named = f": {listed(absent)} did not" if len(absent) == counts[-1] - len(slot.final) else ""
        message = f"Only {len(slot.final)} of the usual {median(counts):.0f} partitions loaded{named}."
        yield _finding(AnomalyCode.PARTITIONS_MISSING, Signal.FEWER_ROWS, 0.85, "partitions missing", message)


def _repeats(slot: Slot, earlier: list[Slot], spec: NodeSpec) -> Iterator[Finding]:
    def successes(each: Slot) -> int:
        loaded = (load for load in each.attempts if load.status == LoadStatus.SUCCESS)
        return len({(load.partition, load.loaded_at) for load in loaded})

    if _is_replaced_whole(spec):
        return
    if slot.rebuilt and not spec.is_model:
        message = "It loaded as many rows as in all the weeks before, as after a new snapshot."
        yield _finding(AnomalyCode.RELOADED_IN_FULL, Signal.RERUN, 0.45, "loaded again in full", message)
    elif (
        successes(slot) > len(slot.final)
        and sum(successes(each) > len(each.final) for each in earlier) <= len(earlier) / 4
    ):
        message = f"It was loaded again {when(slot.last_at)}. If loads append, its rows are there twice."
        yield _finding(AnomalyCode.LOADED_TWICE, Signal.RERUN, 0.27, "loaded twice", message)


def _is_replaced_whole(spec: NodeSpec) -> bool:
    """One CREATE ... AS or bare SELECT makes it, so running it again appends nothing."""
    adds = spec.materialization in KEEPS_ROWS
    return spec.is_model and spec.complete and len(spec.statements) == 1 and not adds


def _slowness(slot: Slot, earlier: list[Slot]) -> Iterator[Finding]:
    history = [
        (each.start, took) for each in earlier if (took := each.final[-1].duration_seconds) is not None
    ]
    took = slot.final[-1].duration_seconds
    found = None if took is None else deviation_from(history, slot.start, took)
    if (
        found
        and not slot.rebuilt
        and found.sigmas > 6
        and found.value > max(3 * found.usual, found.usual + 30)
    ):
        actual, usual = (duration(timedelta(seconds=min(each, 1e9))) for each in (found.value, found.usual))
        yield _finding(
            AnomalyCode.SLOW_RUN,
            Signal.SLOW,
            0.15,
            "slow run",
            f"It ran for {actual}, where {usual} is usual.",
        )


def _times(volume: Deviation) -> str:
    if volume.ratio is None or volume.ratio < 0:
        return ""
    figure = (
        f"{volume.ratio:.2f}" if 0.85 < volume.ratio < 1.15 or volume.ratio < 0.1 else f"{volume.ratio:,.1f}"
    )
    return f"{figure}x the usual {'new ' if volume.of_growth else ''}rows"


def _freshness(slot: Slot, allowed: timedelta | None, volume: Deviation | None) -> str:
    if not slot.succeeded:
        return _failure(slot)[0].message
    parts = [f"Loaded {when(slot.last_at)}"]
    if allowed is not None:
        late = slot.ready_at - slot.end - allowed
        parts.append(f"{duration(late)} late" if late > timedelta() else "on time")
    if slot.rebuilt:
        parts.append("in full")
    if slot.rows is not None:
        odd = volume and abs(volume.sigmas) >= ODD_ROWS_SIGMAS and _times(volume)
        parts.append(counted(slot.rows, "row") + (f" ({odd})" if odd else ""))
    return ", ".join(parts) + "."
