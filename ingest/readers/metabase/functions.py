"""The custom-expression functions that map straight onto SQL. Each takes its arguments as SQL."""

import calendar
from collections.abc import Sequence
from functools import reduce

from sqlglot import exp

from ingest.readers.shared import sql_times
from ingest.readers.shared.sql_trees import (
    Function,
    binary,
    case_of,
    chain_of,
    function_of,
    is_null,
    literal,
    negated,
    ratio,
)

_HOST = r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?"
_WEEK = [calendar.day_name[day % 7] for day in range(6, 13)]


def _named(names: Sequence[str]) -> Function:
    return lambda number: exp.Case(
        this=number, ifs=[exp.If(this=literal(at), true=literal(name)) for at, name in enumerate(names, 1)]
    )


def _url_part(pattern: str) -> Function:
    return lambda url: exp.RegexpExtract(this=url, expression=literal(pattern), group=literal(1))


def _is_empty(value: exp.Expr) -> exp.Expr:
    return exp.or_(is_null(value), binary(exp.EQ, value, literal("")))


def _between(value: exp.Expr, low: exp.Expr, high: exp.Expr) -> exp.Expr:
    return exp.and_(binary(exp.GTE, value.copy(), low), binary(exp.LTE, value, high))


def _inside(*values: exp.Expr) -> exp.Expr:
    latitude, longitude, north, west, south, east = values
    return exp.and_(_between(latitude, south, north), _between(longitude, west, east))


def _convert_zone(value: exp.Expr, target: exp.Expr, source: exp.Expr | None = None) -> exp.Expr:
    return exp.ConvertTimezone(timestamp=value, target_tz=target, source_tz=source)


def _part(unit: str) -> Function:
    return lambda value, mode=None: sql_times.bucket(value, unit)


FUNCTIONS: dict[str, Function] = {
    "and": exp.and_,
    "or": exp.or_,
    "not": lambda condition: exp.not_(condition),
    "is-null": is_null,
    "not-null": lambda value: exp.Not(this=is_null(value)),
    "is-empty": _is_empty,
    "not-empty": lambda value: exp.not_(_is_empty(value)),
    "inside": _inside,
    "case": case_of,
    "if": case_of,
    "coalesce": lambda first, *rest: exp.Coalesce(this=first, expressions=list(rest)),
    "*": chain_of(exp.Mul),
    "/": lambda *values: reduce(ratio, values),
    "abs": function_of(exp.Abs),
    "ceil": function_of(exp.Ceil),
    "floor": function_of(exp.Floor),
    "round": function_of(exp.Round),
    "sqrt": function_of(exp.Sqrt),
    "exp": function_of(exp.Exp),
    "log": lambda value: exp.Log(this=literal(10), expression=value),
    "power": lambda base, power: binary(exp.Pow, base, power),
    "integer": lambda value: exp.cast(value, "bigint"),
    "float": lambda value: exp.cast(value, "double"),
    "text": lambda value: exp.cast(value, "text"),
    "date": lambda value: exp.cast(value, "date"),
    "concat": lambda *values: exp.Concat(expressions=list(values), safe=True, coalesce=True),
    "length": function_of(exp.Length),
    "lower": function_of(exp.Lower),
    "upper": function_of(exp.Upper),
    "trim": function_of(exp.Trim),
    "ltrim": function_of(exp.Trim, position="LEADING"),
    "rtrim": function_of(exp.Trim, position="TRAILING"),
    "substring": function_of(exp.Substring, "start", "length"),
    "replace": function_of(exp.Replace, "expression", "replacement"),
    "split-part": function_of(exp.SplitPart, "delimiter", "part_index"),
    "regex-match-first": function_of(exp.RegexpExtract, "expression"),
    "collate": lambda value, collation: value,
    "host": _url_part(_HOST + r"([^/:?#]+)"),
    "domain": _url_part(_HOST + r"(?:[^/.]+\.)*([^/.]+)\.[^/.]+"),
    "subdomain": _url_part(_HOST + r"([^/.]+)\.[^/.]+\.[^/.]+"),
    "path": _url_part(_HOST + r"[^/]+(/[^?#]*)"),
    "month-name": _named(calendar.month_abbr[1:]),
    "quarter-name": _named(["Q1", "Q2", "Q3", "Q4"]),
    "day-name": _named(_WEEK),
    "now": lambda: exp.CurrentTimestamp(),
    "today": lambda: exp.CurrentDate(),
    "convert-timezone": _convert_zone,
    "get-year": _part("year-of-era"),
    "get-quarter": _part("quarter-of-year"),
    "get-month": _part("month-of-year"),
    "get-week": _part("week-of-year"),
    "get-day": _part("day-of-month"),
    "get-day-of-week": _part("day-of-week"),
    "get-hour": _part("hour-of-day"),
    "get-minute": _part("minute-of-hour"),
    "get-second": _part("second-of-minute"),
    "temporal-extract": lambda value, unit, mode=None: sql_times.bucket(value, unit.name),
    "datetime-add": lambda value, amount, unit: sql_times.shifted(value, amount, unit.name),
    "datetime-subtract": lambda value, amount, unit: sql_times.shifted(value, negated(amount), unit.name),
    "datetime-diff": lambda start, end, unit: sql_times.difference(start, end, unit.name),
}
