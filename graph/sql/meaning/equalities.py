"""What a query's conditions pin down."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import Family, described, type_at
from graph.sql.meaning.joins import Condition, FromItem
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import nulls_before
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Outer, Stored, Value, origin

Pair = tuple[Value, Value]


def equalities(conditions: Iterable[Condition], select: Select) -> list[Pair]:
    """The pairs of values that are equal in every row that passes."""
    return [pair for condition in conditions for pair in _equal_in(condition.tree, select)]


def null_safe_equalities(conditions: Iterable[Condition], select: Select) -> list[Pair]:
    """The pairs that are equal or both null, as a dataframe's join compares them."""
    tests = (condition.tree for condition in conditions if type(condition.tree) is exp.NullSafeEQ)
    sides = ((trees.bare(test.this), trees.bare(test.expression)) for test in tests)
    return [(select.value(a), select.value(b)) for a, b in sides if type(a) is type(b) is exp.Column]


def fixed_by(conditions: list[Condition], select: Select) -> set[Value]:
    """The values that are the same in every row that passes."""
    fixed = set()
    for one, other in both_ways(equalities(conditions, select)):
        if is_constant(other):
            fixed.update(with_uncast(one))
    for condition in conditions:
        test, _ = trees.negation(condition.tree)
        if isinstance(test, exp.Column) and type_at(test, select).family is not Family.INTEGER:
            fixed.add(select.value(test))
        elif type(test) is exp.Is and test is condition.tree and type(test.expression) is exp.Boolean:
            fixed.update([] if test.args.get("negate") else [select.value(test.this)])
        elif first := first_only(condition.tree, select):
            fixed.add(first)
    return fixed


def first_only(test: exp.Expr, select: Select) -> Value | None:
    """The row number or rank that a test such as `n = 1` or `n < 2` keeps the first of."""
    kind: type = type(test)
    if kind is exp.In and len(test.expressions) == 1:
        kind, subject, bound = exp.EQ, test.this, test.expressions[0]
    elif kind in trees.COMPARISONS:
        subject, bound = test.this, test.expression
    else:
        return None
    if trees.number(subject) is not None:
        kind, subject, bound = trees.MIRRORED.get(kind, kind), bound, subject
    if (kind, trees.number(bound)) not in ((exp.EQ, 1), (exp.LTE, 1), (exp.LT, 2)):
        return None
    value = select.value(subject)
    return value if numbering(value) else None


def numbering(value: Value) -> Computed | None:
    """The ROW_NUMBER, RANK or DENSE_RANK that the value is."""
    made = origin(value)
    if isinstance(made, Computed) and type(made.tree) is exp.Window:
        return made if isinstance(made.tree.this, (exp.RowNumber, exp.Rank, exp.DenseRank)) else None
    return None


def both_ways(pairs: Iterable[Pair]) -> Iterator[Pair]:
    for one, other in pairs:
        yield one, other
        yield other, one


@remembered
def is_constant(value: Value) -> bool:
    """The same for all rows, each time its query runs."""
    return isinstance(value, Outer) or (is_determined(value) and all(map(is_constant, value.inputs)))


def is_determined(value: Value) -> bool:
    """Whether it is computed from its inputs in the same row, and from nothing else."""
    return isinstance(value, Computed) and not (
        value.volatile or value.aggregates or value.windowed or value.multiplies
    )


def readings_of(value: Value, select: Select) -> set[FromItem]:
    """The sides of the query's joins that a value may depend on."""
    if isinstance(value, Joined) and value.reading.select is select:
        return {value.reading}
    if isinstance(value, Outer):
        return set()
    if isinstance(value, Computed) and value.select is select:
        return _readings_in(value)
    if len(select.readings) > 1 and value.inputs:
        return set().union(*(readings_of(each, select) for each in value.inputs))
    return set(select.readings)


@remembered
def _readings_in(value: Computed) -> set[FromItem]:
    if not is_determined(value):
        return set(value.select.readings)
    return set().union(*(readings_of(each, value.select) for each in value.inputs))


def with_uncast(value: Value) -> list[Value]:
    """The value, and any that it is a cast of with no two made equal."""
    if not isinstance(value, Computed) or not isinstance(value.tree, exp.Cast):
        return [value]
    select, cast = value.select, trees.cast_parts(value.tree)
    if cast is None:
        return [value]
    before, after = type_at(cast[0], select), described(cast[1], select.binder.dialect)
    to_text = after.family is Family.TEXT and (after.size or 255) >= 255 and before.family is not Family.FLOAT
    widened = before.family is Family.INTEGER and after.family in (Family.INTEGER, Family.DECIMAL)
    is_same = before == after and before.family in (Family.TEXT, Family.DATE, Family.BOOLEAN)
    keeps_apart = to_text or (type(value.tree) is exp.Cast and (widened or is_same))
    return [value, *with_uncast(select.value(cast[0]))] if keeps_apart else [value]


def _equal_in(test: exp.Expr, select: Select) -> list[Pair]:
    # A placeholder in a list may stand for several values.
    if type(test) is exp.In and len(test.expressions) == 1 and not trees.is_placeholder(test.expressions[0]):
        return [(select.value(test.this), select.value(test.expressions[0]))]
    if type(test) not in (exp.EQ, exp.NullSafeEQ):
        return []
    left, right = trees.bare(test.this), trees.bare(test.expression)
    sides = [(left, right)]
    if type(left) is type(right) is exp.Tuple:
        sides = list(zip(left.expressions, right.expressions, strict=False))
    pairs = [(select.value(one), select.value(other)) for one, other in sides]
    if type(test) is exp.EQ:
        return pairs
    # A UNIQUE column may hold many nulls, and these all match each other.
    return [
        pair
        for pair in pairs
        if not all(nulls_before(each, select) for each in pair)
        or not all(isinstance(origin(each), Stored) for each in pair)
    ]
