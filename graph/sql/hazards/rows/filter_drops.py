import re
from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import Clue, HazardVariant
from graph.sql.hazards.names import IDENTIFIER, name_words
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import column_name, line, listed, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.equalities import first_only, readings_of
from graph.sql.meaning.joins import Condition
from graph.sql.meaning.nulls import Nulls, nulls_before, rejected_by
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Outer, Stored, Value, origin

_BLANK = exp.Literal.string("")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DELETION = name_words("deleted isdeleted op operation")
_STATE = name_words("status state stage phase outcome")


def find(reach: Reach) -> Iterator[Occurrence]:
    for select in reach.each(Select):
        if not isinstance(select.tree, exp.Select):
            continue
        ordinary = []
        excluding: dict[Value, list[Condition]] = {}
        for condition in select.where + select.having:
            if _is_plumbing(condition, select):
                continue
            rejected = sorted(rejected_by(condition.tree, select), key=lambda each: each.logic)
            nullable = [each for each in rejected if nulls_before(each, select)]
            if _excludes(condition.tree):
                for value in nullable[:1]:
                    excluding.setdefault(value, []).append(condition)
            elif (
                len(rejected) == 1
                and _allows_labels(condition.tree)
                and isinstance(origin(rejected[0]), Stored)
            ):
                yield _loses_new_labels(condition, rejected[0], select)
            else:
                ordinary.append(condition.tree)
        for value, conditions in excluding.items():
            yield from (_loses_nulls(each, value, select, len(conditions) == 1) for each in conditions)
        if ordinary:
            tests = tuple(quoted(each, reach.dialect) for each in ordinary)
            yield Occurrence(
                select,
                line(ordinary[0], select),
                f"The filter {listed(tests, most=3)}",
                "drops every row that fails it."
                if len(tests) == 1
                else "drops every row that fails one of these.",
                quiet=True,
                variant=HazardVariant.PLAIN_FILTER,
                about=tests,
                clues=clues_where({Clue.FIXED_DATE: any(map(_has_fixed_date, ordinary))}),
            )


def _is_plumbing(condition: Condition, select: Select) -> bool:
    """A test that joins, de-duplicates, or takes care of nulls itself."""
    test, value = condition
    if not value.inputs and isinstance(value, Computed) and not value.aggregates:
        return True
    if (
        first_only(test, select)
        or trees.excluding_subquery(test)
        or any(isinstance(each, Outer) for each in value.inputs)
    ):
        return True
    if type(test) is exp.EQ and len(select.readings) > 1 and len(readings_of(value, select)) == 2:
        return True
    inner, negated = trees.negation(test)
    if type(inner) is exp.NullSafeNEQ or (negated and isinstance(inner, (exp.Exists, exp.NullSafeEQ))):
        return True
    return any((found := trees.null_test(each)) and found[1] for each in trees.terms(test, exp.Or))


def _has_fixed_date(test: exp.Expr) -> bool:
    return any(_DATE.match(each.name) for each in test.find_all(exp.Literal))


def _excludes(test: exp.Expr) -> bool:
    """Whether the test names what to leave out, so that its author expects to keep the rest."""
    test, negated = trees.negation(test)
    if isinstance(test, exp.NEQ):
        return not negated and not isinstance(test.expression, exp.All)
    is_list = isinstance(test, exp.In) and bool(test.expressions)
    return negated and (is_list or isinstance(test, (exp.EQ, exp.Like, exp.ILike, exp.Column, exp.Coalesce)))


def _allows_labels(test: exp.Expr) -> bool:
    if type(test) is exp.In and not test.args.get("negate"):
        return bool(test.expressions) and all(each.is_string for each in test.expressions)
    return type(test) is exp.EQ and (test.this.is_string or test.expression.is_string)


def _loses_nulls(condition: Condition, value: Value, select: Select, alone: bool) -> Occurrence:
    name, test = column_name(value, select), condition.tree
    sql = quoted(test, select.binder.dialect)
    # A key or a mark of deletion is seldom null, and whoever leaves out 0 or '' wants no null either.
    is_seldom_null = (IDENTIFIER.search(name) and not name.startswith(("is_", "has_"))) or _DELETION.search(
        name
    )
    against_blank = type(test) is exp.NEQ and (
        trees.number(test.expression) == 0 or test.expression == _BLANK
    )
    return Occurrence(
        select,
        line(test, select),
        f"The filter {sql if alone else f'on {name}'}",
        f"also drops the rows where {name} is null.",
        against_blank or (bool(is_seldom_null) and nulls_before(value, select) is not Nulls.MADE),
        *stored_as([value]),
        variant=HazardVariant.FILTER_DROPS_NULLS,
        clues=clues_where({Clue.MAKES_NULLS: nulls_before(value, select) is Nulls.MADE}),
        about=(sql,),
    )


def _loses_new_labels(condition: Condition, value: Value, select: Select) -> Occurrence:
    name, sql = column_name(value, select), quoted(condition.tree, select.binder.dialect)
    return Occurrence(
        select,
        line(condition.tree, select),
        f"The filter {sql}",
        f"drops rows with any other {name}, even a new one or another spelling.",
        not (_STATE.search(name) or len(condition.tree.expressions) > 1) or bool(IDENTIFIER.search(name)),
        *stored_as([value]),
        variant=HazardVariant.FILTER_DROPS_NEW_LABELS,
        about=(sql,),
    )


RULE = Rule(
    "filter-drops",
    (TOO_LOW, EMPTY, DISAGREES),
    find,
    """A filter drops more than was meant: `<>` and `NOT IN` also drop nulls, and a list of allowed labels
    drops each new one. Those two are shown; other filters are folded into one note for each query. Silent
    for a test that takes care of nulls, an exclusion on a NOT NULL column, an anti-join and a
    de-duplication.""",
    bad="""select order_id, amount
from orders
where status <> 'cancelled'""",
    good="""select order_id, amount
from orders
where status <> 'cancelled' or status is null""",
)
