from collections.abc import Iterator

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.hazards.guards import enclosing_tests, filters_on
from graph.sql.hazards.rule import EMPTY, STALE, TOO_HIGH, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.equalities import is_constant
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import Nulls, nulls_at
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Value, origin

_KEEP_ZERO = (exp.Abs, exp.Neg, exp.Sqrt, exp.Pow, exp.ToDouble)


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(exp.Div, exp.IntDiv):
        select, divisor = value.select, trees.uncast(node.expression)
        if _is_safe(divisor, select, list(enclosing_tests(node, value))) or node.find_ancestor(exp.Try):
            continue
        gives_null = bool(node.args.get("safe"))
        if gives_null:
            result = "gives null, with no error,"
        elif select.binder.is_python:
            result = "can give infinity or null, with no error,"
        else:
            result = (
                "gives infinity, with no error,"
                if traits(reach.dialect).division_by_zero_is_infinity
                else "stops the whole query"
            )
        sql = quoted(divisor, reach.dialect)
        subject, effect = f"The division by {sql}", f"{result} when the divisor is zero."
        # What raises is seen at once in the run's own error.
        is_ordinary = gives_null or (
            not traits(reach.dialect).division_by_zero_is_infinity and not _is_total(select.value(divisor))
        )
        table, key = stored_as([select.value(divisor)])
        yield Occurrence(value, line(divisor, select), subject, effect, is_ordinary, table, key, about=(sql,))


def _is_total(value: Value) -> bool:
    """Whether the value is a sum or a count, which is zero on any quiet day."""
    made = origin(value)
    return isinstance(made, Computed) and any(
        isinstance(each, (exp.Sum, exp.Count, exp.CountIf)) for each in made.parts
    )


def _is_safe(node: exp.Expr, select: Select, tests: list[exp.Expr]) -> bool:
    node = trees.uncast(node)
    if (constant := trees.number(node)) is not None:
        return constant != 0
    if isinstance(node, (exp.Null, exp.Interval, exp.Exp)) or _is_tested(node, select, tests):
        return True
    if isinstance(node, exp.Column):
        made = origin(select.value(node))
        return isinstance(made, Computed) and _is_never_zero(made)
    if isinstance(node, exp.Nullif):
        return trees.number(trees.uncast(node.expression)) == 0 or _is_safe(node.this, select, tests)
    if isinstance(node, (exp.Greatest, exp.Max, exp.Add)) and any(
        (trees.number(each) or 0) > 0 for each in node.iter_expressions()
    ):
        return True
    if isinstance(node, (exp.Mul, exp.Div, exp.Coalesce)):
        return all(_is_safe(each, select, tests) for each in node.iter_expressions())
    if isinstance(node, _KEEP_ZERO):
        return _is_safe(node.this, select, tests)
    if choice := trees.choices(node):
        return all(_is_safe(each, select, tests + choice[0]) for each in choice[1])
    if isinstance(trees.called(node), (exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank)):
        return _counts_a_row(node, select)
    if isinstance(node, (exp.Sum, exp.Max, exp.Min, exp.Avg)) and select.group:
        return _is_safe(node.this, select, [])
    value = select.value(node)
    return is_constant(value) and not value.rowsets and not value.inputs


@remembered
def _is_never_zero(value: Computed) -> bool:
    return _is_safe(value.tree, value.select, [])


def _counts_a_row(node: exp.Expr, select: Select) -> bool:
    """Whether the count is at least one, as that of a group or a window is."""
    call = trees.called(node)
    if node.find(exp.Filter) or not (select.group or type(node) is exp.Window):
        return False
    counted = call.this.expressions if isinstance(call.this, exp.Distinct) else [call.this]
    return all(each is None or each.is_star or nulls_at(each, select) is Nulls.NEVER for each in counted)


def _is_tested(node: exp.Expr, select: Select, tests: list[exp.Expr]) -> bool:
    value = select.value(node)
    if any(_compares(test, value, select, exact=False) for test in tests):
        return True
    if isinstance(node, exp.Sub):
        sides = {select.value(node.this), select.value(node.expression)}
        for test in tests + [each.tree for each in select.conditions]:
            if any(
                {select.value(each.this), select.value(each.expression)} == sides
                for each in test.find_all(exp.Predicate)
                if type(each) in trees.COMPARISONS
            ):
                return True
    return any(_compares(test, seen, owner, exact=True) for test, owner, seen in filters_on(value, select))


def _compares(test: exp.Expr, value: Value, select: Select, exact: bool) -> bool:
    """A filter must rule zero out; for a CASE it is enough to compare the divisor with a number."""
    if not exact and select.value(test) is value:
        return True
    for term in [test] if exact else test.find_all(*trees.COMPARISONS, exp.Between, exp.In):
        kind, subject = type(term), term.this
        bound = term.args.get("low") or term.args.get("expression") or next(iter(term.expressions), None)
        if not isinstance(subject, exp.Expr) or not isinstance(bound, exp.Expr):
            continue
        if trees.number(subject) is not None:
            kind, subject, bound = trees.MIRRORED.get(kind, kind), bound, subject
        limit, subject = trees.number(bound), trees.uncast(subject)
        subject = subject.this if isinstance(subject, (exp.Coalesce, exp.Abs)) else subject
        if (
            limit is not None
            and select.value(subject) is value
            and (not exact or _rules_out_zero(kind, limit))
        ):
            return True
    return False


def _rules_out_zero(kind: type, limit: float) -> bool:
    passes_zero: dict[type, bool] = {
        exp.GT: limit < 0,
        exp.GTE: limit <= 0,
        exp.Between: limit <= 0,
        exp.LT: limit > 0,
        exp.NEQ: limit != 0,
        exp.EQ: limit == 0,
    }
    return not passes_zero.get(kind, True)


RULE = Rule(
    "divide-by-zero",
    (EMPTY, STALE, TOO_HIGH),
    find,
    """A zero divisor stops the build, so the table keeps old numbers. In MySQL, SQLite and Spark it gives
    null, and in DuckDB and ClickHouse infinity. Silent behind NULLIF, a CASE or a filter on the divisor,
    and for the row count of a group. Shown for infinity and where the divisor is a sum or a count.""",
    bad="""select store_id, sum(amount) / sum(quantity) as unit_price
from orders
group by store_id""",
    good="""select store_id, sum(amount) / nullif(sum(quantity), 0) as unit_price
from orders
group by store_id""",
)
