"""The one parser of durations as people type them, in options, settings and lineage.yaml."""

import re
from datetime import timedelta

# Any moment of today, less this, is still a valid date.
LONGEST = timedelta(days=200 * 365)
_AMOUNT = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?)\s*([a-z]+)[\s,]*")
_UNIT_SECONDS = {
    "seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600,
    "days": 86_400, "weeks": 604_800,
}  # fmt: skip


def parse_duration(text: str) -> timedelta | None:
    """None if it is no duration. A unit may be cut short, and only `0` may lack one. `m` is minutes.

    >>> [str(parse_duration(text)) for text in ("90m", "2 weeks", "1d 6h", "0", "6 months")]
    ['1:30:00', '14 days, 0:00:00', '1 day, 6:00:00', '0:00:00', 'None']
    """
    text = text.strip().lower()
    if text == "0":
        return timedelta()
    amounts = [(float(number), _seconds_in(unit)) for number, unit in _AMOUNT.findall(text)]
    if not amounts or _AMOUNT.sub("", text) or not all(size for _, size in amounts):
        return None
    seconds = round(sum(number * size for number, size in amounts))
    return timedelta(seconds=seconds) if seconds <= LONGEST.total_seconds() else None


def _seconds_in(unit: str) -> int:
    return next((size for name, size in _UNIT_SECONDS.items() if name.startswith(unit)), 0)
