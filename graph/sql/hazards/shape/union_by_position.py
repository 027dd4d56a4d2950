from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.stars import starred_tables
from graph.sql.hazards.wording import first_line, listed
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.rowsets import Rowset, SetOperation


def find(reach: Reach) -> Iterator[Occurrence]:
    for union in reach.each(SetOperation):
        if union.matches_names or not isinstance(union.tree, exp.Union):
            continue
        crossed = [found for branch in union.inputs[1:] if (found := _crossed(union, branch, reach))]
        yield from crossed
        tables = [[table.name for table, *_ in starred_tables(branch)] for branch in union.inputs]
        if not crossed and len(set(map(tuple, tables))) > 1:
            names = listed(name for each in tables for name in each)
            effect = (
                f"matches the columns of {names} by position, so a change in their order mixes values up."
            )
            is_checked = all(
                list(each.names) == list(union.names) and not each.is_open for each in union.inputs
            )
            yield Occurrence(
                union, first_line(union.inputs[1]), "The union of SELECT *", effect, quiet=is_checked
            )


def _crossed(union: SetOperation, branch: Rowset, reach: Reach) -> Occurrence | None:
    """A branch that has one of the union's names in another place."""
    misplaced = [
        (own, name, value)
        for own, name, value in zip(branch.names, union.names, union.values, strict=False)
        if own != name and ANY not in (own, name) and own in union.by_name and value in reach.readers
        # A column that is given twice is also where it belongs.
        and branch.names[union.names.index(own) :][:1] != [own]
        and not own.startswith(("?column?", "_col")) and own.isidentifier() and own != "null"
    ]  # fmt: skip
    if not misplaced:
        return None
    pairs = listed((f"{own} under {name}" for own, name, _ in misplaced), most=3)
    effect = f"matches columns by position, and puts {pairs}."
    first, *rest = (value for *_, value in misplaced)
    return Occurrence(first, first_line(branch), "The union", effect, also=tuple(rest))


RULE = Rule(
    "union-by-position",
    (TOO_HIGH, TOO_LOW, DISAGREES),
    find,
    """A union matches columns by position and ignores their names, so two of one type can swap with no
    error. Shown where a branch has a name in another place, or is a star over a table whose columns differ
    or are not known. Silent for BY NAME, and where the branches list their columns in the same order.""",
    bad="""select order_id, amount, tax from web_orders
union all
select order_id, tax, amount from shop_orders""",
    good="""select order_id, amount, tax from web_orders
union all
select order_id, amount, tax from shop_orders""",
)
