from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import Clue
from graph.sql.hazards.names import DAY, IDENTIFIER, LABEL, MONEY, suggests
from graph.sql.hazards.picks import picks
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, TOO_LOW, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import column_name, line, listed
from graph.sql.meaning.equalities import first_only, numbering
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select


def find(reach: Reach) -> Iterator[Occurrence]:
    if next(reach.expressions(exp.RowNumber, exp.Rank, exp.DenseRank), None) is None:
        return
    kept_first = {
        id(made.tree)
        for select in reach.each(Select)
        for each in (*select.conditions, *(term for link in select.links for term in link.conditions))
        if (first := first_only(each.tree, select)) and (made := numbering(first))
    }
    for pick in picks(reach):
        if id(pick.tree) not in kept_first or not pick.among:
            continue
        keeps_ties = pick.name != "ROW_NUMBER()"
        if keeps_ties and all(suggests(DAY, each) for each in pick.among):
            continue  # All the rows of a day's latest extract are meant to tie.
        by_measure = any(suggests(MONEY, each) and not suggests(IDENTIFIER, each) for each in pick.among)
        if len(pick.among) == 1 and not keeps_ties:
            continue
        names = listed(column_name(each, pick.select) for each in pick.among)
        effect = (
            f"keeps all the rows that tie for first, so one {names} can still have several."
            if keeps_ties
            else f"keeps one row per {names}. Copies that differ in one of these both stay, "
            "and real rows that agree in all of them become one."
        )
        clues = {
            Clue.KEEPS_TIES: keeps_ties,
            Clue.BY_MEASURE: by_measure,
            Clue.BY_LABEL: any(suggests(LABEL, each) for each in pick.among),
        }
        subject, quiet = f"The de-duplication by {pick.name}", not (keeps_ties or by_measure)
        yield Occurrence(
            pick.part, line(pick.tree, pick.select), subject, effect, quiet, clues=clues_where(clues)
        )


RULE = Rule(
    "dedup-key",
    (TOO_HIGH, TOO_LOW, DISAGREES),
    find,
    """A de-duplication is only as good as its partition: a column too many lets copies through, and one too
    few drops real rows. Shown for RANK, which keeps ties, and for an amount in the partition. Silent for
    ROW_NUMBER over one column.""",
    bad="""select * from (
  select payment_id, amount,
    row_number() over (partition by payment_id, amount order by updated_at desc) as n
  from payments
) numbered where n = 1""",
    good="""select * from (
  select payment_id, amount,
    row_number() over (partition by payment_id order by updated_at desc) as n
  from payments
) numbered where n = 1""",
)
