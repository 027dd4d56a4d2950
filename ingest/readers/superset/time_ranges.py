"""Superset's time ranges and time grains as SQL."""

import re
from dataclasses import dataclass

from ingest.readers.shared.sql_text import NOW, UNITS, shifted, truncated, value_sql

GRAINS = dict(zip(("PT1S", "PT1M", "PT1H", "P1D", "P1W", "P1M", "P3M", "P1Y"), UNITS, strict=True))
GRAINS["P0.25Y"] = "quarter"
TODAY = "CURRENT_DATE"
_MAX_CHARACTERS = 300

_UNIT = rf"({'|'.join(UNITS)})s?"
_LAST_OR_NEXT = re.compile(rf"(last|next)\s+(\d{{1,6}})?\s*{_UNIT}")
_CALENDAR = re.compile(rf"(previous calendar|current)\s+{_UNIT}")
_AGO = re.compile(rf"(\d{{1,6}})\s+{_UNIT}\s+(ago|later)")
_DATETIME = re.compile(r"""datetime\(\s*["'](.*)["']\s*\)""")
_DATEADD = re.compile(rf"dateadd\((.*),\s*([-+]?\d{{1,6}})\s*,\s*{_UNIT}\s*\)")
_DATETRUNC = re.compile(rf"datetrunc\((.*),\s*{_UNIT}\s*\)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[t ][\d:.]+)?")


@dataclass(frozen=True)
class TimeRange:
    since: str = ""
    until: str = ""
    """Exclusive."""
    understood: bool = True

    def condition(self, column: str) -> str:
        bounds = [f"{column} >= {self.since}"] if self.since else []
        return " AND ".join([*bounds, *([f"{column} < {self.until}"] if self.until else [])])


def restricts(written: str) -> bool:
    return written.lower().strip(" :") not in ("", "no filter")


def time_range(written: str, dialect: str) -> TimeRange:
    """
    >>> time_range("2024-03-01 : now", "postgres").condition("t")
    "t >= '2024-03-01' AND t < CURRENT_TIMESTAMP"
    """
    words = written.lower().strip()
    if not restricts(words):
        return TimeRange()
    if found := _LAST_OR_NEXT.fullmatch(words):
        start, amount = NOW if found[3] in UNITS[:3] else TODAY, int(found[2] or 1)
        if found[1] == "next":
            return TimeRange(start, shifted(start, amount, found[3], dialect))
        return TimeRange(shifted(start, -amount, found[3], dialect), start)
    if found := _CALENDAR.fullmatch(words):
        start = truncated(TODAY, found[2], dialect)
        if found[1] == "current":
            return TimeRange(start, shifted(start, 1, found[2], dialect))
        return TimeRange(shifted(start, -1, found[2], dialect), start)
    first, colon, last = f" {words} ".partition(" : ")
    if colon and len(words) <= _MAX_CHARACTERS:
        since, until = _moment(first, dialect), _moment(last, dialect)
        if since is not None and until is not None:
            return TimeRange(since, until)
    return TimeRange(f"superset_time({value_sql(written, dialect)})", understood=False)


def _moment(words: str, dialect: str) -> str | None:
    words = words.strip()
    if found := _DATETIME.fullmatch(words):
        return _moment(found[1], dialect)
    if found := _DATEADD.fullmatch(words):
        inner = _moment(found[1], dialect)
        return shifted(inner, int(found[2]), found[3], dialect) if inner else None
    if found := _DATETRUNC.fullmatch(words):
        inner = _moment(found[1], dialect)
        return truncated(inner, found[2], dialect) if inner else None
    if found := _AGO.fullmatch(words):
        start = NOW if found[2] in UNITS[:3] else TODAY
        return shifted(start, int(found[1]) * (-1 if found[3] == "ago" else 1), found[2], dialect)
    if _ISO.fullmatch(words):
        return value_sql(words.replace("t", " "), dialect)
    if words in ("yesterday", "tomorrow"):
        return shifted(TODAY, -1 if words == "yesterday" else 1, "day", dialect)
    return {"": "", "now": NOW, "today": TODAY}.get(words)
