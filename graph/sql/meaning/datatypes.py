"""The type of a value, as far as it is sure."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from graph.sql.bind.datatypes import type_name
from graph.sql.dialects import traits
from graph.sql.meaning import trees
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Carried, Computed, Declared, Opaque, Stacked, Stored, Value


class Family(Enum):
    UNKNOWN = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    TEXT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    INSTANT = auto()
    """A timestamp with a time zone."""
    OTHER = auto()


FRACTIONAL = (Family.DECIMAL, Family.FLOAT)
NUMERIC = (Family.INTEGER, *FRACTIONAL)
TEMPORAL = (Family.DATE, Family.TIMESTAMP, Family.INSTANT)


class Type(NamedTuple):
    family: Family = Family.UNKNOWN
    size: int | None = None
    """A decimal's digits after the point, a text's length, or an integer's or a float's bytes."""


_BYTES = {"TINYINT": 1, "SMALLINT": 2, "MEDIUMINT": 3, "INT": 4, "SERIAL": 4, "SMALLSERIAL": 2}
_RESULTS: tuple[tuple[tuple[type, ...], str], ...] = (
    (
        (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile),
        "bigint",
    ),
    ((exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff, exp.Length, exp.IntDiv), "bigint"),
    ((exp.Year, exp.Month, exp.Day), "bigint"),
    ((exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.LogicalAnd, exp.LogicalOr), "boolean"),
    ((exp.Date, exp.TsOrDsToDate, exp.CurrentDate, exp.StrToDate, exp.DateFromParts, exp.LastDay), "date"),
    ((exp.Lower, exp.Upper, exp.Trim, exp.TimeToStr, exp.ToChar, exp.GroupConcat), "text"),
    ((exp.Ln, exp.Log, exp.Exp, exp.Sqrt, exp.Pow, exp.Stddev, exp.Variance, exp.ToDouble), "double"),
    ((exp.Interval,), "interval"),
)
_AS_ARGUMENT = (
    exp.Min, exp.Max, exp.AnyValue, exp.Abs, exp.Neg, exp.Nullif, exp.Lag, exp.Lead, exp.FirstValue,
    exp.LastValue, exp.ArgMax, exp.ArgMin, exp.First, exp.Last, exp.Window, exp.Filter, exp.IgnoreNulls,
)  # fmt: skip
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Mod, exp.Div, exp.SafeDivide)


@lru_cache(maxsize=2048)
def parse_type(name: str, dialect: str) -> Type:
    try:
        return described(exp.DataType.build(name, dialect=dialect), dialect) if name else Type()
    except (SqlglotError, ValueError):
        return Type()


def described(kind: exp.DataType, dialect: str) -> Type:
    sizes = [int(each.name) for each in kind.expressions if each.name.isdecimal()]
    name = getattr(kind.this, "name", "")
    if kind.this in exp.DataType.INTEGER_TYPES - {exp.DType.BIT} or name.endswith("SERIAL"):
        return Type(
            Family.INTEGER, 8 if traits(dialect).all_integers_64_bit else _BYTES.get(name.lstrip("U"), 8)
        )
    if kind.this in exp.DataType.FLOAT_TYPES:
        return Type(Family.FLOAT, 4 if name == "FLOAT" and traits(dialect).float_is_32_bit else 8)
    if kind.this in exp.DataType.REAL_TYPES:
        whole = name == "DECIMAL" and (bool(sizes) or traits(dialect).decimal_defaults_to_scale_0)
        return Type(Family.DECIMAL, sizes[1] if len(sizes) > 1 else 0 if whole else None)
    if kind.this in exp.DataType.TEXT_TYPES:
        return Type(Family.TEXT, sizes[0] if sizes else None)
    if name in ("TIMESTAMPTZ", "TIMESTAMPLTZ"):
        return Type(Family.INSTANT)
    if name.startswith(("TIMESTAMP", "DATETIME", "SMALLDATETIME")):
        return Type(Family.TIMESTAMP)
    families = {"DATE": Family.DATE, "DATE32": Family.DATE, "BOOLEAN": Family.BOOLEAN, "BIT": Family.BOOLEAN}
    return Type(Family.UNKNOWN if name in ("UNKNOWN", "USERDEFINED") else families.get(name, Family.OTHER))


def type_at(node: exp.Expr, select: Select) -> Type:
    return parse_type(_name_at(node, select), select.binder.dialect)


@remembered
def type_of(value: Value) -> str:
    """Its type's name, or that of the family's widest member. Empty where it is not known."""
    if isinstance(value, Stored) or (isinstance(value, Declared) and value.column.type):
        return value.column.type
    if isinstance(value, Carried):
        return type_of(value.inner)
    if isinstance(value, Computed):
        return _name_at(value.tree, value.select)
    if isinstance(value, Stacked):
        given = [
            each for each in value.inputs if not (isinstance(each, Computed) and type(each.tree) is exp.Null)
        ]
        return _common(map(type_of, given), "")
    return value.type if isinstance(value, Opaque) else ""


def _name_at(node: exp.Expr, select: Select) -> str:
    node, dialect = trees.bare(node), select.binder.dialect
    if isinstance(node, exp.Column):
        return type_of(select.value(node))
    if isinstance(node, exp.Literal):
        return "text" if node.is_string else "int" if node.name.isdecimal() else "decimal(38, 9)"
    if cast := trees.cast_parts(node):
        return type_name(cast[1], dialect)
    if isinstance(node, _AS_ARGUMENT):
        return _name_at(node.this, select)
    if isinstance(node, _ARITHMETIC):
        return _arithmetic(node, _name_at(node.this, select), _name_at(node.expression, select), dialect)
    if isinstance(node, (exp.Sum, exp.Avg, exp.Round)):
        return _total(node, _name_at(node.this, select), dialect)
    if isinstance(node, (exp.Coalesce, exp.Greatest, exp.Least)):
        options = [node.this, *node.expressions]
    elif choice := trees.choices(node):
        options = choice[1]
    elif isinstance(node, exp.Query):
        rowset = select.subquery(node)
        return type_of(rowset.values[0]) if rowset and len(rowset.values) == 1 else ""
    else:
        return next((name for kinds, name in _RESULTS if isinstance(node, kinds)), "")
    return _common((_name_at(each, select) for each in options if type(each) is not exp.Null), dialect)


def _common(names: Iterable[str], dialect: str) -> str:
    different = list(dict.fromkeys(names))
    if len(different) < 2:
        return different[0] if different else ""
    types = [parse_type(name, dialect) for name in different]
    families = {each.family for each in types}
    if families == {Family.TEXT}:
        return "text"
    if not families.issubset(NUMERIC):
        return ""
    widest = max(
        zip(types, different, strict=True), key=lambda pair: (pair[0].family.value, pair[0].size or 99)
    )
    return widest[1]


def _arithmetic(node: exp.Expr, left: str, right: str, dialect: str) -> str:
    one, other = parse_type(left, dialect).family, parse_type(right, dialect).family
    if one in (Family.TIMESTAMP, Family.INSTANT) and right == "interval":
        return left
    if one not in NUMERIC or other not in NUMERIC:
        return ""
    if isinstance(node, (exp.Div, exp.SafeDivide)) and not (
        node.args.get("typed") and one is other is Family.INTEGER
    ):
        return (
            "double"
            if Family.FLOAT in (one, other) or traits(dialect).division_gives_double
            else "decimal(38, 9)"
        )
    if isinstance(node, exp.Mul) and one is other is Family.DECIMAL:
        return "decimal(38, 9)"
    return _common((left, right), dialect)


def _total(node: exp.Expr, name: str, dialect: str) -> str:
    kind = parse_type(name, dialect)
    if kind.family not in NUMERIC:
        return ""
    if isinstance(node, exp.Round):
        digits = trees.number(node.args.get("decimals")) or 0
        return f"decimal(38, {max(int(digits), 0)})" if kind.family is Family.DECIMAL else name
    if kind.family is Family.FLOAT:
        return "double"
    if isinstance(node, exp.Avg):
        is_whole = kind.family is Family.INTEGER and traits(dialect).integer_average
        return name if is_whole else "double" if traits(dialect).division_gives_double else "decimal(38, 9)"
    if kind.family is Family.DECIMAL:
        return name if kind.size is None else f"decimal(38, {kind.size})"
    # PostgreSQL alone adds bigints up as numeric, so that their quotient keeps its fraction.
    return "numeric" if traits(dialect).bigint_sum_is_numeric and kind.size == 8 else "bigint"
