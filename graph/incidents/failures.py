"""What is failing on one node now, and whether that is news."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from graph.core.facts import CheckStatus, LoadStatus
from graph.core.local_time import when
from graph.core.periods import Period
from graph.incidents.summaries import in_words
from graph.models.incidents import Failure
from graph.project.specs import NodeSpec
from graph.state import wording
from graph.state.checks import read_checks, series_of
from graph.state.findings import UNBUILT, AnomalyCode, Finding, Grade, Signal
from graph.state.load_schedule import LoadSchedule
from graph.state.loads import Slot, allowed_lag, read_loads
from graph.state.records import HISTORY, CheckRecord

CHRONIC_SHARE = 1 / 3


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """The `incidents` section of walkback.yaml."""

    enabled: bool = True
    tier: Annotated[int, Meta(ge=0, le=100)] | None = None
    warnings: bool = False
    within_hours: Annotated[float, Meta(gt=0, le=24 * 14)] = 48
    reopen_hours: Annotated[float, Meta(ge=0, le=24 * 14)] = 6
    most_in_an_hour: Annotated[int, Meta(ge=1)] = 10

    @property
    def failing(self) -> list[str]:
        return [CheckStatus.FAIL, CheckStatus.WARN] if self.warnings else [CheckStatus.FAIL]


@dataclass(frozen=True, eq=False)
class DetectedFailure:
    spec: NodeSpec
    name: str
    """The check's; empty for a load."""
    finding: Finding
    message: str
    since: datetime
    start: datetime
    """With `end`: the latest period in which it shows; for missing loads, the first."""
    end: datetime
    is_new: bool

    @property
    def key(self) -> str:
        return self.spec.key

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.key, self.name, self.finding.column

    @property
    def headline(self) -> str:
        return wording.headline(self.finding)


def held_failure(spec: NodeSpec, failure: Failure, rule: Rule) -> DetectedFailure:
    """One that an incident already holds, which may explain a new one."""
    anomaly = AnomalyCode.CHECK_FAILED if failure.name else AnomalyCode.LOAD_FAILED
    finding = Finding(anomaly, Signal[failure.signal], Grade.FAILURE, (failure.name,), column=failure.column)
    start, end = failure.period_start, failure.period_end
    since = start - timedelta(hours=rule.within_hours)
    return DetectedFailure(spec, failure.name, finding, failure.message, since, start, end, False)


def failing_checks(
    spec: NodeSpec, records: Sequence[CheckRecord], rule: Rule, now: datetime
) -> Iterator[DetectedFailure]:
    horizon = now - timedelta(hours=rule.within_hours)
    for (name, _), series in series_of(records).items():
        streak = list(takewhile(lambda each: each.status in rule.failing, reversed(series)))
        if not streak or streak[0].period_end <= horizon:
            continue
        last, first = streak[0], streak[-1]
        for found in read_checks(series, Period("", last.period_start, last.period_end), spec, None)[1]:
            if found.grade >= Grade.WARNING:
                yield DetectedFailure(
                    spec, name, found, wording.message(found),
                    first.period_start, last.period_start, last.period_end, first.period_end > horizon,
                )  # fmt: skip


def failed_load(
    spec: NodeSpec, slots: Sequence[Slot], rule: Rule, now: datetime
) -> Iterator[DetectedFailure]:
    horizon = now - timedelta(hours=rule.within_hours)
    streak = list(takewhile(lambda slot: not slot.succeeded, reversed(slots)))
    before = slots[: len(slots) - len(streak)]
    if not streak or streak[0].end <= horizon or (streak[1:] and not before):
        return
    last, first = streak[0], streak[-1]
    failures = sum(any(load.status == LoadStatus.FAILED for load in slot.final) for slot in before)
    if failures > max(2, CHRONIC_SHARE * len(before)):
        return
    for found in read_loads(slots, Period("", last.start, last.end), spec).findings:
        if found.signal in UNBUILT:
            yield DetectedFailure(
                spec, "", found, wording.message(found),
                first.start, last.start, last.end, first.end > horizon,
            )  # fmt: skip


def overdue_load(
    spec: NodeSpec, slots: Sequence[Slot], rule: Rule, now: datetime
) -> tuple[DetectedFailure | None, datetime | None]:
    """The load that is overdue, or else when the next one will be."""
    good = [slot for slot in slots if slot.succeeded]
    allowed = allowed_lag(good, spec) if good else None
    if allowed is None:
        return None, None
    if sum(slot.ready_at - slot.end > allowed for slot in good) > max(2, CHRONIC_SHARE * len(good)):
        # It seldom keeps to its declared time, so only being later than usual is news.
        allowed = allowed_lag(good, replace(spec, fresh_within_seconds=None)) or allowed
    last = slots[-1]
    schedule = LoadSchedule(slots, good[-1])
    step = schedule.step
    if gaps := schedule.overdue(Period("", last.end, now), allowed, now):
        start, due = gaps[0], schedule.due_at(gaps[0], allowed)
        message = (
            f"The load for {in_words(start)} was due by {when(due)}. "
            f"None is on record since {when(good[-1].last_at)}."
        )
        is_new = start + step > now - timedelta(hours=rule.within_hours) - max(allowed, timedelta())
        finding = Finding(AnomalyCode.LOAD_MISSING, Signal.NOT_BUILT, Grade.FAILURE)
        return DetectedFailure(spec, "", finding, message, start, start, start + step, is_new), None
    if now - last.end > HISTORY:
        return None, None
    due = schedule.due_at(last.end, allowed)
    if due > now:
        return None, due
    # A day on which it does not usually load has gone by, or else the clocks went back an hour.
    past, hour = (now - due) % step, timedelta(hours=1)
    return None, now - past + (hour if past < hour < step else step)


def has_cleared(failure: Failure, checks: Sequence[CheckRecord], slots: Sequence[Slot], rule: Rule) -> bool:
    """Only a good result clears a failure. Silence does not."""
    if not failure.name:
        return bool(slots) and slots[-1].succeeded and slots[-1].end > failure.period_start
    series = series_of(checks).get((failure.name, failure.column))
    if not series or series[-1].period_end <= failure.period_start:
        return False
    return series[-1].status not in (*rule.failing, CheckStatus.ERROR)
