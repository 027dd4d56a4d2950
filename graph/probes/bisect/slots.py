"""The stretches of time that are measured: the period day by day, and the same stretch on earlier days."""

from datetime import datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone

from graph.core.periods import Period, day_period, label_of

HISTORY_DAYS = 28
MOST_DAYS = 62
_DAY = timedelta(days=1)


class Slots(NamedTuple):
    periods: list[Period]
    whole_days: bool
    caveats: list[str]

    @property
    def asked(self) -> range:
        """Where the period's own days are, after the history."""
        return range(HISTORY_DAYS, len(self.periods))

    @property
    def span(self) -> Period:
        return Period("", self.periods[0].start, self.periods[-1].end)

    @property
    def unfinished(self) -> bool:
        return self.periods[-1].end > timezone.now()


def slots_for(period: Period, only_days: bool) -> Slots:
    """`only_days`: some hop on the path knows no finer time than the day."""
    zone = timezone.get_default_timezone()
    start, end = period.start.astimezone(zone), period.end.astimezone(zone)
    if end - start < _DAY and not only_days:
        shifted = [(start - back * _DAY, end - back * _DAY) for back in range(HISTORY_DAYS, -1, -1)]
        return Slots([Period(label_of(*each, zone), *each) for each in shifted], False, [])

    caveats = []
    first, last = start.date(), (end - timedelta(microseconds=1)).date()
    if not _is_midnight(start) or not _is_midnight(end):
        caveats.append("Whole days were measured.")
    if (last - first).days >= MOST_DAYS:
        first = last - (MOST_DAYS - 1) * _DAY
        caveats.append(f"Only the period's last {MOST_DAYS} days were measured.")
    days = range(-HISTORY_DAYS, (last - first).days + 1)
    return Slots([day_period(first + number * _DAY, zone) for number in days], True, caveats)


def _is_midnight(local: datetime) -> bool:
    return local.time() == time()
