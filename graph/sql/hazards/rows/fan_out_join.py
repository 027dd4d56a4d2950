from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import Clue
from graph.sql.hazards.guards import sources_of
from graph.sql.hazards.names import LABEL, suggests
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, Occurrence, Rule, clues_where
from graph.sql.hazards.wording import column_name, joined_name, key_text, label, line, listed, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.direction import is_anti_join
from graph.sql.meaning.equalities import fixed_by, numbering, readings_of
from graph.sql.meaning.grain import key_names, keys_of, matches
from graph.sql.meaning.joins import FromItem, JoinKind, Link
from graph.sql.meaning.matching import Match
from graph.sql.meaning.partial_keys import rows_of
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.repeats import counts_repeats
from graph.sql.meaning.rowsets import Rowset, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Value, origin

_ID_ENDINGS = ("id", "key", "pk", "sk", "sfid", "uuid")


def find(reach: Reach) -> Iterator[Occurrence]:
    totals: list[set[FromItem]] | None = None
    for select in reach.each(Select):
        for link, match in matches(select).items():
            if match.to_one or link.kind is JoinKind.SEMI or is_anti_join(link, select) or not select.regular:
                continue
            if isinstance(select.tree, exp.Delete) or _undoes_repeats(select):
                continue
            totals = _totals(reach) if totals is None else totals
            inflates = any(each.intersection(link.left) and each.isdisjoint(link.right) for each in totals)
            if inflates or not _is_meant(link, match, select):
                yield _finding(link, match, select, inflates)


def _totals(reach: Reach) -> list[set[FromItem]]:
    """For each sum, average and count of a column: the sides of joins that it reads."""
    totals = []
    for value, call in reach.expressions(exp.Sum, exp.Avg, exp.Count):
        if call.this and not isinstance(call.this, (exp.Distinct, exp.Star)):
            read = sources_of(value.select.value(call.this))
            totals.append({each.reading for each in read if isinstance(each, Joined)})
    return totals


def _undoes_repeats(select: Select) -> bool:
    """DISTINCT, a pick of one row, or grouping with nothing that counts rows."""
    values = select.own_values + [each.value for each in select.having if isinstance(each.value, Computed)]
    if any(counts_repeats(call) for value in values for call in value.parts):
        return False
    picks_one = any(map(numbering, fixed_by(select.qualify, select)))
    around = trees.holder(select.tree.parent if isinstance(select.tree.parent, exp.Subquery) else select.tree)
    is_tested = isinstance(around, (exp.Exists, exp.In))
    return select.group is not None or select.distinct or bool(select.distinct_on) or picks_one or is_tested


def _is_meant(link: Link, match: Match, select: Select) -> bool:
    """Whether the repeats are meant: an unnesting, or a row's details gathered to be added up."""
    if any(each.lateral and isinstance(each.rowset, Unseen) for each in link.right):
        return True
    return match.from_one and select.group is not None


def _finding(link: Link, match: Match, select: Select, inflates: bool) -> Occurrence:
    right = link.right[0]
    joined = label(right)
    owners = [each.reading for each, _ in match.on if isinstance(each, Joined)]
    repeated = label(owners[0] if owners else link.left[0])
    on = key_text(column_name(value, select) for _, value in match.on)
    at = line(right.source.tree, select)
    table, key = stored_as([value for _, value in match.on])
    total = f" Sums over {repeated} then come out too high." if inflates else ""
    if isinstance(select.tree, exp.Merge):
        effect = (
            f"inserts a new row twice, or updates one twice, if {on or 'its key'} is not unique in {joined}."
        )
        return Occurrence(select, at, f"The MERGE from {joined}", effect, False, table, key)
    if not match.on:
        is_unnest = right.lateral and isinstance(right.rowset, Unseen)
        effect = f"has no equal keys, and repeats a row of {repeated} for each row that it matches.{total}"
        if is_unnest:
            effect = f"repeats a row of {repeated} for each element.{total}"
        subject = "Unnesting" if is_unnest else f"The join to {joined}"
        is_loose = not right.lateral and _is_loose(link, select)
        clues = clues_where({Clue.INFLATES_TOTAL: inflates, Clue.LOOSE_CONDITION: is_loose})
        return Occurrence(
            select, at, subject, effect, not (inflates or is_loose), about=joined_name(right), clues=clues
        )
    keys, joined_on = key_names(right.rowset), {column_name(value, select) for _, value in match.on}
    finer, condition = [key for key in keys if joined_on.issubset(key)], _unmet_condition(right, key)
    unchecked, if_repeated = (
        "",
        f"if {on if len(match.on) == 1 else 'that combination'} is not unique in {joined}",
    )
    if condition:
        cause = (
            f"{if_repeated}. It is tested as unique only where {condition}, which the join does not require."
        )
    elif match.null_safe and any(joined_on == set(each) for each in finer):
        cause = f"whose {on} is null once for each such row of {joined}, since nulls match each other here."
    elif finer:
        cause = f"for each match, since {joined} has one row per {listed(finer[0])}."
    elif keys:
        cause = f"{if_repeated}, whose known key is {key_text(keys[0])}."
    else:
        cause, unchecked = if_repeated, f", and nothing checks that.{total}"
    effect = f"repeats a row of {repeated} {cause}{unchecked or total}"
    facts = {
        Clue.KEY_CONDITION_MISSING: condition,
        Clue.PART_OF_KEY: finer and not condition,
        Clue.OTHER_KEY: keys and not finer and not condition,
        Clue.BY_LABEL: any(suggests(LABEL, value) for _, value in match.on),
        Clue.OWN_ID: not keys and not condition and _is_own_id(joined_on, joined),
        Clue.INFLATES_TOTAL: inflates,
    }
    quiet = _only_passes_on(match) or (not inflates and _is_ordinary(link, match))
    return Occurrence(
        select,
        at,
        f"The join to {joined} on {on}",
        effect,
        quiet,
        table,
        key,
        about=joined_name(right),
        unchecked_ending=unchecked,
        clues=clues_where(facts),
    )


def _unmet_condition(right: FromItem, columns: tuple[str, ...]) -> str:
    """The condition under which these columns of the joined table would be unique."""
    table, _ = rows_of(right.rowset)
    keys = table.schema.partial_keys if table else ()
    return next((" ".join(key.where.split()) for key in keys if set(key.columns) <= set(columns)), "")


def _is_loose(link: Link, select: Select) -> bool:
    """An OR matches in several ways, and a condition that forgets the joined table matches all of it."""
    read = [readings_of(each.value, select) for each in link.conditions if each.value.inputs]
    forgets = any(len(each) > 1 for each in read) and all(each.isdisjoint(link.right) for each in read)
    return forgets or any(type(each.tree) is exp.Or for each in link.conditions)


def _is_own_id(columns: set[str], table: str) -> bool:
    """Whether it is one column such as `id`, or `store_id` in `dim_stores`."""
    thing, _, ending = next(iter(columns)).rpartition("_")
    return (
        len(columns) == 1
        and ending in _ID_ENDINGS
        and table.removesuffix("s").endswith(thing.removesuffix("s"))
    )


def _is_ordinary(link: Link, match: Match) -> bool:
    """Whether the join goes from a row to its details, to those in a range, or to the latest one."""
    constants = sum(len(each.value.inputs) < 2 for each in link.conditions)
    made = [origin(value) for pair in match.on for value in pair]
    is_latest = any(isinstance(each, Computed) and isinstance(each.tree, (exp.Max, exp.Min)) for each in made)
    return match.from_one or is_latest or len(link.conditions) > len(match.on) + constants


def _only_passes_on(match: Match) -> bool:
    """The joined side would be unique but for a join inside it, which has a note of its own."""
    values = [value for _, value in match.on]
    if not isinstance(values[0], Joined):
        return False
    rowset = values[0].reading.rowset
    while values := [each.inner for each in values if isinstance(each, Joined)]:
        while isinstance(rowset, Select) and len(rowset.inputs) == 1 and not _has_key(rowset, values):
            rowset = rowset.inputs[0]
        if _has_key(rowset, values):
            return True
        if not isinstance(rowset, Select) or not rowset.readings or keys_of(rowset):
            return False
        first = rowset.readings[0]
        values, rowset = (
            [each for each in values if isinstance(each, Joined) and each.reading is first],
            first.rowset,
        )
    return False


def _has_key(rowset: Rowset, values: list[Value]) -> bool:
    return any(set(values).issuperset(key) for key in keys_of(rowset))


RULE = Rule(
    "fan-out-join",
    (TOO_HIGH, DISAGREES),
    find,
    """A join repeats a row once for each row that it matches, and every sum and count after it grows.
    Silent where the joined side is known to be unique on the key: from a constraint, a uniqueness test, a
    GROUP BY or a de-duplication. A test with a `where` counts only if the query applies that condition.
    Folded where the query goes from a row to its details and adds up nothing of the repeated side.""",
    bad="""select s.region, sum(o.amount) as revenue
from orders o
left join stores s on s.store_id = o.store_id
group by s.region""",
    good="""select s.region, sum(o.amount) as revenue
from orders o
left join (select store_id, max(region) as region from stores group by store_id) s
  on s.store_id = o.store_id
group by s.region""",
)
