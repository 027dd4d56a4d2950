"""Dates and times as SQL trees: buckets, extracted parts, shifts and differences."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from ingest.readers.shared.sql_trees import binary, literal, operand, unknown

TRUNCATIONS = ("millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year")

_PARTS = {
    "second-of-minute": "second",
    "minute-of-hour": "minute",
    "hour-of-day": "hour",
    "day-of-month": "day",
    "month-of-year": "month",
    "quarter-of-year": "quarter",
    "year-of-era": "year",
}
_COUNTED_PARTS: dict[str, Callable[[exp.Expr], exp.Expr]] = {
    "day-of-year": lambda value: exp.DayOfYear(this=value),
    "week-of-year": lambda value: exp.WeekOfYear(this=value),
    # Sunday is 1.
    "day-of-week": lambda value: binary(exp.Add, exp.DayOfWeek(this=value), literal(1)),
}


def bucket(value: exp.Expr, unit: Any) -> exp.Expr:
    if unit in (None, "default"):
        return value
    if unit == "day":
        return exp.cast(value, "date")
    if unit in TRUNCATIONS:
        return exp.TimestampTrunc(this=value, unit=_unit(unit))
    if unit in _PARTS:
        return exp.Extract(this=exp.var(_PARTS[unit].upper()), expression=value)
    if part := _COUNTED_PARTS.get(
        str(unit).removesuffix("-iso").removesuffix("-us").removesuffix("-instance")
    ):
        return part(value)
    return unknown(f"the time unit {unit!r} is not understood", [value])


def shifted(value: exp.Expr, amount: exp.Expr, unit: Any) -> exp.Expr:
    if amount.is_number and not amount.to_py():
        return value
    if unit == "quarter":
        months = literal(amount.to_py() * 3) if amount.is_int else binary(exp.Mul, amount, literal(3))
        return shifted(value, months, "month")
    step = amount if amount.is_int else operand(amount)
    return exp.DateAdd(this=value, expression=step, unit=_unit(unit))


def difference(start: exp.Expr, end: exp.Expr, unit: Any) -> exp.Expr:
    return exp.DateDiff(this=end, expression=start, unit=_unit(unit))


def _unit(unit: Any) -> exp.Var:
    if unit not in TRUNCATIONS:
        raise ValueError(f"unknown unit {unit!r}")
    return exp.var(unit.upper())
