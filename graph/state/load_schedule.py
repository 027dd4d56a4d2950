"""Which periods a table is expected to load, and when each is due: for health, incidents and the gate."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Protocol

from django.utils import timezone

from graph.core.periods import Period

_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_LONGEST_SEARCH = timedelta(days=62)


class LoadedPeriod(Protocol):
    @property
    def start(self) -> datetime: ...

    @property
    def end(self) -> datetime: ...


class LoadSchedule:
    """Periods follow on from `last`, the latest that loaded well. `slots` are all those with any attempt."""

    def __init__(self, slots: Sequence[LoadedPeriod], last: LoadedPeriod) -> None:
        self._slots, self._last = slots, last
        self._zone = timezone.get_default_timezone()
        self._attempted = {self._local(slot.start) for slot in slots}
        self._first = min(self._attempted)
        length = last.end - last.start
        self.step = timedelta(days=round(length / _DAY)) or max(length, timedelta(minutes=1))
        """From the start of one period to that of the next."""

    def is_expected(self, start: datetime, *, once_is_enough: bool = False) -> bool:
        """Whether half of the same periods in the last four weeks were loaded; in a shorter history, days.

        `once_is_enough` also expects a period that was loaded a week before.
        """
        local = self._local(start)
        if once_is_enough and self._has_attempt_near(local - _WEEK):
            return True
        for rhythm in (_WEEK, _DAY, self.step):
            before = [earlier for n in range(1, 5) if (earlier := local - n * rhythm) >= self._first]
            if len(before) >= 2 or (before and rhythm == self.step):
                return sum(map(self._has_attempt_near, before)) >= len(before) / 2
        return False

    def due_at(self, start: datetime, allowed_lag: timedelta) -> datetime:
        return start + self.step + allowed_lag

    def overdue(self, period: Period, allowed_lag: timedelta, now: datetime) -> list[datetime]:
        """The starts of the expected loads in a period that were due before `now`, and have not come."""
        starts = []
        local = self._local(self._last.start)
        stop = min(period.end, now, period.start + _LONGEST_SEARCH)
        while (start := (local := local + self.step).replace(tzinfo=self._zone)) < stop:
            if (
                start + self.step > period.start
                and not self._was_attempted(start)
                # The hour that the clocks skip does not survive the way through UTC.
                and self._local(start.astimezone(UTC)) == local
                and self.due_at(start, allowed_lag) < now
                and self.is_expected(start)
            ):
                starts.append(start)
        return starts

    def start_of_load_ending(self, end: datetime) -> datetime | None:
        """None where no period ends then. An hour either way allows for a change of clocks."""
        last = self._local(self._last.start)
        steps = round((self._local(end) - last) / self.step)
        if abs(last + steps * self.step - self._local(end)) > _HOUR:
            return None
        return (last + (steps - 1) * self.step).replace(tzinfo=self._zone)

    def _has_attempt_near(self, local: datetime) -> bool:
        """A scheduler's days in UTC move by an hour of local time when the clocks change."""
        shifts = (-_HOUR, _HOUR) if self.step >= _DAY else ()
        return local in self._attempted or any(local + shift in self._attempted for shift in shifts)

    def _was_attempted(self, start: datetime) -> bool:
        """A scheduler's days keep to their own midnight when the installation's zone changes."""
        return self._local(start) in self._attempted or any(
            abs(slot.start - start) <= self.step / 2 and same_length(slot, self._last) for slot in self._slots
        )

    def _local(self, moment: datetime) -> datetime:
        """Wall-clock time, so that a day stays a day when the clocks change."""
        return moment.astimezone(self._zone).replace(tzinfo=None)


def same_length(one: LoadedPeriod, other: LoadedPeriod) -> bool:
    return abs((one.end - one.start) - (other.end - other.start)) <= _HOUR
