from collections.abc import Iterator

from sqlglot import exp

from graph.sql.hazards.names import ARRIVAL, suggests
from graph.sql.hazards.picks import picks
from graph.sql.hazards.rule import DISAGREES, STALE, UNSTABLE, Occurrence, Rule
from graph.sql.hazards.wording import column_name, line, listed, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.reach import Part, Reach
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Value, origin


def find(reach: Reach) -> Iterator[Occurrence]:
    for pick in picks(reach):
        order = pick.deciding
        if not order or pick.name in ("LAG()", "LEAD()", "NTILE()"):
            continue
        first, descending = order[0]
        if descending != (pick.name == "LAST_VALUE()") and suggests(ARRIVAL, first):
            yield _finding(pick.part, pick.tree, first, pick.among, pick.select)
    for value, call in reach.expressions(exp.ArgMax, exp.HavingMax):
        if suggests(ARRIVAL, first := value.select.value(call.expression)):
            yield _finding(value, call, first, value.select.group or [], value.select)
    for value, test in reach.expressions(exp.EQ):
        for one, other in ((test.this, test.expression), (test.expression, test.this)):
            time = value.select.value(one) if isinstance(one, exp.Column) else None
            if time and suggests(ARRIVAL, time) and _is_latest_of_its_key(value.select.value(other)):
                yield _finding(value, test, time, [], value.select)


def _is_latest_of_its_key(value: Value) -> bool:
    """The latest load of the whole table is a snapshot, and another matter."""
    made = origin(value)
    if not isinstance(made, Computed):
        return False
    if made.rowsets:
        return bool(made.inputs) and made.tree.find(exp.Max) is not None
    by_key = made.select.group or made.tree.args.get("partition_by")
    return isinstance(trees.called(made.tree), exp.Max) and bool(by_key)


def _finding(part: Part, tree: exp.Expr, arrival: Value, among: list[Value], select: Select) -> Occurrence:
    key = listed(column_name(each, select) for each in among)
    subject = f"The latest row{f' for each {key}' if key else ''} is chosen by {column_name(arrival, select)}"
    effect = ", which is when it arrived, so an old version that arrives late replaces the newer one."
    return Occurrence(part, line(tree, select), subject, effect, False, *stored_as([*among, arrival]))


RULE = Rule(
    "latest-by-arrival",
    (STALE, UNSTABLE, DISAGREES),
    find,
    """The row that arrived last is not always the newest: after a replay or a backfill an old version wins.
    A column is taken for a time of arrival by its name, such as `_loaded_at` or `_fivetran_synced`. Silent
    where the order begins with the source's own time or sequence.""",
    bad="""select distinct on (order_id) order_id, status
from order_versions
order by order_id, _loaded_at desc""",
    good="""select distinct on (order_id) order_id, status
from order_versions
order by order_id, updated_at desc, _loaded_at desc""",
)
