"""Durations, amounts and lists as they read in a sentence."""

from collections.abc import Iterable
from datetime import timedelta


def duration(length: timedelta) -> str:
    """
    >>> duration(timedelta(minutes=200))
    '3.3 hours'
    """
    seconds = length.total_seconds()
    for unit, size, limit in (("second", 1, 120), ("minute", 60, 7200), ("hour", 3600, 172800)):
        if seconds < limit:
            return counted(round(seconds / size, 1 if unit == "hour" else None), unit)
    days = seconds / 86400
    return counted(round(days, 1 if days < 10 else None), "day")


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], most: int = 4) -> str:
    """
    >>> listed("abcdef")
    'a, b, c and 3 more'
    """
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
