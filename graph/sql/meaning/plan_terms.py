"""What a plan records of one expression or condition."""

from sqlglot import exp

from graph.core.query_plans import Constant, TermKind
from graph.core.sql_types import ANY, ROWS, Role
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import Family, parse_type, type_of
from graph.sql.meaning.equalities import Pair, both_ways, equalities, first_only
from graph.sql.meaning.joins import Condition
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.repeats import counts_repeats
from graph.sql.meaning.selects import Select
from graph.sql.meaning.surrogates import encoded_in
from graph.sql.meaning.values import Computed, Opaque, Stored, Value

_MOST_CONSTANTS = 50
_OF_THE_WHOLE_ROW = frozenset({ANY, "rownum", "rowid", "level"})
_OF_ONE_WIDTH = (Family.DATE, Family.BOOLEAN)
_ROUNDED_AS_TEXT = (Family.FLOAT, Family.TIMESTAMP, Family.INSTANT)


def kind_of(value: Computed) -> TermKind:
    if value.volatile:
        return TermKind.UNKNOWN
    counts = value.aggregates and any(map(counts_repeats, value.parts))
    for part in value.parts:
        if _hides_a_column(part):
            return TermKind.UNKNOWN
        counts = counts or (type(part) is exp.Anonymous and _may_aggregate(value))
    if value.windowed:
        is_alone = is_row_number(value) and sum(type(part) is exp.Window for part in value.parts) == 1
        return TermKind.ROW_NUMBER if is_alone and not counts else TermKind.WINDOW
    if counts or value.aggregates:
        return TermKind.COUNTING if counts else TermKind.AGGREGATE
    return TermKind.DERIVED if value.rowsets or value.multiplies else TermKind.SCALAR


def _hides_a_column(part: exp.Expr) -> bool:
    """`#2`, `$2` or `identifier('name')`."""
    is_numbered = type(part) is exp.Parameter and part.name.isdecimal()
    return is_numbered or type(part) in (exp.PositionalColumn, exp.DynamicIdentifier)


def _may_aggregate(value: Computed) -> bool:
    """A function that sqlglot does not know may be an aggregate, wherever one would be allowed."""
    select = value.select
    if value.aggregates or any(value is each.value for each in select.having):
        return True
    if select.group is None:
        return value in select.own_values and len(select.own_values) == len(select.values)
    clause = select.tree.args.get("group")
    is_key = value in select.group and not (clause and clause.args.get("all"))
    return not is_key and all(value is not each.value for each in select.where)


def is_row_number(value: Computed) -> bool:
    return type(value.tree) is exp.Window and type(value.tree.this) is exp.RowNumber


def surely_encoded(value: Computed) -> list[Value]:
    """The parts of a surrogate key, where no two sets of them give the same text.

    Two free texts can ('a-b', 'c' and 'a', 'b-c'), and so can a null that is written as ''.
    """
    found = encoded_in(value)
    if not found:
        return []
    parts = [each for each in found if type(each) is not Computed or found.isdisjoint(each.inputs)]
    free = [family for each in parts if (family := _family(each, value.select)) not in _OF_ONE_WIDTH]
    marks = (mark for each in value.parts if type(each) is exp.Coalesce for mark in each.expressions)
    if len(free) > 1 or set(free) & set(_ROUNDED_AS_TEXT) or any("_null_" not in each.name for each in marks):
        return []
    return [each for each in value.inputs if each in found]


def _family(value: Value, select: Select) -> Family:
    return parse_type(type_of(value), select.binder.dialect).family


def is_explained(value: Opaque) -> bool:
    """Whether the values that it may have been made from cover all that its lineage holds."""
    if any(each.role is Role.UNKNOWN for each in value.flow) or value.name == "nextval":
        return False
    read = {(each.table, each.column) for each in value.flow if each.table}
    if not value.inputs:
        return not read and value.name not in _OF_THE_WHOLE_ROW
    return {each for each in read if each[1] != ROWS} <= _columns_behind(value)


@remembered
def _columns_behind(value: Value) -> frozenset[tuple[str, str]]:
    if isinstance(value, Stored):
        return frozenset({(value.table.name, value.name)})
    return frozenset().union(*map(_columns_behind, value.inputs))


def constants_in(nodes: list[exp.Expr]) -> tuple[Constant, ...] | None:
    """None unless each is a null, a boolean, a whole number or a text."""
    found: list[Constant] = []
    for node in map(trees.bare, nodes):
        if type(node) is exp.Cast:
            to, node = node.args["to"], trees.bare(node.this)
            keeps_text = node.is_string and not to.expressions and to.is_type("text", "varchar")
            if not (keeps_text or type(node) is exp.Null):
                return None
        if type(node) is exp.Null:
            found.append(None)
        elif type(node) is exp.Boolean:
            found.append(bool(node.this))
        elif type(node) is not exp.Literal:
            return None
        elif node.is_string and node.name.isascii() and not trees.is_placeholder(node):
            found.append(node.name)
        elif not node.is_string and node.name.isdecimal() and len(node.name) < 7:
            found.append(int(node.name))  # Any float holds it exactly.
        else:
            return None
    return tuple(found) if len(found) <= _MOST_CONSTANTS else None


def constant_filter(tree: exp.Expr, select: Select) -> tuple[Value, tuple[Constant, ...], bool] | None:
    """A condition as a column, constants, and whether the column must be none of them rather than one."""
    if first := first_only(tree, select):
        return first, (1,), False
    test, negated = trees.negation(tree)
    subject = test
    values: tuple[Constant, ...] | None = None
    if type(test) is exp.Column:
        values, negated = (False,), not negated
    elif (null_test := trees.null_test(tree)) and not null_test[1]:
        subject, values, negated = null_test[0], (), True
    elif type(test) is exp.In and test.expressions:
        subject, values = trees.bare(test.this), constants_in(test.expressions)
    elif type(test) in (exp.EQ, exp.NEQ):
        subject, other = sorted(map(trees.bare, (test.this, test.expression)), key=_is_no_column)
        values, negated = constants_in([other]), negated != (type(test) is exp.NEQ)
    elif type(test) is exp.Or and not negated:
        found = [constant_filter(each, select) for each in trees.terms(test, exp.Or)]
        listed = [each for each in found if each and not each[2]]
        if len(listed) == len(found) and len({each[0] for each in listed}) == 1:
            return listed[0][0], tuple(value for each in listed for value in each[1]), False
    if values is None or _is_no_column(subject):
        return None
    return select.value(subject), values, negated


def _is_no_column(node: exp.Expr) -> bool:
    return type(node) is not exp.Column


def settling(conditions: list[Condition], shared: list[Pair], select: Select) -> list[Pair]:
    """Pairs of which the first, once known, leaves the second one value in the rows that pass.

    A number does not settle a text, since '1' and '01' both equal 1. Nor does a text under COLLATE.
    """
    return [
        (one, other)
        for one, other in both_ways([*shared, *equalities(conditions, select)])
        if _family(other, select) is not Family.TEXT or _family(one, select) in (Family.TEXT, Family.UNKNOWN)
        if not _is_collated(one)
    ]


@remembered
def _is_collated(value: Value) -> bool:
    is_own = isinstance(value, Computed) and any(type(part) is exp.Collate for part in value.parts)
    return is_own or any(map(_is_collated, value.inputs))
