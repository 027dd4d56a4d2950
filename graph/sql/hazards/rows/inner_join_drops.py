from collections.abc import Iterator

from sqlglot import exp

from graph.core.names import tail
from graph.core.sql_types import Clue, ForeignKey
from graph.sql.hazards.names import LABEL, name_words, suggests
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import column_name, joined_name, key_text, label, line, only_table, stored_as
from graph.sql.meaning.grain import matches
from graph.sql.meaning.joins import JoinKind, Link
from graph.sql.meaning.matching import Match
from graph.sql.meaning.nulls import Nulls, nulls_before
from graph.sql.meaning.partial_keys import rows_of
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.rowsets import Rowset, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Joined, Stored, origin

_REFERENCE = name_words("dim dimension lookup map mapping seed rates? ref stg")


def find(reach: Reach) -> Iterator[Occurrence]:
    for select in reach.each(Select):
        if not isinstance(select.tree, exp.Select):
            continue
        for link, match in matches(select).items():
            has_condition = match.on or any(each.value.inputs for each in link.conditions)
            is_unnest = link.right[0].lateral and isinstance(link.right[0].rowset, Unseen)
            if link.kind is JoinKind.INNER and has_condition and not is_unnest:
                yield _finding(link, match, select)


def _finding(link: Link, match: Match, select: Select) -> Occurrence:
    right = link.right[0]
    owners = [each.reading for each, _ in match.on if isinstance(each, Joined)]
    left = owners[0] if owners else link.left[0]
    on = key_text(column_name(value, select) for value, _ in match.on)
    strict = [pair[0] for pair in match.on if pair not in match.null_safe]
    nulls = max((nulls_before(value, select) for value in strict), default=Nulls.NEVER)
    nullable, is_tested = bool(nulls), _is_tested_relationship(link, match)
    lost = f"whose {on} {'is null or ' if nullable else ''}has no match" if on else "that has no match"
    if is_tested and nullable:
        lost = f"whose {on} is null. A relationships test expects the rest to have a match"
    elif is_tested:
        lost += ". A relationships test expects none"
    clues = {
        Clue.TESTED_RELATIONSHIP: is_tested,
        Clue.MAKES_NULLS: nulls is Nulls.MADE,
        Clue.BY_LABEL: any(suggests(LABEL, value) for value, _ in match.on),
        Clue.SEVERAL_COLUMNS: len(match.on) > 1,
    }
    return Occurrence(
        select,
        line(right.source.tree, select),
        f"The inner join to {label(right)}",
        f"drops every row of {label(left)} {lost}.",
        not _is_lookup(link, match, select) or (not nullable and (is_tested or _is_foreign_key(link, match))),
        *stored_as([value for _, value in match.on]),
        about=joined_name(right),
        clues=clues_where(clues),
    )


def _is_tested_relationship(link: Link, match: Match) -> bool:
    """Whether the join is on a tested foreign key alone, to all the rows of the table that it refers to."""
    if len(match.on) != 1 or len(link.conditions) + len(link.shared) != 1:
        return False
    own, other = map(origin, match.on[0])
    if not isinstance(own, Stored) or not isinstance(other, Stored) or not own.table.schema.foreign_keys:
        return False
    table, selects = rows_of(link.right[0].rowset)
    if (
        table is not other.table
        or table.cuts
        or any(each.conditions or each.cuts or each.distinct_on or each.others for each in selects)
    ):
        return False
    return ForeignKey(own.name, f"{tail(table.name)}.{other.name}") in own.table.schema.foreign_keys


def _is_lookup(link: Link, match: Match, select: Select) -> bool:
    """A join that is there to fetch columns from another table, and not to choose rows."""
    right = link.right[0]
    from_id = [(one.name == "id", other.name == "id") for one, other in match.on] == [(True, False)]
    if not match.on or right.repeat or ((match.from_one or from_id) and not match.to_one):
        return False
    if len(link.conditions) > len(match.on) or not only_table(right.rowset) or _is_narrowed(right.rowset):
        return False
    tested = [each.value.inputs for each in select.where if len(each.value.inputs) == 1]
    return not any(isinstance(value, Joined) and value.reading is right for (value,) in tested)


def _is_foreign_key(link: Link, match: Match) -> bool:
    """Whether the join looks like an application's foreign key, and not a dimension, which can be late."""
    return match.to_one and not _REFERENCE.search(label(link.right[0]))


def _is_narrowed(rowset: Rowset) -> bool:
    own = isinstance(rowset, Select) and bool(rowset.where or rowset.having)
    return own or any(map(_is_narrowed, rowset.inputs))


RULE = Rule(
    "inner-join-drops",
    (TOO_LOW, EMPTY, DISAGREES),
    find,
    """An inner join drops the rows that find no match: an order of a store that the dimension does not have
    yet, or one with a null key. Shown for a lookup in another table. Folded where the join is plainly there
    to choose rows, goes from a row to its details, or looks like a foreign key. Along a `relationships` test
    it loses only the rows with a null key, and is folded where there can be none.""",
    bad="""select o.order_id, o.amount, s.region
from orders o
join stores s on s.store_id = o.store_id""",
    good="""select o.order_id, o.amount, s.region
from orders o
left join stores s on s.store_id = o.store_id""",
)
