import re
from collections.abc import Iterator

from sqlglot import exp

from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.additivity import AVERAGE, DISTINCT_COUNT, PERCENTILE, RATIO, nonadditive_at
from graph.sql.meaning.grain import input_keys
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Stored, origin

_BY_NAME = (
    (re.compile(r"(^|_)(avg|average|mean|aov)(_|$)"), AVERAGE),
    (re.compile(r"(^|_)(distinct|unique|uniques|dau|wau|mau)(_|$)"), DISTINCT_COUNT),
    (re.compile(r"(^|_)(median|p50|p90|p95|p99)(_|$)"), PERCENTILE),
    (re.compile(r"(_ratio|(conversion|churn|bounce|click|refund|retention)_rate|^ctr)$"), RATIO),
)


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, call in reach.expressions(exp.Sum, exp.Avg):
        select, argument = value.select, call.this
        known = nonadditive_at(argument, select)
        nature = known or _by_name(argument, select)
        is_average = isinstance(call, exp.Avg)
        # The average of daily users is a sound figure; their sum is not.
        if not nature or (is_average and nature == DISTINCT_COUNT) or _folds_one_row(call, select):
            continue
        if is_average:
            harm = "so small groups weigh as much as large ones"
        elif nature == DISTINCT_COUNT:
            harm = "so whatever is in several groups is counted several times"
        else:
            harm = "which does not give the overall figure"
        what = nature if known else f"a column that is named like {nature}"
        effect = f"{'averages' if is_average else 'adds up'} {what}, {harm}."
        table, key = stored_as([select.value(argument)])
        subject = quoted(call, reach.dialect)
        yield Occurrence(value, line(call, select), subject, effect, not known, table, key, about=(subject,))


def _by_name(argument: exp.Expr, select: Select) -> str:
    column = origin(select.value(trees.uncast(argument)))
    names = (nature for pattern, nature in _BY_NAME if pattern.search(column.name))
    return next(names, "") if isinstance(column, Stored) else ""


def _folds_one_row(call: exp.Expr, select: Select) -> bool:
    if select.group is None or trees.window_over(call):
        return False
    return any(set(select.group).issuperset(key) for key in input_keys(select)) and not select.subtotals


RULE = Rule(
    "reaggregation",
    (TOO_HIGH, TOO_LOW, DISAGREES),
    find,
    """An average of averages, ratios or percentiles ignores the size of each group, and a sum of distinct
    counts counts a customer once for each day. What a column is follows it from model to model. Silent for
    a weighted average. Folded where only the column's name says what it is.""",
    bad="""with daily as (
  select order_date, avg(amount) as avg_amount from orders group by order_date
)
select avg(avg_amount) as avg_amount from daily""",
    good="""with daily as (
  select order_date, avg(amount) as avg_amount, count(amount) as n from orders group by order_date
)
select sum(avg_amount * n) / nullif(sum(n), 0) as avg_amount from daily""",
)
