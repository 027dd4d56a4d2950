"""Lengths of time as people type them."""

import re
from datetime import timedelta

_LENGTH = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?|w|weeks?)", re.I)
_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_length(text: str) -> timedelta | None:
    """
    >>> parse_length("30d").days, parse_length("2 weeks").days, parse_length("main")
    (30, 14, None)
    """
    found = _LENGTH.fullmatch(text.strip())
    return timedelta(hours=int(found[1]) * _HOURS[found[2][0].lower()]) if found else None
