"""Anything that gives rows, with its CTEs."""

from sqlglot import exp

from graph.sql.bind import flow as flows
from graph.sql.bind.calls import is_unknown, unknown_reason
from graph.sql.bind.expressions import bind_value
from graph.sql.bind.identifiers import folded
from graph.sql.bind.limits import MOST_RECURSIVE_ROUNDS
from graph.sql.bind.lookup import whole_row
from graph.sql.bind.pivots import bind_pivot
from graph.sql.bind.relation import Field, Relation, unknown_relation
from graph.sql.bind.scope import Clause, Scope, Source
from graph.sql.bind.selects import bind_order, bind_select
from graph.sql.bind.set_operations import bind_set_operation
from graph.sql.bind.sources import add_item, renamed
from graph.sql.dialects import traits


def bind_query(tree: exp.Expr, outer: Scope, ordered: bool | None = None) -> Relation:
    scope = Scope(outer.binder, outer, tree)
    bind_ctes(tree, scope)
    if isinstance(tree, exp.Select):
        return bind_select(tree, scope, ordered)
    if isinstance(tree, exp.SetOperation):
        relation = bind_set_operation(tree, scope)
    elif isinstance(tree, (exp.Subquery, exp.Paren)):
        picks = tree.args.get("limit") and not tree.args.get("order")
        relation = bind_query(tree.this, scope, True if picks else ordered)
    elif isinstance(tree, exp.Values):
        return _values(tree, scope)
    elif isinstance(tree, exp.Pivot):
        scope.fields = add_item(tree.this, scope)
        relation = bind_pivot(tree, scope)
        flows.add(relation.rows, scope.rows)
    elif isinstance(tree, (exp.Table, exp.Unnest)):
        return Relation(add_item(tree, scope), scope.rows, tree)
    elif isinstance(tree, (exp.Insert, exp.Update, exp.Delete, exp.Merge)):
        return scope.binder.modify(tree, scope)
    else:
        why = (
            unknown_reason(tree)
            if is_unknown(tree)
            else f"{tree.key.upper()} is not a query that can be traced"
        )
        return unknown_relation(why, (), scope.binder.lines_of(tree))
    return _with_own_order(tree, relation, scope, ordered)


def bind_ctes(tree: exp.Expr, scope: Scope) -> None:
    clause = tree.args.get("with_")
    if not clause:
        return
    scope.ctes = dict(scope.ctes)
    for cte in clause.expressions:
        name = folded(cte.args["alias"].this, scope.binder.dialect)
        if cte.args.get("scalar"):
            scope.macros = scope.macros | {name.lower(): cte.this}
        elif _may_recur(cte, clause, scope.binder.dialect) and (anchor := _anchor(cte.this, name.lower())):
            _bind_recursive(name, cte, anchor, scope)
        else:
            scope.ctes[name] = renamed(bind_query(cte.this, scope), cte.args.get("alias"), scope)


def _may_recur(cte: exp.Expr, clause: exp.Expr, dialect: str) -> bool:
    if clause.args.get("recursive"):
        return True
    if not traits(dialect).implicit_recursion:
        return False
    if not traits(dialect).cte_may_read_namesake_table:
        return True
    # Here the name can also mean a table. It must, where a recursion could never end.
    name = cte.alias.lower()
    body = cte.this.unnest()
    tables = body.find_all(exp.Table) if isinstance(body, exp.Union) else ()
    readers = (each.parent_select for each in tables if not each.db and each.name.lower() == name)
    return any(_can_run_dry(select) for select in readers if select)


def _can_run_dry(select: exp.Select) -> bool:
    computes = any(not isinstance(each.unalias(), (exp.Column, exp.Star)) for each in select.expressions)
    is_outermost = isinstance(select.parent, exp.Union)
    return bool(select.args.get("joins") or not is_outermost or (computes and select.args.get("where")))


def _anchor(body: exp.Expr, name: str) -> exp.Expr | None:
    """The first branch of a union whose later branches read the CTE itself."""
    body = first = body.unnest()
    while isinstance(first, exp.Union):
        first = first.this.unnest()

    def reads_itself(tree: exp.Expr) -> bool:
        return any(not table.db and table.name.lower() == name for table in tree.find_all(exp.Table))

    return first if first is not body and reads_itself(body) and not reads_itself(first) else None


def _bind_recursive(name: str, cte: exp.Expr, anchor: exp.Expr, scope: Scope) -> None:
    """Each round carries inputs one column further, until none is new."""
    alias = cte.args.get("alias")
    start = Scope(scope.binder, scope)
    bind_ctes(cte.this.unnest(), start)
    relation = renamed(bind_query(anchor, start), alias, scope)
    for _ in range(MOST_RECURSIVE_ROUNDS):
        scope.ctes[name] = before = relation
        relation = renamed(bind_query(cte.this, scope), alias, scope)
        if [field.traced() for field in relation.fields] == [field.traced() for field in before.fields]:
            break
    else:
        scope.binder.note(
            f"{name} was followed for {MOST_RECURSIVE_ROUNDS} rounds only", scope.binder.lines_of(cte)
        )
    scope.ctes[name] = relation.with_fields(relation.fields + _search_columns(cte, relation))


def _search_columns(cte: exp.Expr, relation: Relation) -> list[Field]:
    """The columns that SEARCH and CYCLE add."""
    clauses = [cte.parent.args.get(key) for key in ("search", "cycle")] if cte.parent else []
    return [
        whole_row(
            [key] if (key := relation.find(clause.name.lower())) else relation.fields, added.name.lower()
        )
        for clause in filter(None, clauses)
        for added in filter(None, (clause.expression, clause.args.get("using")))
    ]


def _with_own_order(tree: exp.Expr, relation: Relation, scope: Scope, ordered: bool | None) -> Relation:
    """ORDER BY and LIMIT after a set operation or a bracket see only the result's columns."""
    if not tree.args.get("order"):
        return relation
    result = Relation(relation.fields, dict(relation.rows), tree)
    result.branches = (relation,)
    scope.sources, scope.fields, scope.clause = [Source((), relation)], relation.fields, Clause.ORDER
    bind_order(tree, result, scope, ordered)
    return result


def _values(tree: exp.Values, scope: Scope) -> Relation:
    columns: list[flows.Flow] = []
    # With no FROM of its own, these rows are those of the subqueries in them.
    rows = flows.merged(scope.binder.subquery(each, scope).rows for each in _subqueries(tree))
    scope.clause = Clause.SELECT
    for row in tree.expressions:
        for index, value in enumerate(_cells(row, scope.binder.dialect)):
            if index == len(columns):
                columns.append({flows.CONSTANT: scope.binder.lines_of(value)})
            if not isinstance(value, (exp.Literal, exp.Null, exp.Boolean)):
                field = bind_value(value, scope)
                flows.add(
                    columns[index],
                    {key: path for key, path in field.traced().items() if key != flows.CONSTANT},
                )
    prefix, start = traits(scope.binder.dialect).values_columns
    fields = [Field(f"{prefix}{number}", flow, tree=tree) for number, flow in enumerate(columns, start)]
    return Relation(fields, rows, tree)


def _cells(row: exp.Expr, dialect: str) -> list[exp.Expr]:
    if traits(dialect).values_row_keyword and isinstance(row, exp.Tuple) and len(row.expressions) == 1:
        row = row.expressions[0]  # sqlglot wraps ROW(...) in a tuple of one.
    is_row = isinstance(row, exp.Tuple) or (isinstance(row, exp.Anonymous) and row.name.lower() == "row")
    return row.expressions if is_row else [row]


def _subqueries(tree: exp.Expr) -> list[exp.Expr]:
    nodes = tree.walk(prune=lambda node: isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Query)]
