"""One SELECT, clause by clause."""

from sqlglot import exp

from graph.core.sql_types import ANY, Role
from graph.sql.bind import flow as flows
from graph.sql.bind import stars
from graph.sql.bind.expressions import bind_value, decide_rows
from graph.sql.bind.flow import Flow
from graph.sql.bind.items import bind_items
from graph.sql.bind.lookup import whole_row
from graph.sql.bind.pivots import bind_match
from graph.sql.bind.refusals import refuse
from graph.sql.bind.relation import Field, Relation, lost_position
from graph.sql.bind.scope import Clause, Scope
from graph.sql.bind.sources import add_followers, add_item
from graph.sql.bind.suffixes import bind_suffixed
from graph.sql.dialects import traits

_FILTERS = (
    ("prewhere", Clause.WHERE),
    ("where", Clause.WHERE),
    ("connect", Clause.WHERE),
    ("having", Clause.HAVING),
    ("qualify", Clause.QUALIFY),
)
_GROUPINGS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)


def bind_select(tree: exp.Expr, scope: Scope, ordered: bool | None) -> Relation:
    """The scope is the SELECT's own, and may already hold sources."""
    args = tree.args
    if source := args.get("from_"):
        scope.fields = add_item(source.this, scope)
    scope.fields = add_followers(tree, scope.fields, scope)
    if match := args.get("match"):
        bind_match(match, scope)
    if traits(scope.binder.dialect).global_aliases:
        scope.inline_aliases = _inline_aliases(tree)
    scope.clause = Clause.SELECT
    suffixed = bind_suffixed(tree.expressions, scope)
    fields, plain = bind_items(tree.expressions, scope) if suffixed is None else (suffixed, suffixed)
    scope.binder.spend(len(fields))
    if excluded := args.get("exclude"):
        names = {each.name.lower() for each in excluded}
        fields = [field for field in fields if field.name not in names]
    relation = Relation(fields, scope.rows, tree)
    relation.scope = scope
    relation.starred = _starred(tree, scope)
    for key, clause in _FILTERS:
        if condition := args.get(key):
            scope.clause = clause
            for part in condition.iter_expressions():
                decide_rows(part, scope, Role.FILTER, scope.rows)
    if _keeps_first_rows(tree, scope):
        relation.rows = scope.rows = flows.stated(scope.rows, Role.ORDER)
    if group := args.get("group"):
        _bind_group(group, relation, plain, scope)
    scope.clause = Clause.ORDER
    if distinct := args.get("distinct"):
        _bind_distinct(distinct, relation, scope)
    bind_order(tree, relation, scope, ordered)
    _bind_layout(tree, scope)
    return _as_one_value(tree, relation, scope.binder.dialect)


def bind_order(tree: exp.Expr, relation: Relation, scope: Scope, ordered: bool | None) -> None:
    """`ordered` says whether the reader depends on the order: it does, may (None) or does not."""
    args = tree.args
    limit, distinct = args.get("limit"), args.get("distinct")
    picks = limit or args.get("offset") or (isinstance(distinct, exp.Distinct) and distinct.args.get("on"))
    if order := args.get("order"):
        into: Flow = relation.rows if picks or ordered is not False else {}
        for each in order.expressions:
            _add_key(each.this, relation, scope, Role.ORDER, into, implied=not (picks or ordered))
    for bound in (limit, args.get("offset")):
        if bound:
            for key in bound.expressions:  # ClickHouse's LIMIT n BY key
                _add_key(key, relation, scope, Role.DISTINCT, relation.rows)
            if isinstance(bound.expression, exp.Subquery):
                decide_rows(bound.expression, scope, Role.FILTER, relation.rows)


def deduplicate(fields: list[Field], into: Flow, lines: flows.Lines, role: Role = Role.DISTINCT) -> None:
    for field in fields:
        flows.add_deciding(into, field.flow, role, field.via | lines, implied=True)


def _keeps_first_rows(tree: exp.Expr, scope: Scope) -> bool:
    """Whether a subquery's order decides which rows are kept, through LIMIT or Oracle's ROWNUM."""
    if tree.args.get("limit"):
        return not tree.args.get("order")
    where = tree.args.get("where") if traits(scope.binder.dialect).rownum else None
    return bool(where and any(each.name.lower() == "rownum" for each in where.find_all(exp.Column)))


def _bind_group(group: exp.Expr, relation: Relation, plain: list[Field], scope: Scope) -> None:
    scope.clause = Clause.GROUP
    if group.args.get("all") and not group.expressions:
        for field in plain:
            if not (field.tree and field.tree.find(exp.Window)):
                flows.add_deciding(scope.rows, field.flow, Role.GROUP, field.via)
    pending = list(group.iter_expressions())
    while pending:
        key = pending.pop()
        if isinstance(key, _GROUPINGS):
            pending += key.iter_expressions()
        else:
            _add_key(key, relation, scope, Role.GROUP, scope.rows)


def _bind_distinct(distinct: exp.Expr, relation: Relation, scope: Scope) -> None:
    if on := distinct.args.get("on"):
        for key in on.expressions if isinstance(on, exp.Tuple) else [on.unnest()]:
            _add_key(key, relation, scope, Role.DISTINCT, scope.rows)
    else:
        deduplicate(relation.fields, scope.rows, flows.NO_LINES)


def _add_key(
    key: exp.Expr, relation: Relation, scope: Scope, role: Role, into: Flow, implied: bool = False
) -> None:
    """A key to group or sort by, which may be a select item's position or name."""
    fields = relation.fields
    chosen: list[Field] = []
    if isinstance(key, exp.Literal) and key.is_int:
        before = fields[: int(key.name)]
        if any(field.name == ANY for field in before):
            unplaced = flows.merged(field.traced() for field in fields if field.name == ANY)
            chosen = [lost_position(unplaced, scope.binder.lines_of(key))]
        else:
            chosen = before[-1:]
            if int(key.name) > len(fields):
                refuse(
                    scope, f"there is no column number {key.name} to {role} by", scope.binder.lines_of(key)
                )
    elif isinstance(key, (exp.Column, exp.Var)) and not key.args.get("table") and role is not Role.GROUP:
        name = key.name.lower()
        chosen = list(relation.named(name)[:1]) or (fields if name == "all" else [])
    if not chosen:
        decide_rows(key, scope, role, into, implied)
    for field in chosen:
        scope.binder.bound(key, field, None)
        flows.add_deciding(into, field.flow, role, field.via | scope.binder.lines_of(key), implied)


def _bind_layout(tree: exp.Expr, scope: Scope) -> None:
    """These clauses decide nothing, though they name columns."""
    for key in ("distribute", "sort", "cluster"):
        if clause := tree.args.get(key):
            bind_value(clause, scope)


def _starred(tree: exp.Expr, scope: Scope) -> tuple[str, ...]:
    tables: list[str] = []
    for item in tree.expressions:
        if type(item) is not exp.Alias and stars.is_star(item):
            star = item.this if isinstance(item, exp.Column) else item
            if isinstance(star, exp.Star) and not any(star.args.values()):
                qualifier = item.text("table").lower()
                for source in scope.sources:
                    if not qualifier or source.name[-1:] == (qualifier,):
                        tables += source.relation.starred
    return tuple(dict.fromkeys(tables))


def _inline_aliases(tree: exp.Expr) -> dict[str, exp.Expr]:
    """In ClickHouse an alias given anywhere in a SELECT holds everywhere in it."""
    nodes = tree.walk(
        prune=lambda node: node is not tree and isinstance(node, (exp.Query, exp.Join, exp.Star))
    )
    return {node.alias.lower(): node for node in nodes if isinstance(node, exp.Alias)}


def _as_one_value(tree: exp.Expr, relation: Relation, dialect: str) -> Relation:
    """T-SQL's FOR JSON and FOR XML, and BigQuery's SELECT AS VALUE."""
    if tree.args.get("for_") and not isinstance(tree.parent, exp.Subquery):
        return relation.with_fields([whole_row(relation.fields, "_col0")])
    if tree.args.get("kind") == "VALUE" and len(relation.fields) == 1:
        return relation.with_fields(stars.members(relation.fields[0], dialect))
    return relation
