"""Periods and times as people type them: a day, an hour, or FROM..TO."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from msgspec import Struct

_DAY = re.compile(r"\d{4}-\d{2}-\d{2}")
_HOUR = re.compile(r"(\d{4}-\d{2}-\d{2})[Tt ](\d{2})(?::00(?::00)?)?(Z|[+-]\d{2}(?::?\d{2})?)?")
_YEARS = range(1900, 3000)


class BadPeriod(ValueError):
    pass


class Period(Struct, frozen=True):
    label: str
    """Reads back as the same period."""
    start: datetime
    end: datetime
    """Exclusive. Both are in UTC."""

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return start < self.end and end > self.start


def day_period(day: date, zone: tzinfo) -> Period:
    start, end = (datetime.combine(each, time(), zone) for each in (day, day + timedelta(days=1)))
    return Period(day.isoformat(), start.astimezone(UTC), end.astimezone(UTC))


def is_whole_days(start: datetime, end: datetime, zone: tzinfo) -> bool:
    return all(day_period(each.astimezone(zone).date(), zone).start == each for each in (start, end))


def label_of(start: datetime, end: datetime, zone: tzinfo) -> str:
    """The shortest spelling of the days or hours that a stretch covers."""
    first, last = start.astimezone(zone), (end - timedelta(microseconds=1)).astimezone(zone)
    whole_days = is_whole_days(start, end, zone)
    opening, closing = (f"{each:%Y-%m-%d}" if whole_days else f"{each:%Y-%m-%dT%H}" for each in (first, last))
    return opening if opening == closing else f"{opening}..{closing}"


def parse_period(text: str, zone: tzinfo) -> Period:
    """A range includes both of its ends.

    >>> parse_period("2024-03-01..2024-03-02T06", UTC).end.isoformat()
    '2024-03-02T07:00:00+00:00'
    """
    first, dots, last = text.partition("..")
    if not dots:
        return _day_or_hour(first.strip(), zone)
    opening, closing = _day_or_hour(first.strip(), zone), _day_or_hour(last.strip(), zone)
    if closing.end <= opening.start:
        raise BadPeriod(f"The period {text!r} ends before it begins.")
    return Period(f"{opening.label}..{closing.label}", opening.start, closing.end)


def parse_time(text: str, zone: tzinfo) -> datetime:
    """An ISO time, in UTC. A bare day means its beginning."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise BadPeriod(f"{text!r} is not a time. Write it as 2024-03-21T06:30, with an offset if you like.")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _day_or_hour(text: str, zone: tzinfo) -> Period:
    try:
        if _DAY.fullmatch(text):
            return day_period(parse_time(text, UTC).date(), zone)
        if match := _HOUR.fullmatch(text):
            day, hour, offset = match.groups("")
            start = parse_time(f"{day}T{hour}:00{offset}", zone)
            return Period(f"{day}T{hour}{offset}", start, start + timedelta(hours=1))
    except BadPeriod:
        pass
    raise BadPeriod(
        f"{text!r} is not a period. Give a day (2024-03-21), an hour (2024-03-21T06) or FROM..TO."
    )
