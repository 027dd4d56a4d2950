from collections.abc import Iterator, Sequence

from sqlglot import exp

from graph.sql.hazards.rule import EMPTY, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import column_name, line, listed, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Value

_OPPOSITES: dict[type, type] = {
    exp.GT: exp.LTE,
    exp.LTE: exp.GT,
    exp.LT: exp.GTE,
    exp.GTE: exp.LT,
    exp.EQ: exp.NEQ,
    exp.NEQ: exp.EQ,
}


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, case in reach.expressions(exp.Case, exp.DecodeCase):
        choice = trees.choices(case)
        if choice is None or trees.has_else(case):
            continue
        select, (tests, results) = value.select, choice
        if _null_is_meant(case, len(results)) or _covers_all(case, tests):
            continue
        tested = list(dict.fromkeys(column for test in tests for column in _columns(test, select)))
        names = listed((column_name(each, select) for each in tested), most=3)
        subject = f"The CASE on {names}" if names else "The CASE"
        effect = "has no ELSE, so a value that it does not list becomes null."
        is_mapping = len(results) > 1 and len(tested) == 1 and _lists_labels(case, tests)
        yield Occurrence(value, line(case, select), subject, effect, not is_mapping, *stored_as(tested))


def _columns(test: exp.Expr, select: Select) -> Sequence[Value]:
    value = select.value(test)
    return value.inputs if select.owns(value) else [value]


def _null_is_meant(case: exp.Expr, branches: int) -> bool:
    """It picks the rows of an aggregate, or COALESCE supplies the rest."""
    around = trees.holder(case)
    if isinstance(around, (exp.AggFunc, exp.Distinct)):
        return branches == 1 or not isinstance(around, (exp.Sum, exp.Avg))
    return isinstance(around, exp.Coalesce) and all(
        trees.bare(last) is not case for last in around.expressions[-1:]
    )


def _covers_all(case: exp.Expr, tests: list[exp.Expr]) -> bool:
    if type(case) is exp.Case and not case.this and tests[-1] == exp.true():
        return True
    compared = {(type(each), each.this, each.expression) for each in tests if type(each) in _OPPOSITES}
    if any((_OPPOSITES[kind], *sides) in compared for kind, *sides in compared):
        return True
    found = [each for each in map(trees.null_test, tests) if each]
    return any((subject, not passes) in found for subject, passes in found)


def _lists_labels(case: exp.Expr, tests: list[exp.Expr]) -> bool:
    """It translates codes, and the source can add a code."""
    if type(case) is exp.DecodeCase or case.this:
        return True
    terms = [term for test in tests for term in trees.terms(test, exp.Or)]
    return all(isinstance(each, (exp.EQ, exp.In, exp.Like, exp.ILike)) for each in terms)


RULE = Rule(
    "case-without-else",
    (TOO_LOW, EMPTY),
    find,
    """A CASE with no ELSE turns every value that it does not list into null, so a new code drops out of
    groups and totals. Silent inside COALESCE, and where it only picks the rows of an aggregate. Shown where
    it translates the codes of one column.""",
    bad="""select order_id,
  case channel when 'web' then 'online' when 'shop' then 'retail' end as segment
from orders""",
    good="""select order_id,
  case channel when 'web' then 'online' when 'shop' then 'retail' else 'other' end as segment
from orders""",
)
