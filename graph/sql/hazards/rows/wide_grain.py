from collections.abc import Iterator

from graph.core.sql_types import Clue
from graph.sql.hazards.names import DAY, IDENTIFIER, LABEL, MONEY, WHOLE, suggests
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import first_line, line, listed
from graph.sql.meaning.grain import keys_of
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Value

_NARROW = 3
"""Up to this many further columns are as likely the intended grain as not."""


def find(reach: Reach) -> Iterator[Occurrence]:
    for select in reach.each(Select):
        members = select.group or (select.values if select.distinct else ())
        if len(members) < _NARROW or select.subtotals or not (keys := keys_of(select)):
            continue
        # The grain leaves out what a known key already settles.
        grain = {name: each for each in min(keys, key=len) if (name := select.name_of(each))}
        ids = [name for name in grain if IDENTIFIER.search(name) or DAY.search(name)]
        others = {name: each for name, each in grain.items() if name not in ids}
        if not any(map(IDENTIFIER.search, ids)) or not others:
            continue
        by_measure = any(map(_is_measure, others.values()))
        clause = select.tree.args.get("group")
        yield Occurrence(
            select,
            line(clause, select) if clause else first_line(select),
            "The GROUP BY" if clause else "The DISTINCT",
            f"gives several rows for one {listed(ids, most=3)} if they differ in "
            f"{listed(others, most=3).replace(' and ', ' or ')}.",
            quiet=len(others) <= _NARROW and not by_measure,
            clues=clues_where(
                {
                    Clue.SEVERAL_COLUMNS: len(others) > _NARROW,
                    Clue.BY_MEASURE: by_measure,
                    Clue.BY_LABEL: any(map(LABEL.search, others)),
                }
            ),
        )


def _is_measure(value: Value) -> bool:
    return suggests(MONEY, value) or suggests(WHOLE, value)


RULE = Rule(
    "wide-grain",
    (TOO_HIGH, DISAGREES),
    find,
    """A GROUP BY or DISTINCT that lists descriptions beside the ids gives a second row as soon as a
    description differs, as when a customer is renamed. Silent where a known key settles those columns, and
    for fewer than three columns. Folded unless there are many of them, or an amount is among them.""",
    bad="""select customer_id, customer_name, plan, sum(amount) as spent
from orders
group by customer_id, customer_name, plan""",
    good="""select customer_id, max(customer_name) as customer_name, max(plan) as plan, sum(amount) as spent
from orders
group by customer_id""",
)
