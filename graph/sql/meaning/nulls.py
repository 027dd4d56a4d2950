"""Whether a value can be null, and how sure that is."""

from enum import IntEnum

from sqlglot import exp

from graph.sql.meaning import trees
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.joins import FromItem, JoinKind
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.rowsets import Renamed, Rowset
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Declared, Joined, Outer, Stacked, Stored, Subtotalled, Value


class Nulls(IntEnum):
    NEVER = 0
    UNKNOWN = 1
    ALLOWED = 2
    """Other columns of its table are NOT NULL, and this one is not."""
    MADE = 3
    """The SQL itself makes some: an outer join, a CASE with no ELSE, NULLIF."""


_STRICT_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv, *trees.COMPARISONS)
_STRICT_CALLS = (
    exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Lower, exp.Upper, exp.Length, exp.Date,
    exp.DateTrunc, exp.TimestampTrunc, exp.Year, exp.Month, exp.Day, exp.Not, exp.MD5,
)  # fmt: skip
_NEVER_NULL = (
    exp.Literal, exp.Boolean, exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Exists, exp.Is,
    exp.CurrentDate, exp.CurrentTimestamp, exp.NullSafeEQ, exp.NullSafeNEQ, exp.ApproxDistinct, exp.Interval,
)  # fmt: skip
_MAKES_NULLS = (exp.Null, exp.Nullif, exp.TryCast, exp.SafeDivide)
_FOLDS = (exp.Sum, exp.Min, exp.Max, exp.Avg)


def is_never_null(value: Value, rowset: Rowset) -> bool:
    return nulls_in(value, rowset) is Nulls.NEVER


def nulls_in(value: Value, rowset: Rowset) -> Nulls:
    """Whether a value can be null in the rows that come out of the rowset."""
    return Nulls.NEVER if value in proven(rowset) else _nulls(value)


def nulls_before(value: Value, select: Select) -> Nulls:
    """Whether a value can be null in the rows that go into the query's WHERE."""
    if len(select.readings) == 1 and value in proven(select.readings[0].rowset):
        return Nulls.NEVER
    if isinstance(value, Joined) and value.reading.select is select and value.reading.padded_by:
        return Nulls.MADE
    return _nulls(value)


def rejected_by(test: exp.Expr, select: Select) -> set[Value]:
    """The values that cannot be null in a row that passes the test."""
    test = trees.bare(test)
    if isinstance(test, (exp.And, exp.Or)):
        each = [rejected_by(term, select) for term in trees.terms(test, type(test))]
        return set.union(*each) if isinstance(test, exp.And) else set.intersection(*each)
    if null_test := trees.null_test(test):
        return set() if null_test[1] else _passed_through(null_test[0], select)
    test, negated = trees.negation(test)
    if isinstance(test, (exp.In, exp.Between)):
        # Anything is NOT IN an empty subquery.
        return (
            set()
            if negated and not test.expressions and type(test) is exp.In
            else _passed_through(test.this, select)
        )
    if isinstance(test, (exp.Like, exp.ILike, exp.RegexpLike)) or (type(test) is exp.Is and not negated):
        return _passed_through(test.this, select)
    return _passed_through(test, select) if isinstance(test, (exp.Column, *trees.COMPARISONS)) else set()


@remembered
def is_padded(reading: FromItem) -> bool:
    """Whether rows in which an outer join found nothing of it reach the result."""
    sure = proven(reading.select)
    return bool(reading.padded_by) and not any(
        type(each) is Joined and each.reading is reading for each in sure
    )


def _passed_through(node: exp.Expr, select: Select) -> set[Value]:
    """The values that make the expression null if they are."""
    node = trees.bare(node)
    if isinstance(node, exp.Column):
        return {select.value(node)}
    if isinstance(node, _STRICT_OPERATORS):
        if isinstance(node.expression, (exp.All, exp.Any)):
            return set()
        return _passed_through(node.this, select) | _passed_through(node.expression, select)
    if isinstance(node, (exp.Cast, exp.TsOrDsToDate, exp.Trim, *_STRICT_CALLS)) and node.this:
        return _passed_through(node.this, select)
    return set()


@remembered
def proven(rowset: Rowset) -> frozenset[Value]:
    """The values that its filters and joins keep from being null."""
    if isinstance(rowset, Renamed):
        return proven(rowset.inputs[0])
    if isinstance(rowset, Contents) and rowset.only_load:
        return proven(rowset.only_load.rowset)
    if not isinstance(rowset, Select) or not isinstance(rowset.tree, exp.Select):
        return frozenset()
    found = set(proven(rowset.inputs[0]) if len(rowset.readings) == 1 else ())
    for link in rowset.links:
        if link.kind in (JoinKind.RIGHT, JoinKind.FULL):
            found.clear()
        elif (
            link.kind is JoinKind.INNER
            and link.left[0] is rowset.readings[0]
            and isinstance(link.tree, exp.Join)
        ):
            found.update(value for pair in link.shared for value in pair)
            found.update(*(rejected_by(each.tree, rowset) for each in link.conditions))
    return frozenset(found.union(*(rejected_by(each.tree, rowset) for each in rowset.conditions)))


@remembered
def _nulls(value: Value) -> Nulls:
    if isinstance(value, Stored):
        if value.column.not_null:
            return Nulls.NEVER
        return Nulls.ALLOWED if _has_constraints(value.table) else Nulls.UNKNOWN
    if isinstance(value, Joined):
        return Nulls.MADE if is_padded(value.reading) else nulls_in(value.inner, value.reading.rowset)
    if isinstance(value, Computed):
        return nulls_at(value.tree, value.select)
    if isinstance(value, Stacked):
        worst = max(nulls_in(each, rowset) for rowset, each in value.branches)
        return worst if value.complete else max(min(worst, Nulls.ALLOWED), Nulls.UNKNOWN)
    if isinstance(value, Declared):
        return Nulls.NEVER if value.column.not_null else _nulls(value.inner)
    if isinstance(value, Outer):
        return nulls_before(value.inner, value.select)
    return Nulls.MADE if isinstance(value, Subtotalled) else Nulls.UNKNOWN


@remembered
def _has_constraints(table: Rowset) -> bool:
    return any(isinstance(each, Stored) and each.column.not_null for each in table.values)


def nulls_at(node: exp.Expr, select: Select) -> Nulls:
    """Whether an expression in the query's select list can be null."""
    node = trees.bare(node)
    if isinstance(node, exp.Column):
        return nulls_in(select.value(node), select)
    if isinstance(node, _MAKES_NULLS):
        return Nulls.MADE
    if isinstance(node, _NEVER_NULL) or isinstance(trees.called(node), _NEVER_NULL):
        return Nulls.NEVER
    if isinstance(node, exp.Coalesce):
        return min(nulls_at(each, select) for each in (node.this, *node.expressions))
    if isinstance(node, (exp.Div, exp.Mod, exp.IntDiv)) and not trees.number(node.expression):
        return max(Nulls.UNKNOWN, nulls_at(node.this, select), nulls_at(node.expression, select))
    if isinstance(node, (*_STRICT_OPERATORS, exp.DPipe)):
        return max(nulls_at(node.this, select), nulls_at(node.expression, select))
    if isinstance(node, (exp.Cast, *_STRICT_CALLS)) and node.this:
        return nulls_at(node.this, select)
    if isinstance(node, _FOLDS):
        # With no GROUP BY, or with totals, there is a row even when there was nothing to fold.
        least = Nulls.NEVER if select.group and not select.subtotals else Nulls.UNKNOWN
        return max(least, nulls_at(node.this, select))
    if choice := trees.choices(node):
        return _choice(node, *choice, select) if trees.has_else(node) else Nulls.MADE
    if isinstance(node, exp.Query) and isinstance(rowset := select.subquery(node), Select):
        always_a_row = rowset.group == [] and not rowset.having and not rowset.cuts and rowset.values
        return nulls_in(rowset.values[0], rowset) if always_a_row else Nulls.UNKNOWN
    return Nulls.UNKNOWN


def _choice(node: exp.Expr, tests: list[exp.Expr], results: list[exp.Expr], select: Select) -> Nulls:
    """A result can be safe for its own test, or for an earlier `IS NULL` that caught the nulls."""
    if type(node) is exp.DecodeCase or (type(node) is exp.Case and node.this):
        return max(nulls_at(each, select) for each in results)
    worst = Nulls.NEVER
    caught: set[Value] = set()
    for index, result in enumerate(results):
        test = tests[index] if index < len(tests) else None
        result = trees.bare(result)
        value = select.value(result) if isinstance(result, exp.Column) else None
        if not value or not (value in caught or (test and value in rejected_by(test, select))):
            worst = max(worst, nulls_at(result, select))
        if test and (found := trees.null_test(test)) and found[1]:
            caught.add(select.value(found[0]))
    return worst
