"""Carries two columns from one table's rows to the number, so that one query splits it in many ways.

Each row of the table is repeated once for each facet, a way of splitting, and given its value for that facet.
Every grouping after it is by facet and value too. Whether the parts still add up to the number is for the
caller to check: they do not where a basket is split by department and then counted.
"""

from collections.abc import Callable

from sqlglot import exp

from graph.compose.clauses import CHOOSE_ROWS
from graph.compose.columns import Columns
from graph.compose.joins import qualified
from graph.compose.pruning import is_total
from graph.compose.steps import NODE, STEP, Composition, Step, branches, items, repoint

FACET, VALUE = "walkback_facet", "walkback_slice"


def carry(
    composition: Composition, rows: exp.Select, key: str, split: Callable[[exp.Table], exp.Table]
) -> tuple[exp.Column, exp.Column] | None:
    """Changes `rows`, and gives its facet and value. None where the node's rows cannot be followed to it.

    `split` adds the two columns to the node's table. Rows that do not come from it have a null facet.
    """
    columns, reaching = Columns(composition, rows), set[str]()

    def is_start(item: exp.Expr) -> bool:
        return key in (item.meta.get(NODE), composition.results.get(item.meta.get(STEP, "")))

    def leading(select: exp.Select) -> exp.Table | None:
        """Of two inputs that come from the node, only the first carries, or a join would cross them."""
        tables = (each for each in items(select) if isinstance(each, exp.Table) and not _only_filters(each))
        return next((each for each in tables if is_start(each) or each.meta.get(STEP) in reaching), None)

    def carrying(table: exp.Table) -> tuple[exp.Column, exp.Column]:
        repoint(table, split(_bare(table)) if is_start(table) else copies[table.name])
        return qualified(exp.to_identifier(FACET), table), qualified(exp.to_identifier(VALUE), table)

    order = composition.reached_from(rows)
    for name in order:
        if _can_carry(step := composition.steps[name]) and any(map(leading, branches(step.query))):
            reaching.add(name)
    if not (top := leading(rows)):
        return None
    needed = set() if is_start(top) else {top.name}
    for name in (each for each in reversed(order) if each in needed):
        tables = filter(None, map(leading, branches(composition.steps[name].query)))
        needed.update(each.name for each in tables if not is_start(each))

    copies: dict[str, exp.Table] = {}
    for name in (each for each in order if each in needed):
        step = composition.steps[name]
        query = step.query.copy()
        selects = branches(query)
        for select in selects:
            if table := leading(select):
                if len(selects) > 1 or step.columns:
                    _spell_out_star(select, table, columns)
                _pass_on(select, table, *carrying(table))
            else:
                facet, value = exp.cast(exp.null(), "int"), exp.cast(exp.null(), "varchar")
                select.select(exp.alias_(facet, FACET), exp.alias_(value, VALUE), copy=False)
        names = [*step.columns, *map(exp.to_identifier, (FACET, VALUE))] if step.columns else []
        copies[name] = composition.add(f"{name.removeprefix('re_')}_split", Step(query, step.node, names))
    return carrying(top)


def _pass_on(select: exp.Select, table: exp.Table, facet: exp.Column, value: exp.Column) -> None:
    group, distinct = select.args.get("group"), select.args.get("distinct")
    if not (group and group.args.get("all")) and (group or any(map(is_total, select.expressions))):
        select.group_by(facet.copy(), value.copy(), copy=False)
    # A window sees all of one facet's rows, so it gives what it gave before.
    for window in select.find_all(exp.Window):
        if window.parent_select is select and not window.args.get("alias"):
            window.set("partition_by", [*(window.args.get("partition_by") or ()), facet.copy()])
    if distinct and (on := distinct.args.get("on")):
        distinct.set("on", exp.Tuple(expressions=[facet.copy(), *(on.expressions or [on.this])]))
        if order := select.args.get("order"):
            order.set("expressions", [exp.Ordered(this=facet.copy()), *order.expressions])
    if not _star_over(select, table):
        select.select(facet, value, copy=False)


def _star_over(select: exp.Select, table: exp.Table) -> exp.Expr | None:
    stars = (each for each in select.expressions if each.is_star)
    return next(
        (each for each in stars if each.text("table").lower() in ("", table.alias_or_name.lower())), None
    )


def _spell_out_star(select: exp.Select, table: exp.Table, columns: Columns) -> None:
    """Where outputs match by position, the two columns must come last."""
    star, names = _star_over(select, table), columns.names(table)
    if not star or not names.complete or (isinstance(star, exp.Star) and len(items(select)) > 1):
        return
    if not any(any(each.args.values()) for each in star.find_all(exp.Star)):
        listed = [qualified(exp.to_identifier(name), table) for name in names.listed]
        select.set(
            "expressions", [e for each in select.expressions for e in (listed if each is star else [each])]
        )


def _can_carry(step: Step) -> bool:
    parts = list(step.query.find_all(exp.SetOperation, exp.Subquery)) if len(branches(step.query)) > 1 else []
    if step.is_recursive or any(isinstance(each, (exp.Except, exp.Intersect)) for each in parts):
        return False
    return not any(
        each.args.get(clause) for each in (*parts, *branches(step.query)) for clause in CHOOSE_ROWS
    )


def _only_filters(table: exp.Table) -> bool:
    is_semi = isinstance(table.parent, exp.Join) and table.parent.kind in ("SEMI", "ANTI")
    return is_semi or bool(table.args.get("pivots") or table.alias_column_names)


def _bare(table: exp.Table) -> exp.Table:
    bare = table.copy()
    bare.set("alias", None)
    return bare
