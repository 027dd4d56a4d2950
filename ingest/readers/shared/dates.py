"""Times and periods as people and spreadsheets spell them.

dateutil and dateparser guess where this refuses. dateutil reads `UTC+1` as an hour behind UTC and
refuses `Europe/Paris`; dateparser picks a zone for `CST` and reads 2024-13-01 as 13 January.
"""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil.parser import parserinfo

from graph.core.periods import day_period
from ingest.readers.shared.files import BadInput

_CLOCK = re.compile(
    r"""(?:(?<=\d)T|,?\s(?:at\s)?) (?P<hour>\d{1,2})
    (?: :(?P<minute>\d\d) (?: :(?P<second>\d\d) (?:[.,](?P<fraction>\d+))? )?
      | (?=\s?[ap]\.?m) | (?<=T\d\d) | (?<=\d{4}-\d\d-\d\d\s\d\d) )
    \s?(?:(?P<half>[ap])\.?m\b\.?)? \s?(?P<zone>(?:[+-]\d|[a-z]).*)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)?(\d\d)?(Z?))?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)")
_YEAR_LAST = re.compile(r"(?<![\d/-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]{3,4})?")
_SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_EPOCH = re.compile(r"(1\d{9})(?:\d{3}|\d{6}|\d{9}|\.\d+)?")
_RANGE = re.compile("\\.\\.|\\s(?:to|-|\N{EN DASH})\\s")
_EXCEL_EPOCH = date(1899, 12, 30)
_YEARS = range(1900, 3000)
_MAX_LENGTH = 100
_WORDS = parserinfo()


class AmbiguousDate(BadInput):
    """A date can be read day first or month first, and nothing settles which."""


class _Spelled(NamedTuple):
    day: date
    clock: time | None = None
    zone: tzinfo | None = None
    names_hour: bool = False
    """Written as an hour is, `2024-03-21T00`, rather than as a day that gained a time of midnight."""


class Dates:
    """Reads one file's dates. 01/02/2024 is read in the order that the file's other dates show."""

    def __init__(self, cells: Iterable[str], zone: tzinfo) -> None:
        self._zone = zone
        self._parsed: dict[str, _Spelled] = {}
        found = [each for cell in set(cells) for each in _YEAR_LAST.findall(_tidy(cell)[:_MAX_LENGTH])]
        orders = {int(first) > 12 for first, _, second, _ in found if (int(first) > 12) != (int(second) > 12)}
        self._mixed = len(orders) > 1
        self._day_first = orders.pop() if len(orders) == 1 else None

    def moment(self, cell: str) -> datetime:
        return self._moment(self._parse(cell))

    def period(self, cell: str, hourly: bool) -> tuple[datetime, datetime]:
        """`hourly` says whether a time of midnight means that hour or the whole day."""
        ends = [self._parse(end) for end in _RANGE.split(cell, maxsplit=1)]
        hourly = hourly or any(end.clock not in (None, time()) for end in ends)
        start, end = self._span(ends[0], cell, hourly)[0], self._span(ends[-1], cell, hourly)[1]
        if end <= start:
            raise BadInput(f"{cell!r} ends before it begins")
        return start, end

    def is_naive(self, cell: str) -> bool:
        """Whether a time or a period that could be read names no zone."""
        if cell in self._parsed:
            return self._parsed[cell].zone is None
        return all(self._parse(end).zone is None for end in _RANGE.split(cell, maxsplit=1))

    def is_later_hour(self, cell: str) -> bool:
        try:
            clock = self._parse(cell).clock
        except BadInput:
            return False
        return clock is not None and clock.hour > 0 and clock == time(clock.hour)

    def _moment(self, spelled: _Spelled) -> datetime:
        zone = spelled.zone or self._zone
        return datetime.combine(spelled.day, spelled.clock or time(), zone).astimezone(UTC)

    def _span(self, spelled: _Spelled, cell: str, hourly: bool) -> tuple[datetime, datetime]:
        if spelled.clock is None or not (hourly or spelled.names_hour):
            day = day_period(spelled.day, self._zone)
            return day.start, day.end
        if spelled.clock != time(spelled.clock.hour):
            raise BadInput(f"{cell!r} is not a day, a whole hour or FROM..TO")
        start = self._moment(spelled)
        return start, start + timedelta(hours=1)

    def _parse(self, cell: str) -> _Spelled:
        if cell not in self._parsed:
            try:
                spelled = self._read(_tidy(cell)) if len(cell) <= _MAX_LENGTH else None
            except ValueError:
                spelled = None
            if spelled is None or spelled.day.year not in _YEARS:
                shown = cell.strip()[:_MAX_LENGTH]
                raise BadInput(f"{shown!r} is not a date; write 2024-03-21, or 2024-03-21T06:00 with a time")
            self._parsed[cell] = spelled
        return self._parsed[cell]

    def _read(self, cell: str) -> _Spelled:
        if epoch := _EPOCH.fullmatch(cell):
            moment = datetime.fromtimestamp(int(epoch[1]), self._zone)
            return _Spelled(moment.date(), moment.time(), self._zone)
        if _SERIAL.fullmatch(cell):
            seconds = round(float(cell.replace(",", ".")) * 86400)
            moment = datetime.combine(_EXCEL_EPOCH, time()) + timedelta(seconds=seconds)
            return _Spelled(moment.date(), moment.time() if seconds % 86400 else None)
        if compact := _COMPACT.fullmatch(cell):
            year, month, day, hour, minute, second = (int(part or 0) for part in compact.groups()[:6])
            clock = time(hour, minute, second) if compact[4] else None
            return _Spelled(date(year, month, day), clock, UTC if compact[7] else None, not compact[6])
        if not (match := _CLOCK.search(cell)):
            return _Spelled(self._day(cell))
        names_hour = not match["minute"] or (match[0].startswith("T") and not match["second"])
        return _Spelled(self._day(cell[: match.start()]), _clock(match), _zone(match["zone"]), names_hour)

    def _day(self, text: str) -> date:
        if match := _YEAR_FIRST.fullmatch(text):
            return date(*map(int, match.groups()))
        if not (match := _YEAR_LAST.fullmatch(text)):
            return _day_with_month_name(text)
        first, second, year = int(match[1]), int(match[3]), _full_year(match[4])
        if first == second or max(first, second) > 12:
            return date(year, min(first, second), max(first, second))
        # No country writes the month first with dots, so those need no other row to settle them.
        day_first = match[2] == "." if self._day_first is None else self._day_first
        if self._day_first is None and (self._mixed or not day_first):
            why = (
                "the file's other dates are written both ways" if self._mixed else "no other date shows which"
            )
            raise AmbiguousDate(
                f"{text!r} could be day/month or month/day, and {why}; write it as YYYY-MM-DD"
            )
        return date(year, second, first) if day_first else date(year, first, second)


def _tidy(cell: str) -> str:
    return " ".join(cell.split()).removeprefix("'")


def _full_year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _day_with_month_name(text: str) -> date:
    tokens = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
    numbers = [token for token in tokens if token.isdigit()]
    (name,) = (
        word for word in tokens if not word.isdigit() and _WORDS.weekday(word) is None and word != "of"
    )
    day, year = numbers[::-1] if numbers and len(numbers[0]) == 4 else numbers
    return date(_full_year(year[:5]), _WORDS.month(name) or 0, int(day[:3]))


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), microsecond)


def _zone(text: str | None) -> tzinfo | None:
    if not text:
        return None
    if text.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if offset := _OFFSET.fullmatch(text):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(distance if offset[1] == "+" else -distance)
    if re.fullmatch(r"\w+(?:/[\w+-]+)+", text):
        try:
            return ZoneInfo(text)
        except (LookupError, OSError):
            pass
    # CST and IST each name several zones.
    raise BadInput(f"the time zone {text!r} is unknown or ambiguous; write an offset such as +01:00")
