"""`current_date` and its kin, which a replay of an earlier period must not read as today."""

import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

from sqlglot import exp

from graph.compose.columns import SUBJECT, applied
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

Tree = TypeVar("Tree", bound=exp.Expr)


class Days(NamedTuple):
    first: date | None
    """None for all time until the end."""
    end: date
    """The day after the last."""


def reads_the_clock(tree: exp.Expr) -> bool:
    return any(_is_clock(node) for node in tree.walk())


def with_clock(tree: Tree, moment: datetime) -> Tree:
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

    return cast(Tree, tree.transform(bound))


def days_shown(condition: exp.Expr, day: date, holds_times: bool) -> Days | None:
    """The days that a filter such as "this month so far" kept when it first kept that day.

    `condition` is a template. None where it is more than date arithmetic, or keeps no single run of days.
    """
    mornings = [day + timedelta(days=later) for later in range(3)]
    for today in mornings + [start_of(day, unit) + length for unit, length in LENGTHS.items()]:
        bound = with_clock(condition, datetime.combine(today, time(23, 59, 59)))
        kept = [each for each in _days_that_meet(bound, day, holds_times) if each <= today]
        if day in kept:
            return _as_run(kept, day)
    return None


def days_alike(keys: list[exp.Expr], day: date) -> Days | None:
    """The days that share a day's calendar keys, such as a year and a month. The keys are templates."""
    literal = exp.cast(exp.Literal.string(day), "date")
    condition = exp.and_(*(exp.paren(each).eq(exp.paren(applied(each, literal))) for each in keys))
    return _as_run(_days_that_meet(condition, day, False), day)


def _as_run(days: list[date], around: date) -> Days | None:
    if not days or (days[-1] - days[0]).days != len(days) - 1:
        return None
    is_unbounded = (around - days[0]).days == _LONGEST_WINDOW
    return Days(None if is_unbounded else days[0], days[-1] + timedelta(days=1))


def _days_that_meet(condition: exp.Expr, around: date, holds_times: bool) -> list[date]:
    if not all(isinstance(each, _ARITHMETIC) or _is_about_time(each) for each in condition.walk()):
        return []
    first = around - timedelta(days=_LONGEST_WINDOW)
    value = f"date '{first}' + cast(n as int)" + (" + interval 12 hours" if holds_times else "")
    tried = f"select n, {value} as {SUBJECT} from range({2 * _LONGEST_WINDOW}) as t(n)"
    numbers = _run(f"select n from ({tried}) where {condition.sql('duckdb')} order by n")
    return [first + timedelta(days=each) for each in numbers]


@lru_cache(maxsize=256)
def _run(query: str) -> tuple[int, ...]:
    # The engine is slow to import, and most tiles do not need it.
    import duckdb

    try:
        with duckdb.connect(config={"enable_external_access": False}) as engine:
            return tuple(number for (number,) in engine.sql(query).fetchall())
    except duckdb.Error:
        return ()


def _is_about_time(node: exp.Expr) -> bool:
    name = type(node).__name__
    return _is_clock(node) or (bool(_OF_TIME.search(name)) and not name.startswith("Generate"))


def _is_clock(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _NAMES and not node.expressions
    return isinstance(node, (*_DATES, *_LOCAL_TIMES, *_TIMES))
