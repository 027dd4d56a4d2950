"""Metabase's own ways to name a time: literals, relative intervals and coercions."""

import re
from typing import Any

from sqlglot import exp

from ingest.readers.shared.sql_times import bucket, shifted
from ingest.readers.shared.sql_trees import binary, literal

DATE_ONLY = re.compile(r"\d{4}-\d\d-\d\d")

_STEPS = {"current": 0, "last": -1, "next": 1}
_UNIX_SCALES = {"seconds": None, "milliseconds": 3, "microseconds": 6, "nanoseconds": 9}


def moment(text: str) -> exp.Expr:
    return exp.Cast(
        this=literal(text), to=exp.DataType.build("date" if DATE_ONLY.fullmatch(text) else "timestamp")
    )


def relative(steps: Any, unit: Any = None) -> exp.Expr:
    """The start of the unit that lies this many units from now."""
    if unit in (None, "default"):
        return exp.CurrentTimestamp()
    return bucket(shifted(exp.CurrentTimestamp(), literal(int(_STEPS.get(steps, steps))), unit), unit)


def within(
    value: exp.Expr, steps: Any, unit: Any, with_current: bool, offset: tuple[Any, Any] = (0, "day")
) -> exp.Expr:
    """In the last or next whole units, as in "previous 30 days"."""
    count = int(_STEPS.get(steps, steps))
    first, last = (
        (count, 0 if with_current else -1) if count < 0 else (0 if with_current else min(count, 1), count)
    )
    start, end = (
        shifted(relative(each, unit), literal(int(offset[0])), offset[1]) for each in (first, last + 1)
    )
    return exp.and_(binary(exp.GTE, value.copy(), start), binary(exp.LT, value, end))


def coerced(value: exp.Expr, how: str) -> exp.Expr:
    """A number or text that Metabase is told to read as a time."""
    if unix := re.search(r"unix-?(\w*?seconds)", how.lower()):
        scale = _UNIX_SCALES.get(unix[1])
        return exp.UnixToTime(this=value, scale=literal(scale) if scale else None)
    return exp.cast(value, "date" if how.endswith("->Date") else "timestamp")
