from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import HazardVariant
from graph.sql.hazards.rule import DISAGREES, EMPTY, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import label, line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.joins import Condition, FromItem, JoinKind
from graph.sql.meaning.nulls import is_padded, rejected_by
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Joined, Value


def find(reach: Reach) -> Iterator[Occurrence]:
    for select in reach.each(Select):
        undone: set[FromItem] = set()
        for condition, clause, position in _tests(select):
            if (
                not any(isinstance(each, Joined) for each in (condition.value, *condition.value.inputs))
                and not select.links
            ):
                continue
            for value in sorted(rejected_by(condition.tree, select), key=lambda each: each.logic):
                reading = _optional_side(value, select, position)
                if reading and reading not in undone:
                    undone.add(reading)
                    yield _finding(condition.tree, clause, value, reading, select)


def _tests(select: Select) -> Iterator[tuple[Condition, str, int]]:
    """Each with its clause, and the number of joins that come before it."""
    for condition in select.where:
        yield condition, "The filter", len(select.links)
    for position, link in enumerate(select.links):
        if link.kind is JoinKind.INNER and link.left[0] is select.readings[0]:
            yield from ((condition, "The inner join on", position) for condition in link.conditions)


def _optional_side(value: Value, select: Select, position: int) -> FromItem | None:
    if not isinstance(value, Joined) or not (link := value.reading.padded_by):
        return None
    if value.reading.select is select:
        return value.reading if select.links.index(link) < position else None
    return value.reading if is_padded(value.reading) else None


def _finding(test: exp.Expr, clause: str, value: Value, reading: FromItem, select: Select) -> Occurrence:
    sql = quoted(test, select.binder.dialect)
    return Occurrence(
        select,
        line(test, select),
        f"{clause} {sql}",
        f"drops the rows with no match in {label(reading)}, which the outer join had kept.",
        # IS NOT NULL says that it is meant, and a later query may well want only some rows.
        bool(trees.null_test(test)) or reading.select is not select,
        *stored_as([value]),
        variant=HazardVariant.FILTER_UNDOES_OUTER_JOIN,
        about=(sql,),
    )


RULE = Rule(
    "outer-join-undone",
    (TOO_LOW, EMPTY, DISAGREES),
    find,
    """An outer join fills the missing side with nulls, and a later WHERE or inner join on that side rejects
    them, so it acts as an inner join. Silent for `IS NULL`, for `OR ... IS NULL` and through COALESCE.""",
    bad="""select o.order_id, r.amount as refunded
from orders o
left join refunds r on r.order_id = o.order_id
where r.status = 'paid'""",
    good="""select o.order_id, r.amount as refunded
from orders o
left join refunds r on r.order_id = o.order_id and r.status = 'paid'""",
)
