"""PIVOT, UNPIVOT and MATCH_RECOGNIZE: clauses that give a relation other columns."""

from itertools import product
from math import prod

from sqlglot import exp

from graph.core.sql_types import ANY, Role
from graph.sql.bind import flow as flows
from graph.sql.bind import stars
from graph.sql.bind.expressions import bind_value, decide_rows
from graph.sql.bind.flow import AGGREGATED, Flow
from graph.sql.bind.relation import Field, Relation
from graph.sql.bind.scope import Scope, Source
from graph.sql.dialects import traits


def bind_pivot(pivot: exp.Expr, scope: Scope) -> Relation:
    """The scope holds what is pivoted. The rows returned are only what the pivot adds."""
    relation = _unpivot(pivot, scope) if pivot.args.get("unpivot") else _pivot(pivot, scope)
    relation.branches = tuple(source.relation for source in scope.sources)
    return relation


def _pivot(pivot: exp.Expr, scope: Scope) -> Relation:
    # DuckDB's PIVOT statement has the keys where the clause has its aggregates.
    is_statement = bool(pivot.this)
    aggregates = (pivot.args.get("using") or []) if is_statement else pivot.expressions
    lists = pivot.expressions if is_statement else pivot.args.get("fields") or []
    keys = [each.this if isinstance(each, exp.In) else each for each in lists]
    key_flow = flows.merged(bind_value(_as_value(key), scope).traced() for key in keys)
    rows: Flow = {}
    if group := pivot.args.get("group"):
        kept = [bind_value(each, scope, each.alias_or_name.lower()) for each in group.expressions]
    else:
        kept = _others(scope.fields, [*map(_as_value, keys), *aggregates])
    for field in kept:
        flows.add_deciding(rows, field.flow, Role.GROUP, field.via | scope.binder.lines_of(pivot))
    values = []
    for aggregate in aggregates or [exp.Count(this=exp.Star())]:
        flow = dict(bind_value(aggregate, scope).traced())
        flows.add_value(flow, key_flow, AGGREGATED)
        values.append(flow)
    scope.binder.spend(prod(len(each.expressions) for each in lists) * len(values))
    names = _pivot_names(pivot, lists, aggregates, scope.binder.dialect)
    if names is None:
        return Relation([*kept, Field(ANY, flows.merged(values))], rows, pivot)
    made = [Field(name, values[index % len(values)], tree=pivot) for index, name in enumerate(names)]
    return Relation(kept + made, rows, pivot)


def _pivot_names(
    pivot: exp.Expr, lists: list[exp.Expr], aggregates: list[exp.Expr], dialect: str
) -> list[str] | None:
    """For each value, a name for each aggregate. None where the data decides the columns."""
    if not all(isinstance(each, exp.In) and each.expressions for each in lists):
        return None
    if any(isinstance(each.expressions[0], (exp.PivotAny, exp.Query)) for each in lists):
        return None
    names = []
    for values in product(*(each.expressions for each in lists)):
        label = "_".join(_label(value, dialect) for value in values)
        for aggregate in aggregates or [pivot]:
            suffix = aggregate.alias if aggregate is not pivot else ""
            if len(aggregates) > 1 and not suffix:
                suffix = aggregate.sql(dialect)
            if not suffix or (len(aggregates) == 1 and traits(dialect).pivot_omits_lone_aggregate):
                names.append(
                    f"_{label}" if traits(dialect).pivot_aggregate_first and label[:1].isdigit() else label
                )
            else:
                names.append(
                    f"{suffix}_{label}" if traits(dialect).pivot_aggregate_first else f"{label}_{suffix}"
                )
    return [name.lower() for name in names]


def _label(value: exp.Expr, dialect: str) -> str:
    if value.alias:
        return value.alias
    if isinstance(value, exp.Tuple):
        return "_".join(_label(each, dialect) for each in value.expressions)
    if value.is_string and traits(dialect).pivot_keeps_quotes:
        return f"'{value.name}'"
    return value.name or value.sql(dialect)


def _unpivot(pivot: exp.Expr, scope: Scope) -> Relation:
    if pivot.this:
        into = pivot.args.get("into")
        entries = pivot.expressions
        label = into.this.name if into else "name"
        names = [each.name for each in into.expressions] if into else ["value"]
    else:
        (listed, *_) = pivot.args["fields"]
        entries, label = listed.expressions, listed.this.name
        names = [each.name for value in pivot.expressions for each in _spread(value)]
    groups: list[list[Field]] = []
    used: list[exp.Expr] = []
    for entry in entries:
        entry = entry.this if isinstance(entry, (exp.Alias, exp.PivotAlias)) else entry
        if stars.is_star(entry):
            expanded = stars.expand(entry, scope)
            groups += [[field] for field in expanded]
            used += [exp.column(field.name) for field in expanded]
        else:
            columns = [_as_value(each) for each in _spread(entry)]
            groups.append([bind_value(each, scope) for each in columns])
            used += columns
    lines = scope.binder.lines_of(pivot)
    rows: Flow = {}
    values = []
    for index, name in enumerate(names):
        flow = flows.computed(flows.merged(group[index].traced() for group in groups if index < len(group)))
        values.append(Field(name.lower(), flow, lines, tree=pivot))
        if not pivot.args.get("include_nulls"):
            flows.add_deciding(rows, flow, Role.FILTER, lines, implied=True)
    labels = [Field(label.lower(), {flows.CONSTANT: lines}, tree=pivot)]
    made = values + labels if traits(scope.binder.dialect).unpivot_values_first else labels + values
    return Relation(_others(scope.fields, used) + made, rows, pivot)


def bind_match(match: exp.Expr, scope: Scope) -> None:
    """MATCH_RECOGNIZE replaces the scope's sources with its result."""
    inner = scope.without_sources()
    whole = Relation(scope.fields, scope.rows)
    variables = {column.table.lower() for column in match.find_all(exp.Column) if column.table}
    inner.sources = [Source((), whole), *(Source((name,), whole, qualified_only=True) for name in variables)]
    inner.fields, inner.rows = scope.fields, scope.rows
    keys = match.args.get("partition_by") or []
    for key in keys:
        decide_rows(key, inner, Role.GROUP, scope.rows)
    if order := match.args.get("order"):
        decide_rows(order, inner, Role.ORDER, scope.rows)
    for definition in match.args.get("define") or ():
        decide_rows(definition, inner, Role.FILTER, scope.rows)
    every_row = match.text("rows").upper().startswith("ALL")
    fields = list(scope.fields) if every_row else [bind_value(key, inner, key.name.lower()) for key in keys]
    for measure in match.args.get("measures") or ():
        item = measure.this if isinstance(measure, exp.MatchRecognizeMeasure) else measure
        fields.append(bind_value(item, inner, item.alias_or_name.lower()))
    scope.fields = fields
    scope.sources = [Source((match.alias.lower(),), whole.with_fields(fields), match)]


def _others(fields: list[Field], trees: list[exp.Expr]) -> list[Field]:
    """The fields that none of the trees name."""
    used = {column.name.lower() for tree in trees for column in tree.find_all(exp.Column)}
    return [
        Field(ANY, flows.skipping(field.flow, used), field.via) if field.name == ANY else field
        for field in fields
        if field.name not in used
    ]


def _spread(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _as_value(node: exp.Expr) -> exp.Expr:
    return exp.Column(this=node.copy()) if isinstance(node, exp.Identifier) else node
