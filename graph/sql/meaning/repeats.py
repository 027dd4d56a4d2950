"""Whether a result stays the same when rows of the tables that it reads are repeated."""

from sqlglot import exp

from graph.core.sql_types import Repeats
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.rowsets import Renamed, Rowset, SetOperation, StoredTable
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Opaque, Value

_BLIND_TO_REPEATS = (
    exp.Min,
    exp.Max,
    exp.AnyValue,
    exp.LogicalAnd,
    exp.LogicalOr,
    exp.ApproxDistinct,
    exp.ArgMax,
    exp.ArgMin,
)


def counts_repeats(call: exp.Expr) -> bool:
    if not isinstance(call, exp.AggFunc):
        return False
    if call.args.get("count") or (isinstance(call, (exp.Min, exp.Max)) and _lists_the_top(call)):
        return True
    return not isinstance(call, _BLIND_TO_REPEATS) and not isinstance(call.this, exp.Distinct)


def _lists_the_top(call: exp.Expr) -> bool:
    return any(each.is_int for each in call.expressions)


def repeats_in(value: Value, rowset: Rowset) -> Repeats:
    if not (_keeps_its_choice(rowset) and _is_steady(value)):
        return Repeats.COUNTED
    return Repeats.IGNORED if _collapses(rowset) else Repeats.PASSED


@remembered
def _collapses(rowset: Rowset) -> bool:
    """Of a rowset that keeps its choice, as its inputs then do."""
    if isinstance(rowset, Select):
        by_whole_rows = rowset.distinct and not rowset.is_open and all(map(_is_steady, rowset.values))
        if rowset.group is not None or by_whole_rows:
            return True
    return bool(rowset.inputs) and all(map(_collapses, rowset.inputs))


@remembered
def _keeps_its_choice(rowset: Rowset) -> bool:
    """Repeats make no row appear or go."""
    if rowset.cuts or not all(map(_keeps_its_choice, rowset.inputs)):
        return False
    if isinstance(rowset, Select):
        conditions = rowset.conditions + [each for link in rowset.links for each in link.conditions]
        deciding = [*(each.value for each in conditions), *(rowset.group or ())]
        return rowset.regular and not rowset.others and all(map(_is_steady, deciding))
    if isinstance(rowset, SetOperation):
        return isinstance(rowset.tree, exp.Union) and not rowset.distinct
    return (
        bool(rowset.only_load) if isinstance(rowset, Contents) else isinstance(rowset, (StoredTable, Renamed))
    )


@remembered
def _is_steady(value: Value) -> bool:
    if isinstance(value, Opaque) or value.rowsets:
        return False
    if isinstance(value, Computed) and (value.windowed or value.volatile or _counts_rows(value)):
        return False
    return all(map(_is_steady, value.inputs))


def _counts_rows(value: Computed) -> bool:
    """In a grouped query, a function that sqlglot does not know may be an aggregate."""
    grouped = value.select.group is not None and value not in value.select.group
    return any(counts_repeats(part) or (grouped and isinstance(part, exp.Anonymous)) for part in value.parts)
