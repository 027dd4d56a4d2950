"""Values that mislead when they are added up or averaged again."""

import re

from sqlglot import exp

from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import Family, parse_type, type_of
from graph.sql.meaning.equalities import is_constant
from graph.sql.meaning.grain import input_keys
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Carried, Computed, Stacked, Stored, Value, origin

AVERAGE, DISTINCT_COUNT, RATIO, PERCENTILE = "an average", "a distinct count", "a ratio", "a percentile"

_PERCENTILES = (exp.Median, exp.PercentileCont, exp.PercentileDisc, exp.Quantile, exp.ApproxQuantile)
_NAMED_AS_RATIO = re.compile(r"(^|_)(rate|ratio|pct|percent|percentage|share|ctr)(_|$)")


@remembered
def nonadditive(value: Value) -> str:
    if isinstance(value, Stored):
        return value.column.nonadditive
    if isinstance(value, Computed):
        return nonadditive_at(value.tree, value.select, value.name)
    if isinstance(value, (Carried, Stacked)):
        return next(filter(None, map(nonadditive, value.inputs)), "")
    return ""


def nonadditive_at(node: exp.Expr, select: Select, name: str = "") -> str:
    node = trees.called(trees.uncast(node))
    if isinstance(node, exp.Column):
        return nonadditive(select.value(node))
    if isinstance(node, exp.Avg):
        return "" if _is_pivot(node, select) else AVERAGE
    if isinstance(node, _PERCENTILES):
        return PERCENTILE
    if isinstance(node, exp.ApproxDistinct) or trees.call_name(node).startswith("uniq"):
        return DISTINCT_COUNT
    if isinstance(node, exp.Count) and isinstance(node.this, exp.Distinct):
        # Each row is then counted once, and so is in one group only.
        counted = set(map(select.value, node.this.expressions))
        return "" if any(key and counted.issuperset(key) for key in input_keys(select)) else DISTINCT_COUNT
    if isinstance(node, (exp.Div, exp.SafeDivide)) and not is_constant(select.value(node.expression)):
        return RATIO if _is_ratio(node, select, name) else ""
    return next(filter(None, (nonadditive_at(each, select, name) for each in _kept(node, select))), "")


def _is_pivot(average: exp.Expr, select: Select) -> bool:
    """AVG(CASE ...) for each moment only turns readings into columns: a group holds one, or its copies."""
    moments = (
        parse_type(type_of(each), select.binder.dialect)
        for each in select.group or ()
        if isinstance(origin(each), Stored)
    )
    return type(average.this) is exp.Case and any(
        each.family in (Family.TIMESTAMP, Family.INSTANT) for each in moments
    )


def _is_ratio(node: exp.Expr, select: Select, name: str) -> bool:
    """An amount over an exchange rate adds up well, so a quotient of single rows needs a telling name."""
    sides = (select.value(node.this), select.value(node.expression))
    return all(map(_is_total, sides)) or bool(_NAMED_AS_RATIO.search(name))


@remembered
def _is_total(value: Value) -> bool:
    if isinstance(value, Computed) and any(
        isinstance(each, (exp.Sum, exp.Count, exp.CountIf)) for each in value.parts
    ):
        return True
    return any(map(_is_total, value.inputs))


def _kept(node: exp.Expr, select: Select) -> list[exp.Expr]:
    """The arguments whose nature the result keeps. Multiplying by a weight undoes it."""
    if isinstance(node, exp.Mul):
        sides = (node.this, node.expression)
        return [one for one, other in (sides, sides[::-1]) if trees.number(trees.uncast(other)) is not None]
    if isinstance(node, exp.Coalesce):
        return [node.this, *node.expressions]
    if isinstance(
        node, (exp.Round, exp.Nullif, exp.Abs, exp.Div, exp.SafeDivide, exp.Min, exp.Max, exp.AnyValue)
    ):
        return [node.this]
    choice = trees.choices(node)
    return choice[1] if choice else []
