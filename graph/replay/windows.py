"""The rows that a number covers, and the days against which it is held."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone
from sqlglot import exp

from graph.compose.number import Number
from graph.compose.pushdown import limited
from graph.compose.time_units import LENGTHS, start_of
from graph.core.periods import Period, label_of
from graph.probes.asking import Cell
from graph.probes.timing import PeriodColumn, holds_days, within
from graph.sql import NUMERIC

HISTORY_DAYS = 56
MOST_JUDGED_DAYS = 62
EARLIER_BUCKETS = 6
DAY = timedelta(days=1)
_BEGINNING = date(1900, 1, 1)


class Window(NamedTuple):
    covers: Period | None
    """None for all time."""
    days: list[date]
    """Those of its days that are judged: up to the period's last. For all time, the period's own."""
    history_from: date
    hours: tuple[time, timedelta] | None = None
    """Where the period is part of a day: its start and length, to which earlier days are limited too."""

    @property
    def history(self) -> list[date]:
        return [self.history_from + n * DAY for n in range((self.days[0] - self.history_from).days)]

    @property
    def end(self) -> date:
        return self.days[-1] + DAY

    def holds(self, column: PeriodColumn, subject: exp.Expr, pushed: bool = True) -> exp.Expr:
        """True of the rows that the number covers."""
        if not self.covers:
            return exp.true()
        condition = within(column, self.covers, subject)
        return (
            limited(condition, first_day(self.covers), last_day(self.covers) + DAY) if pushed else condition
        )

    def with_history(self, column: PeriodColumn, subject: exp.Expr) -> exp.Expr:
        """True of those rows and of the earlier days'."""
        end = max(self.end, last_day(self.covers) + DAY) if self.covers else self.end
        whole = limited(within(column, days_period(self.history_from, end), subject), self.history_from, end)
        if not self.hours or holds_days(column):
            return whole
        starts = (_local(day, self.hours[0]) for day in (*self.history, *self.days))
        parts = (within(column, Period("", start, start + self.hours[1]), subject) for start in starts)
        return exp.and_(whole, exp.or_(*parts), copy=False)


def window_of(
    number: Number,
    column: PeriodColumn | None,
    period: Period,
    follows_period: bool,
    stored_unit: tuple[str, int],
) -> Window:
    """`stored_unit` is the week or month to which a model has cut the date, with its first weekday."""
    first, last = first_day(period), last_day(period)
    unit, weekday = (number.unit, number.weekday) if number.unit else stored_unit
    covers: Period | None = None
    hours = None
    if column and number.days:
        start = min(number.days.first or _BEGINNING, first)
        covers = days_period(start, number.days.end)
    elif column and (number.shows_date or follows_period):
        if unit:
            covers = days_period(
                start_of(first, unit, weekday), start_of(last, unit, weekday) + LENGTHS[unit]
            )
        elif holds_days(column):
            covers = days_period(first, last + DAY)
        else:
            covers = period
            if first == last and period.end - period.start < timedelta(hours=23):
                hours = timezone.localtime(period.start).time(), period.end - period.start
    start = max(first_day(covers) if covers else first, last - (MOST_JUDGED_DAYS - 1) * DAY)
    days = [start + n * DAY for n in range((last - start).days + 1)]
    history_from = start - HISTORY_DAYS * DAY
    if stored_unit[0]:
        history_from = start_of(
            min(history_from, start - EARLIER_BUCKETS * LENGTHS[stored_unit[0]]), *stored_unit
        )
    return Window(covers, days, history_from, hours)


def day_of(column: PeriodColumn, subject: exp.Expr) -> exp.Expr:
    return (
        subject.copy()
        if column.family in NUMERIC and not column.parser
        else exp.cast(column.read(subject), "date")
    )


def as_day(cell: Cell) -> date | None:
    """Reads what `day_of` gave, which is a number such as 20240321 for a column of those."""
    try:
        return date.fromisoformat(str(cell)[:10])
    except ValueError:
        return None


def first_day(period: Period) -> date:
    return timezone.localtime(period.start).date()


def last_day(period: Period) -> date:
    return timezone.localtime(period.end - timedelta(microseconds=1)).date()


def days_period(first: date, end: date) -> Period:
    start, stop = _local(first), _local(end)
    return Period(label_of(start, stop, timezone.get_default_timezone()), start, stop)


def midnight(day: date) -> datetime:
    return _local(day)


def _local(day: date, at: time = time()) -> datetime:
    return datetime.combine(day, at, timezone.get_default_timezone())
