from collections.abc import Iterator

from sqlglot import exp

from graph.sql.bind.spans import line_of
from graph.sql.dialects import traits
from graph.sql.hazards.picks import Pick, picks
from graph.sql.hazards.rule import DISAGREES, UNSTABLE, Occurrence, Rule
from graph.sql.hazards.wording import column_name, first_line, line, listed, quoted
from graph.sql.meaning import trees
from graph.sql.meaning.equalities import is_constant
from graph.sql.meaning.grain import input_keys
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.rowsets import Rowset, SetOperation
from graph.sql.meaning.selects import Select


def find(reach: Reach) -> Iterator[Occurrence]:
    for rowset in (*reach.each(Select), *reach.each(SetOperation)):
        for query in rowset.cuts:
            if _cuts_blindly(query, rowset):
                at = line_of(query.args.get("limit") or query.args["offset"]) or first_line(rowset)
                yield Occurrence(
                    rowset,
                    at,
                    "The row limit",
                    "has no ORDER BY, so which rows it keeps can change from run to run.",
                )
        if isinstance(rowset, Select) and traits(reach.dialect).rownum and not _is_sorted(rowset):
            for test, value in rowset.where:
                if any(each.name == "rownum" for each in value.inputs):
                    yield Occurrence(
                        rowset,
                        line(test, rowset),
                        "The test of ROWNUM",
                        "comes before any ORDER BY, so which rows it keeps can change from run to run.",
                    )
    for pick in picks(reach):
        if not pick.deciding and not _has_one_row(pick):
            yield _unordered(pick, reach)
    for value, call in reach.expressions(exp.First, exp.Last, exp.AnyValue):
        window = trees.window_over(call)
        if not call.find(exp.Order, exp.HavingMax) and not (window and window.args.get("order")):
            effect = "takes any row of its group, which matters if they differ."
            subject = quoted(call, reach.dialect)
            yield Occurrence(value, line(call, value.select), subject, effect, quiet=True, about=(subject,))


def _cuts_blindly(query: exp.Expr, rowset: Rowset) -> bool:
    if query.args.get("order") or trees.row_limit(query) == 0 or isinstance(trees.holder(query), exp.Exists):
        return False
    if not isinstance(rowset, Select):
        return True
    limit = query.args.get("limit")
    options = limit and limit.args.get("limit_options")
    if limit and options and options.args.get("percent") and trees.number(limit.expression) == 100:
        return False
    one_row = rowset.group == [] or () in input_keys(rowset) or all(map(is_constant, rowset.values))
    return not one_row and not _is_sorted(rowset) and not rowset.order


def _is_sorted(select: Select) -> bool:
    """Whether the rows come sorted: engines keep the order of a lone subquery."""
    return len(select.inputs) == 1 and isinstance(select.inputs[0], Select) and bool(select.inputs[0].order)


def _has_one_row(pick: Pick) -> bool:
    select = pick.select
    keys = (
        input_keys(select)
        if select.group is None or isinstance(pick.tree, exp.ArrayAgg)
        else [tuple(select.group)]
    )
    return any(set(pick.among).issuperset(key) for key in keys)


def _unordered(pick: Pick, reach: Reach) -> Occurrence:
    among = listed(column_name(each, pick.select) for each in pick.among)
    rows = f" among rows with the same {among}" if among else ""
    effect = f"has no order{rows}, so which comes first can change from run to run."
    # Numbering all the rows in any order is a common way to make up a key.
    is_ordinary = not pick.among and not reach.decides_rows(pick.part) and pick.name == "ROW_NUMBER()"
    return Occurrence(pick.part, line(pick.tree, pick.select), pick.name, effect, is_ordinary)


RULE = Rule(
    "unordered-pick",
    (UNSTABLE, DISAGREES),
    find,
    """LIMIT, ROW_NUMBER or DISTINCT ON with no order takes whichever row the engine meets first, and that
    changes with the plan and the layout of the data. Ordering by a constant, or by the partition's own
    columns, is no order. Silent where there is only one row to pick.""",
    bad="""select distinct on (customer_id) customer_id, email
from customer_versions""",
    good="""select distinct on (customer_id) customer_id, email
from customer_versions
order by customer_id, version desc""",
)
