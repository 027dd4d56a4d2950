from collections.abc import Iterator

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.hazards.names import WHOLE, suggests
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import Family, type_at
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, origin

_KEEP_WHOLE = (exp.Sum, exp.Min, exp.Max, exp.Abs, exp.Neg, exp.Nullif, exp.Lag, exp.Lead)


def find(reach: Reach) -> Iterator[Occurrence]:
    for value, node in reach.expressions(exp.Div):
        select = value.select
        # Generic SQL may run anywhere, so it gets a folded note where both sides are surely whole.
        if not (node.args.get("typed") or not reach.dialect) or isinstance(trees.holder(node), exp.Floor):
            continue
        sides = (node.this, node.expression)
        sure = all(type_at(each, select).family is Family.INTEGER for each in sides)
        if sure or (reach.dialect and all(_may_be_whole(each, select) for each in sides)):
            likely = sure or any(
                suggests(WHOLE, each) for each in select.value(node.this).inputs or [select.value(node.this)]
            )
            where = "" if reach.dialect else " in many databases"
            effect = (
                f"divides one integer by another, which drops the fraction{where}: 7 / 2 is 3."
                if sure
                else "drops the fraction if both sides are integers: 7 / 2 is 3."
            )
            sql, quiet = quoted(node, reach.dialect), not (likely and reach.dialect)
            yield Occurrence(value, line(node, select), sql, effect, quiet, about=(sql,))
    for value, call in reach.expressions(exp.Avg) if traits(reach.dialect).integer_average else ():
        if type_at(call.this, value.select).family is Family.INTEGER:
            effect = "averages integers, which drops the fraction in this dialect."
            yield Occurrence(value, line(call, value.select), quoted(call, reach.dialect), effect)


def _may_be_whole(node: exp.Expr, select: Select) -> bool:
    family = type_at(node, select).family
    if family is not Family.UNKNOWN:
        return family is Family.INTEGER
    node = trees.called(node)
    if isinstance(node, exp.Column):
        made = origin(select.value(node))
        return _may_all_be_whole(made) if isinstance(made, Computed) else True
    if isinstance(node, _KEEP_WHOLE):
        return _may_be_whole(node.this, select)
    if isinstance(node, (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Coalesce)):
        return all(_may_be_whole(each, select) for each in node.iter_expressions())
    choice = trees.choices(node)
    return bool(choice and all(type(each) is exp.Null or _may_be_whole(each, select) for each in choice[1]))


@remembered
def _may_all_be_whole(value: Computed) -> bool:
    return _may_be_whole(value.tree, value.select)


RULE = Rule(
    "integer-division",
    (TOO_LOW, EMPTY, DISAGREES),
    find,
    """In PostgreSQL, Redshift, SQL Server, Trino, Teradata and SQLite, `/` between integers drops the
    fraction: a rate below one becomes zero. Silent in the other dialects, where one side is a decimal or a
    float, and inside FLOOR.""",
    bad="""select count(refunded_at) / count(*) as refund_rate
from orders
group by store_id""",
    good="""select count(refunded_at) * 1.0 / count(*) as refund_rate
from orders
group by store_id""",
)
