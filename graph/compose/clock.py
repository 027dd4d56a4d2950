"""`current_date` and its kin, which a replay of an earlier period must not read as today."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import SUBJECT
from graph.compose.time_units import LENGTHS, start_of

_DATES = (exp.CurrentDate,)
_LOCAL_TIMES = (exp.CurrentDatetime, exp.Localtimestamp)
_TIMES = (exp.CurrentTimestamp, exp.CurrentTimestampLTZ, exp.UtcTimestamp)
_NAMES = frozenset(
    {"now", "getdate", "sysdate", "get_current_timestamp", "clock_timestamp", "statement_timestamp",
     "transaction_timestamp"}
)  # fmt: skip
_LONGEST_WINDOW = 800
_OF_TIME = re.compile("Date|Time|Day|Week|Month|Quarter|Year|Interval|TsOrDs")
# A tile's SQL is not trusted, so nothing else is run outside the warehouse.
_ARITHMETIC = (
    exp.And, exp.Or, exp.Not, exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Paren, exp.Add,
    exp.Sub, exp.Mul, exp.Neg, exp.Literal, exp.Cast, exp.DataType, exp.Var, exp.Extract, exp.Column,
    exp.Identifier,
)  # fmt: skip


class Days(NamedTuple):
    first: date | None
    """None for all time until the end."""
    end: date
    """The day after the last."""


def reads_the_clock(tree: exp.Expr) -> bool:
    return any(_is_clock(node) for node in tree.walk())


def with_clock(tree: exp.Expr, moment: datetime) -> exp.Expr:
    """A copy in which it is always that moment, which must be in the warehouse's zone.

    >>> with_clock(exp.maybe_parse("current_date - 1"), datetime(2024, 3, 21, 6)).sql()
    "CAST('2024-03-21' AS DATE) - 1"
    """

    def bound(node: exp.Expr) -> exp.Expr:
        if not _is_clock(node):
            return node
        if isinstance(node, _DATES):
            return exp.cast(exp.Literal.string(moment.date()), "date")
        if isinstance(node, _LOCAL_TIMES) or not moment.tzinfo:
            return exp.cast(exp.Literal.string(f"{moment:%Y-%m-%d %H:%M:%S}"), "timestamp")
        return exp.cast(exp.Literal.string(moment.isoformat(" ", "seconds")), "timestamptz")

    return tree.transform(bound)


def days_shown(condition: exp.Expr, day: date, holds_times: bool) -> Days | None:
    """The days that a filter such as "this month so far" kept when it first kept that day.

    `condition` is a template. None where it is more than date arithmetic, or keeps no single run of days.
    """
    if not all(isinstance(each, _ARITHMETIC) or _is_about_time(each) for each in condition.walk()):
        return None
    # The engine is slow to import, and only a tile that reads the clock needs it.
    import duckdb

    first = day - timedelta(days=_LONGEST_WINDOW)
    value = f"date '{first}' + cast(n as int)" + (" + interval 12 hours" if holds_times else "")
    tried = f"select n, {value} as {SUBJECT} from range({2 * _LONGEST_WINDOW}) as t(n)"
    mornings = [day + timedelta(days=later) for later in range(3)]
    mornings += [start_of(day, unit) + length for unit, length in LENGTHS.items()]
    for today in mornings:
        bound = with_clock(condition, datetime.combine(today, time(23, 59, 59))).sql("duckdb")
        try:
            with duckdb.connect(config={"enable_external_access": False}) as engine:
                rows = engine.sql(f"select n from ({tried}) where {bound} order by n").fetchall()
        except duckdb.Error:
            return None
        kept = [each for (n,) in rows if (each := first + timedelta(days=n)) <= today]
        if day in kept:
            is_run = (kept[-1] - kept[0]).days == len(kept) - 1
            return (
                Days(None if kept[0] == first else kept[0], kept[-1] + timedelta(days=1)) if is_run else None
            )
    return None


def _is_about_time(node: exp.Expr) -> bool:
    name = type(node).__name__
    return _is_clock(node) or (bool(_OF_TIME.search(name)) and not name.startswith("Generate"))


def _is_clock(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _NAMES and not node.expressions
    return isinstance(node, (*_DATES, *_LOCAL_TIMES, *_TIMES))
