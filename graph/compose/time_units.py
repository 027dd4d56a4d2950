"""Days, weeks and months as SQL cuts time into them."""

from datetime import date, timedelta

from dateutil.relativedelta import relativedelta
from sqlglot import exp

from graph.sql import traits

TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
LONGEST_DAYS = {"minute": 1, "hour": 1, "day": 1, "week": 8, "month": 32, "quarter": 93, "year": 367}
LENGTHS = {
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
"""Of the units that are longer than a day."""

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FORMATS = (("day", "deFj"), ("week", "VWU"), ("month", "mbB"), ("year", "YyG"))


def unit_of(call: exp.Expr) -> str:
    """What a truncation cuts to, or the finest part that a format shows; else empty.

    >>> unit_of(exp.maybe_parse("strftime(day, '%Y-%m')", dialect="duckdb"))
    'month'
    """
    if isinstance(call, exp.TimeToStr):
        shown = call.text("format")
        return next((unit for unit, codes in _FORMATS if any(f"%{code}" in shown for code in codes)), "")
    if not isinstance(call, TRUNCATIONS):
        return ""
    unit = call.args.get("unit")
    name = "week" if isinstance(unit, exp.WeekStart) else unit.name.lower() if unit else ""
    return name.removeprefix("iso").removesuffix("s")


def first_weekday(call: exp.Expr, dialect: str) -> int:
    """Monday is 0. BigQuery's weeks begin on Sunday unless they say otherwise."""
    unit = call.args.get("unit")
    if isinstance(unit, exp.WeekStart) and unit.text("this").lower() in _WEEKDAYS:
        return _WEEKDAYS.index(unit.text("this").lower())
    if isinstance(call, exp.TimeToStr):
        return 6 if "%U" in call.text("format") else 0
    is_iso = bool(unit and unit.name.lower().startswith("iso"))
    return 6 if traits(dialect).weeks_begin_on_sunday and not is_iso else 0


def start_of(day: date, unit: str, weekday: int = 0) -> date:
    """
    >>> start_of(date(2024, 5, 20), "quarter").isoformat()
    '2024-04-01'
    """
    if unit == "week":
        return day - timedelta(days=(day.weekday() - weekday) % 7)
    if unit not in LENGTHS:
        return day
    months = LENGTHS[unit].months or 12
    return day.replace(month=day.month - (day.month - 1) % months, day=1)
