"""A query's metric definition: its aggregates, filters and grain, wherever in it they are."""

from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import Shape
from graph.sql.bind.calls import has_aggregate, sql_text
from graph.sql.bind.relation import Relation
from graph.sql.unset_filters import is_unset_filter


def shape_of(result: Relation, dialect: str) -> Shape:
    selects = [each for each in _feeding(result) if isinstance(each.tree, exp.Select)]
    aggregates: list[exp.Expr] = []
    filters: list[exp.Expr] = []
    grain: list[exp.Expr] | None = None
    for select in selects:
        values = [
            field.tree for field in select.fields if field.tree and field.tree.parent_select is select.tree
        ]
        own = [value for value in values if has_aggregate(value)]
        own += [
            each.unalias()
            for value in values
            for subquery in value.find_all(exp.Select)
            for each in subquery.expressions
            if has_aggregate(each)
        ]
        aggregates += own
        filters += [each for each in _conditions(select) if not is_unset_filter(each)]
        if grain is None and (select.tree.args.get("group") or any(map(has_aggregate, values))):  # type: ignore[union-attr]
            grain = _keys(select)

    def texts(trees: list[exp.Expr]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sql_text(tree, dialect) for tree in trees))

    return Shape(texts(aggregates), texts(filters), texts(grain or []))


def _feeding(result: Relation) -> list[Relation]:
    """The result and every relation that it is made from, nearest first."""
    found = [result]
    seen = {id(result)}
    for relation in found:
        sources = [source.relation for source in relation.scope.sources] if relation.scope else []
        for each in (*relation.branches, *sources):
            if id(each) not in seen:
                seen.add(id(each))
                found.append(each)
    return found


def _conditions(select: Relation) -> Iterator[exp.Expr]:
    for key in ("prewhere", "where", "having", "qualify"):
        if select.tree and (clause := select.tree.args.get(key)):
            condition = clause.this.unnest()
            yield from condition.flatten() if isinstance(condition, exp.And) else [condition]


def _keys(select: Relation) -> list[exp.Expr]:
    group = select.tree.args.get("group") if select.tree else None
    if not group:
        return []
    if group.args.get("all") and not group.expressions:
        return [
            field.tree
            for field in select.fields
            if field.tree and field.tree.find(exp.Column) and not has_aggregate(field.tree)
        ]
    keys = []
    for key in group.iter_expressions():
        chosen = select.fields[int(key.name) - 1 :][:1] if key.is_int else []
        keys.append((chosen[0].tree or exp.column(chosen[0].name)) if chosen else key)
    return keys
