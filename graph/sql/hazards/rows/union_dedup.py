from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.hazards.names import MONEY, WHOLE, suggests
from graph.sql.hazards.rule import DISAGREES, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import first_line, listed
from graph.sql.meaning.datatypes import FRACTIONAL, parse_type, type_of
from graph.sql.meaning.grain import keys_if_all_kept, keys_of
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.rowsets import SetOperation
from graph.sql.meaning.values import Computed, Value

_MOST_ALIKE = 8
"""Two real rows hardly ever agree in more columns than this."""


def find(reach: Reach) -> Iterator[Occurrence]:
    for union in reach.each(SetOperation):
        if not isinstance(union.tree, exp.Union) or not union.distinct or keys_if_all_kept(union):
            continue
        if all(isinstance(each, Computed) and _only_tests(each) for each in reach.readers[union]):
            continue
        measures = [each.name for each in union.values if _is_measure(each, reach.dialect)]
        compared = "every column" if union.is_open else listed(union.names)
        loss = (
            f", so two real rows that look alike count once in {listed(measures, most=2)}" if measures else ""
        )
        # Rows that each have a key of their own only meet their like in another branch.
        is_ordinary = (
            not (measures or ANY in union.names)
            or len(union.names) > _MOST_ALIKE
            or all(map(keys_of, union.inputs))
        )
        effect = f"keeps one of the rows that agree in {compared}{loss}. UNION ALL keeps them all."
        yield Occurrence(union, first_line(union.inputs[1]), "The UNION", effect, is_ordinary)


def _only_tests(value: Computed) -> bool:
    return any(isinstance(each, (exp.In, exp.Exists)) for each in value.parts)


def _is_measure(value: Value, dialect: str) -> bool:
    return (
        suggests(MONEY, value)
        or suggests(WHOLE, value)
        or parse_type(type_of(value), dialect).family in FRACTIONAL
    )


RULE = Rule(
    "union-dedup",
    (TOO_LOW, DISAGREES),
    find,
    """UNION without ALL removes rows that look alike, within a branch as well as between branches: two real
    payments of the same amount become one. Silent where no two rows can be alike. Folded where there is no
    measure among the columns.""",
    bad="""select customer_id, amount from web_payments
union
select customer_id, amount from shop_payments""",
    good="""select customer_id, amount from web_payments
union all
select customer_id, amount from shop_payments""",
)
