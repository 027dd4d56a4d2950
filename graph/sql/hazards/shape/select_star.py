from collections.abc import Iterator

from graph.sql.hazards.rule import DISAGREES, EMPTY, Occurrence, Rule
from graph.sql.hazards.stars import starred_tables
from graph.sql.hazards.wording import line
from graph.sql.meaning.reach import Reach
from graph.sql.statements.loads import How


def find(reach: Reach) -> Iterator[Occurrence]:
    for step in reach.result.steps:
        by_position = step.how is How.APPEND and step.by_position
        for table, select, star in starred_tables(step.rowset):
            if by_position:
                effect = f"fills {reach.table} by position, so a column added or moved shifts the values."
            else:
                effect = "passes on every column, so one that is added or changed arrives unnoticed."
            passed = [each for each in table.by_name.values() if each in reach.readers]
            first, *rest = [table] if by_position or table.is_open or not passed else passed
            subject = f"SELECT * from {table.name}"
            yield Occurrence(
                first, line(star, select), subject, effect, not by_position, table.name, also=tuple(rest)
            )


RULE = Rule(
    "select-star",
    (EMPTY, DISAGREES),
    find,
    """A star over a table hands any change in its columns on with no error. Shown for an INSERT, which
    matches columns by position; folded elsewhere. Silent for a star over CTEs that name their columns, and
    for one whose columns a later query names.""",
    bad="""insert into order_archive
select * from orders""",
    good="""insert into order_archive (order_id, amount)
select order_id, amount from orders""",
)
