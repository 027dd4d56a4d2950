"""Tableau's functions and operators as SQL. Each takes its arguments as SQL."""

from collections.abc import Callable
from functools import partial, reduce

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
    operand,
    ratio,
    when,
)

_DATE_PARTS = {
    "year": "year-of-era",
    "quarter": "quarter-of-year",
    "month": "month-of-year",
    "week": "week-of-year",
    "iso-week": "week-of-year",
    "weekday": "day-of-week",
    "dayofyear": "day-of-year",
    "day": "day-of-month",
    "hour": "hour-of-day",
    "minute": "minute-of-hour",
    "second": "second-of-minute",
}
_CHOSEN_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")


def _by_unit(build: Function) -> Function:
    """A date function's first argument. Where a formula chooses it, each unit gets a branch."""

    def lower(unit: exp.Expr, *args: exp.Expr) -> exp.Expr:
        if unit.is_string:
            return build(unit.name.lower(), *args)
        branches = [
            exp.If(this=literal(name), true=build(name, *(each.copy() for each in args)))
            for name in _CHOSEN_UNITS
        ]
        return exp.Case(this=unit, ifs=branches)

    return lower


def _part(unit: str, value: exp.Expr, week_start: exp.Expr | None = None) -> exp.Expr:
    return sql_times.bucket(value, _DATE_PARTS[unit])


def _truncated(unit: str, value: exp.Expr, week_start: exp.Expr | None = None) -> exp.Expr:
    if unit not in sql_times.TRUNCATIONS:
        raise ValueError(unit)
    return sql_times.bucket(value, unit)


def _difference(unit: str, start: exp.Expr, end: exp.Expr, week_start: exp.Expr | None = None) -> exp.Expr:
    """Tableau counts the boundaries crossed, where some databases count the whole units that have passed."""
    return sql_times.difference(_truncated(unit, start), _truncated(unit, end), unit)


def _among(value: exp.Expr, *options: exp.Expr) -> exp.Expr:
    return exp.In(this=operand(value), expressions=list(options))


def _iif(test: exp.Expr, yes: exp.Expr, no: exp.Expr, unknown: exp.Expr | None = None) -> exp.Expr:
    return case_of(test, yes, exp.not_(test), no, *filter(None, [unknown]))


def _position(text: exp.Expr, part: exp.Expr, start: exp.Expr | None = None) -> exp.Expr:
    return exp.StrPosition(this=text, substr=part, position=start)


def _ends_with(text: exp.Expr, part: exp.Expr) -> exp.Expr:
    return binary(exp.EQ, exp.Right(this=text, expression=exp.Length(this=part.copy())), part)


def _extract(text: exp.Expr, pattern: exp.Expr, group: exp.Expr | None = None) -> exp.Expr:
    return exp.RegexpExtract(this=text, expression=pattern, group=group or literal(1))


def _whole(value: exp.Expr) -> exp.Expr:
    """A cast to an integer: Tableau cuts toward zero, where most databases round."""
    return exp.cast(exp.func("trunc", exp.cast(value, "double")), "bigint")


def _attribute(value: exp.Expr) -> exp.Expr:
    """ATTR: a group's value, if it has only one."""
    least = exp.Min(this=value)
    return when(binary(exp.EQ, least.copy(), exp.Max(this=value.copy())), least)


def _percentile(value: exp.Expr, fraction: exp.Expr) -> exp.Expr:
    order = exp.Order(expressions=[exp.Ordered(this=value)])
    return exp.WithinGroup(this=exp.PercentileCont(this=fraction), expression=order)


def _sum(value: exp.Expr) -> exp.Expr:
    """Number of Records is the constant 1."""
    return exp.Count(this=exp.Star()) if value == literal(1) else exp.Sum(this=value)


def _extreme(kind: type[exp.Expr]) -> Function:
    return lambda first, second: kind(this=first, expressions=[second], ignore_nulls=True)


def _casting(kind: str) -> Function:
    return lambda value: exp.cast(value, kind)


AGGREGATES: dict[str, Function] = {
    "SUM": _sum,
    "AVG": function_of(exp.Avg),
    "MIN": function_of(exp.Min),
    "MAX": function_of(exp.Max),
    "COUNT": function_of(exp.Count),
    "COUNTD": lambda value: exp.Count(this=exp.Distinct(expressions=[value])),
    "MEDIAN": function_of(exp.Median),
    "PERCENTILE": _percentile,
    "STDEV": function_of(exp.StddevSamp),
    "STDEVP": function_of(exp.StddevPop),
    "VAR": function_of(exp.Variance),
    "VARP": function_of(exp.VariancePop),
    "CORR": function_of(exp.Corr, "expression"),
    "COVAR": function_of(exp.CovarSamp, "expression"),
    "COVARP": function_of(exp.CovarPop, "expression"),
    "ATTR": _attribute,
    "COLLECT": function_of(exp.ArrayAgg),
}
IGNORE_REPEATS = ("MIN", "MAX", "ATTR", "COUNTD")

_PLAIN: dict[str, type[exp.Expr]] = {
    "ABS": exp.Abs,
    "CEILING": exp.Ceil,
    "FLOOR": exp.Floor,
    "SQRT": exp.Sqrt,
    "EXP": exp.Exp,
    "LN": exp.Ln,
    "SIGN": exp.Sign,
    "LEN": exp.Length,
    "LOWER": exp.Lower,
    "UPPER": exp.Upper,
    "TRIM": exp.Trim,
    "PROPER": exp.Initcap,
}
_SAME_NAME = (
    "ACOS",
    "ASIN",
    "ATAN",
    "ATAN2",
    "COS",
    "COT",
    "SIN",
    "TAN",
    "DEGREES",
    "RADIANS",
    "PI",
    "ASCII",
)
_OPERATORS: dict[str, type[exp.Expr]] = {
    "=": exp.EQ,
    "<>": exp.NEQ,
    "<": exp.LT,
    "<=": exp.LTE,
    ">": exp.GT,
    ">=": exp.GTE,
    "+": exp.Add,
    "-": exp.Sub,
    "*": exp.Mul,
    "%": exp.Mod,
    "^": exp.Pow,
    "POWER": exp.Pow,
    "DIV": exp.IntDiv,
}

FUNCTIONS: dict[str, Function] = {
    **{name: function_of(kind) for name, kind in _PLAIN.items()},
    **{name: partial(exp.func, name) for name in _SAME_NAME},
    **{name: chain_of(kind) for name, kind in _OPERATORS.items()},
    **{unit.upper(): partial(_part, unit) for unit in ("year", "quarter", "month", "week", "day")},
    "/": lambda *values: reduce(ratio, values),
    "negative": negated,
    "concatenated": lambda *values: reduce(lambda a, b: exp.DPipe(this=a, expression=operand(b)), values),
    "AND": exp.and_,
    "OR": exp.or_,
    "NOT": lambda test: exp.not_(test),
    "IN": _among,
    "IF": case_of,
    "IIF": _iif,
    "ISNULL": is_null,
    "IFNULL": lambda value, other: exp.Coalesce(this=value, expressions=[other]),
    "ZN": lambda value: exp.Coalesce(this=value, expressions=[literal(0)]),
    "MIN": _extreme(exp.Least),
    "MAX": _extreme(exp.Greatest),
    "ROUND": function_of(exp.Round, "decimals"),
    "SQUARE": lambda value: binary(exp.Pow, value, literal(2)),
    "LOG": lambda value, base=None: exp.Log(this=base or literal(10), expression=value),
    "INT": _whole,
    "FLOAT": _casting("double"),
    "STR": _casting("text"),
    "DATE": _casting("date"),
    "DATETIME": _casting("timestamp"),
    "LTRIM": function_of(exp.Trim, position="LEADING"),
    "RTRIM": function_of(exp.Trim, position="TRAILING"),
    "LEFT": function_of(exp.Left, "expression"),
    "RIGHT": function_of(exp.Right, "expression"),
    "MID": function_of(exp.Substring, "start", "length"),
    "REPLACE": function_of(exp.Replace, "expression", "replacement"),
    "SPLIT": function_of(exp.SplitPart, "delimiter", "part_index"),
    "SPACE": lambda count: exp.Repeat(this=literal(" "), times=count),
    "CHAR": lambda code: exp.Chr(expressions=[code]),
    "FIND": _position,
    "CONTAINS": lambda text, part: binary(exp.GT, _position(text, part), literal(0)),
    "STARTSWITH": lambda text, part: binary(exp.EQ, _position(text, part), literal(1)),
    "ENDSWITH": _ends_with,
    "REGEXP_MATCH": function_of(exp.RegexpLike, "expression"),
    "REGEXP_EXTRACT": _extract,
    "REGEXP_EXTRACT_NTH": _extract,
    "REGEXP_REPLACE": function_of(exp.RegexpReplace, "expression", "replacement"),
    "NOW": lambda: exp.CurrentTimestamp(),
    "TODAY": lambda: exp.CurrentDate(),
    "MAKEDATE": lambda year, month, day: exp.DateFromParts(year=year, month=month, day=day),
    "DATEPART": _by_unit(_part),
    "DATETRUNC": _by_unit(_truncated),
    "DATEDIFF": _by_unit(_difference),
    "DATEADD": _by_unit(lambda unit, amount, value: sql_times.shifted(value, amount, unit)),
}

_STRINGS = "STR LOWER UPPER TRIM LTRIM RTRIM PROPER LEFT RIGHT MID REPLACE SPLIT SPACE CHAR DATENAME USERNAME"
RESULT_TYPES = {
    **dict.fromkeys(
        f"{_STRINGS} FULLNAME REGEXP_EXTRACT REGEXP_EXTRACT_NTH REGEXP_REPLACE".split(), "string"
    ),
    **dict.fromkeys(("DATE", "TODAY", "MAKEDATE"), "date"),
    **dict.fromkeys(("DATETIME", "NOW", "DATETRUNC", "DATEADD", "DATEPARSE"), "datetime"),
}
KEEP_TYPE = ("IFNULL", "MIN", "MAX", "ATTR", "LOOKUP", "WINDOW_MIN", "WINDOW_MAX", "+")

_RANKS: dict[str, Callable[[], exp.Expr]] = {
    "RANK": exp.Rank,
    "RANK_MODIFIED": exp.Rank,
    "RANK_DENSE": exp.DenseRank,
    "RANK_UNIQUE": exp.RowNumber,
    "RANK_PERCENTILE": exp.PercentRank,
}
_BY_POSITION = ("INDEX", "FIRST", "LAST", "SIZE", "LOOKUP", "PREVIOUS_VALUE", "TOTAL")


def is_table_calculation(name: str) -> bool:
    return name in (*_RANKS, *_BY_POSITION) or name.startswith(("WINDOW_", "RUNNING_", "SCRIPT_", "MODEL_"))


def table_calculation(name: str, args: list[exp.Expr], along: list[exp.Expr]) -> exp.Expr:
    """As a window over all of the sheet's marks, in the order of its dimensions."""

    def over(function: exp.Expr, keys: list[exp.Expr], descending: bool = False) -> exp.Expr:
        order = [exp.Ordered(this=key.copy(), desc=descending or None) for key in keys]
        return exp.Window(this=function, order=exp.Order(expressions=order) if order else None)

    family, _, summary = name.partition("_")
    match family, args:
        case "RANK", [value, *direction]:
            return over(_RANKS[name](), [value], not any(each.name.lower() == "asc" for each in direction))
        case "RUNNING" | "WINDOW", [value] if summary in AGGREGATES:
            return over(AGGREGATES[summary](value), along if family == "RUNNING" else [])
        case "TOTAL", [exp.Sum() | exp.Count() as value] if not value.find(exp.Distinct):
            return over(exp.Sum(this=value), [])
        case "LOOKUP", [value, steps] if steps.is_int:
            kind = exp.Lag if steps.to_py() < 0 else exp.Lead
            return over(kind(this=value, offset=literal(abs(steps.to_py()))), along)
        case "INDEX", []:
            return over(exp.RowNumber(), along)
        case "SIZE", []:
            return over(exp.Count(this=exp.Star()), [])
    return over(opaque(name, args), along)


def opaque(name: str, args: list[exp.Expr]) -> exp.Expr:
    """Keeps a call's inputs, and claims nothing of what it does."""
    plain = "".join(each for each in name.lower() if each.isascii() and (each.isalnum() or each == "_"))
    return exp.Anonymous(this=f"tableau_{plain or 'formula'}", expressions=args)
