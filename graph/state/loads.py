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
from graph.core.words import counted, duration
from graph.project.specs import NodeSpec
from graph.state.baselines import MIN_HISTORY, Deviation, deviation_from
from graph.state.findings import AnomalyCode, Finding, Grade, Signal
from graph.state.load_schedule import LoadSchedule, same_length
from graph.state.records import LoadRecord
from graph.state.wording import headline, message

ROWS_SIGMAS = {Grade.FAINT: 2.3, Grade.WARNING: 4, Grade.FAILURE: 6}
# A count is far out of line only if off by this many rows, and by this share: small tables gain a few daily.
FAR_ROWS, FAR_SHARE = 10, 0.05
FULL_REFRESH_PERIODS = 7
MIN_GRACE = timedelta(hours=1)


class Slot(NamedTuple):
    """All the loads of one period. For each partition, the last one counts."""

    start: datetime
    end: datetime
    attempts: list[LoadRecord]
    final: list[LoadRecord]
    succeeded: bool
    rows: int | None
    """None unless it succeeded and was not rebuilt."""
    rebuilt: bool = False
    """It loaded about as many rows as all the periods before: a full refresh, whose count says nothing."""

    @property
    def last_at(self) -> datetime:
        return max(load.loaded_at for load in self.final)

    @property
    def ready_at(self) -> datetime:
        """When each partition had first been loaded; a later rebuild does not make that late."""
        if len(self.attempts) == 1:
            return self.attempts[0].loaded_at
        first: dict[str, datetime] = {}
        for load in self.attempts:
            if load.status == LoadStatus.SUCCESS:
                first.setdefault(load.partition, load.loaded_at)
        return max(first.values(), default=self.attempts[-1].loaded_at)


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
        if len(tried) == 1:
            final, succeeded, rows = tried, tried[0].status == LoadStatus.SUCCESS, tried[0].rows
        else:
            final = list({load.partition: load for load in tried}.values())
            succeeded = all(load.status == LoadStatus.SUCCESS for load in final)
            known = [load.rows for load in final if load.rows is not None]
            rows = sum(known) if known else None
        if not succeeded or rows is None:
            slots.append(Slot(start, end, tried, final, succeeded, None))
        elif adds and len(counts) >= FULL_REFRESH_PERIODS and rows > 0.9 * sum(counts) > 0:
            slots.append(Slot(start, end, tried, final, succeeded, None, rebuilt=True))
        else:
            slots.append(Slot(start, end, tried, final, succeeded, rows))
            counts.append(rows)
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
    findings = [_missing(gaps, earlier[-1], whole=not current)] if gaps else []
    if not current:
        if gaps or not earlier:
            return LoadReport(message(findings[0]) if gaps else "", findings)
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
            *_lateness(slot, allowed),
            *_odd_volume(slot, volume),
            *_shrinkage(slot, earlier),
            *_partitions(slot, earlier),
            *_repeats(slot, earlier, spec),
        ]
    strongest = {each.signal: each for each in sorted(findings, key=lambda each: each.grade)}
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


def _missing(gaps: list[datetime], last: Slot, whole: bool) -> Finding:
    finding = Finding(AnomalyCode.LOAD_MISSING, Signal.NOT_BUILT, Grade.FAILURE)
    if whole:
        return finding._replace(times=(last.ready_at,))
    hourly = last.end - last.start < timedelta(hours=23)
    return finding._replace(names=tuple(map(when if hourly else day, gaps)))


def _unbuilt_as_usual(slot: Slot, slots: Sequence[Slot]) -> bool:
    """Skipped every day, or on every such weekday."""

    def skipped(each: Slot) -> bool:
        return all(load.status == LoadStatus.SKIPPED for load in each.final)

    if not skipped(slot):
        return False
    before = [each for each in slots if each.end <= slot.start]
    weekly = [each for each in before if round((slot.start - each.start) / timedelta(days=1)) % 7 == 0]
    return any(len(some) >= 2 and all(map(skipped, some)) for some in (before, weekly))


def _failure(slot: Slot) -> list[Finding]:
    for load in slot.final:
        if load.status != LoadStatus.SUCCESS:
            failed = load.status == LoadStatus.FAILED
            finding = Finding(
                AnomalyCode.LOAD_FAILED if failed else AnomalyCode.LOAD_SKIPPED,
                Signal.NOT_BUILT if failed else Signal.SKIPPED,
                Grade.FAILURE,
                names=(load.partition,) if len(slot.final) > 1 else (),
                times=(load.loaded_at,) if load.timed else (),
                detail=load.error,
                own=load.failed_unit_test,
            )
            return [finding]
    return []


def _lateness(slot: Slot, allowed: timedelta | None) -> Iterator[Finding]:
    if allowed is not None and slot.ready_at > (due := slot.end + allowed):
        yield Finding(AnomalyCode.LOADED_LATE, Signal.LATE, Grade.WARNING, times=(slot.ready_at, due))


def _volume(slot: Slot, earlier: list[Slot]) -> Deviation | None:
    history = [
        (each.start, float(each.rows))
        for each in earlier
        if each.rows is not None and same_length(each, slot)
    ]
    return None if slot.rows is None else deviation_from(history, slot.start, slot.rows, counts=True)


def _odd_volume(slot: Slot, volume: Deviation | None) -> Iterator[Finding]:
    if volume and (reached := [grade for grade, least in ROWS_SIGMAS.items() if abs(volume.sigmas) >= least]):
        is_far = abs(volume.value - volume.usual) >= max(FAR_ROWS, FAR_SHARE * volume.usual)
        more = volume.sigmas > 0
        anomaly = AnomalyCode.MORE_ROWS if more else AnomalyCode.FEWER_ROWS
        yield Finding(
            anomaly if slot.rows else AnomalyCode.NO_ROWS,
            Signal.MORE_ROWS if more else Signal.FEWER_ROWS,
            min(max(reached), Grade.FAILURE if is_far else Grade.WARNING),
            value=volume.value,
            usual=volume.usual,
            of_growth=volume.of_growth,
        )


def _shrinkage(slot: Slot, earlier: list[Slot]) -> Iterator[Finding]:
    counts = [each.rows for each in earlier if each.rows is not None]
    if (
        len(counts) >= 2 * MIN_HISTORY
        and counts == sorted(counts)
        and slot.rows is not None
        and slot.rows < counts[-1]
    ):
        yield Finding(
            AnomalyCode.ROWS_GONE, Signal.FEWER_ROWS, Grade.WARNING, value=slot.rows, usual=counts[-1]
        )


def _partitions(slot: Slot, earlier: list[Slot]) -> Iterator[Finding]:
    counts = [len(each.final) for each in earlier[-14:]]
    if len(counts) >= MIN_HISTORY and len(slot.final) < sorted(counts)[len(counts) // 5]:
        absent = sorted(
            {load.partition for load in earlier[-1].final} - {load.partition for load in slot.final}
        )
        finding = Finding(AnomalyCode.PARTITIONS_MISSING, Signal.FEWER_ROWS, Grade.FAILURE)
        names = tuple(absent) if len(absent) == counts[-1] - len(slot.final) else ()
        yield finding._replace(names=names, value=len(slot.final), usual=median(counts))


def _repeats(slot: Slot, earlier: list[Slot], spec: NodeSpec) -> Iterator[Finding]:
    def successes(each: Slot) -> int:
        loaded = (load for load in each.attempts if load.status == LoadStatus.SUCCESS)
        return len({(load.partition, load.loaded_at) for load in loaded})

    if _is_replaced_whole(spec):
        return
    if slot.rebuilt and not spec.is_model:
        yield Finding(AnomalyCode.RELOADED_IN_FULL, Signal.RERUN, Grade.WARNING)
    elif (
        successes(slot) > len(slot.final)
        and sum(successes(each) > len(each.final) for each in earlier) <= len(earlier) / 4
    ):
        yield Finding(AnomalyCode.LOADED_TWICE, Signal.RERUN, Grade.FAINT, times=(slot.last_at,))


def _is_replaced_whole(spec: NodeSpec) -> bool:
    """One CREATE ... AS or bare SELECT makes it, so running it again appends nothing."""
    adds = spec.materialization in KEEPS_ROWS
    return spec.is_model and spec.complete and len(spec.statements) == 1 and not adds


def _freshness(slot: Slot, allowed: timedelta | None, volume: Deviation | None) -> str:
    if not slot.succeeded:
        return message(_failure(slot)[0])
    parts = [f"Loaded {when(slot.last_at)}"]
    if allowed is not None:
        late = slot.ready_at - slot.end - allowed
        parts.append(f"{duration(late)} late" if late > timedelta() else "on time")
    if slot.rebuilt:
        parts.append("in full")
    if slot.rows is not None:
        odd = [f" ({headline(each)})" for each in _odd_volume(slot, volume) if each.grade >= Grade.WARNING]
        parts.append(counted(slot.rows, "row") + ("".join(odd) if slot.rows else ""))
    return ", ".join(parts) + "."
