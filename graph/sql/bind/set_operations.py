"""UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence

from sqlglot import exp

from graph.core.sql_types import ANY, Role
from graph.sql.bind import flow as flows
from graph.sql.bind.flow import Flow, Lines
from graph.sql.bind.refusals import refuse
from graph.sql.bind.relation import Field, Relation, by_position, lost_position
from graph.sql.bind.scope import Scope
from graph.sql.bind.selects import deduplicate
from graph.sql.dialects import traits


def bind_set_operation(tree: exp.Expr, scope: Scope) -> Relation:
    # A chain of a thousand unions is a tree a thousand deep, so it is followed in a loop.
    chain = [tree]
    while isinstance(first := chain[-1].this, exp.SetOperation) and not first.args.get("with_"):
        chain.append(first)
    query = scope.binder.query
    result = query(first, scope)
    for operation in reversed(chain):
        left, result = result, combine(operation, result, query(operation.expression, scope), scope)
        # Nothing reads the steps within a run, and together they grow with the square of its length.
        if operation is not chain[-1] and continues(left, operation):
            left.forget_columns()
    return result


def continues(relation: Relation, operation: exp.Expr) -> bool:
    """Whether the left side is more of the same run of operators."""
    tree = relation.tree
    if tree is None or type(tree) is not type(operation) or len(relation.branches) != 2 or cuts(tree):
        return False
    return all(bool(tree.args.get(key)) == bool(operation.args.get(key)) for key in ("distinct", "by_name"))


def cuts(tree: exp.Expr) -> list[exp.Expr]:
    queries = [tree]
    while isinstance(queries[-1].parent, exp.Subquery):
        queries.append(queries[-1].parent)
    return [each for each in queries if each.args.get("limit") or each.args.get("offset")]


def combine(operation: exp.Expr, left: Relation, right: Relation, scope: Scope) -> Relation:
    rows = flows.merged([left.rows, right.rows])
    lines = scope.binder.lines_of(operation.expression)
    _check_columns(operation, left, right, scope, lines)
    if isinstance(operation, exp.Except):
        fields = left.fields
        for field in right.fields:
            flows.add_deciding(rows, field.flow, Role.FILTER, field.via)
        deduplicate(fields, rows, flows.NO_LINES, Role.FILTER)
    else:
        by_name = operation.args.get("by_name")
        fields = _by_name(operation, left, right, scope) if by_name else _by_position(left, right, lines)
        if isinstance(operation, exp.Intersect):
            deduplicate(fields, rows, flows.NO_LINES, Role.FILTER)
        elif operation.args.get("distinct"):
            deduplicate(fields, rows, flows.NO_LINES)
    relation = Relation(fields, rows, operation)
    relation.branches = (left, right)
    return relation


def _check_columns(operation: exp.Expr, left: Relation, right: Relation, scope: Scope, lines: Lines) -> None:
    if left.is_open or right.is_open:
        return
    word = operation.key.upper()
    if not operation.args.get("by_name"):
        if len(left.fields) != len(right.fields):
            refuse(
                scope,
                f"its {word} has {len(left.fields)} columns on one side and {len(right.fields)} on the other",
                lines,
            )
        return
    is_strict = traits(scope.binder.dialect).strict_union_by_name and not (
        operation.text("side") or operation.text("kind")
    )
    if is_strict and (odd := {field.name for field in left.fields} ^ {field.name for field in right.fields}):
        refuse(scope, f"only one side of its {word} BY NAME has {', '.join(sorted(odd))}", lines)


def _stacked(first: Field, other: Flow, others: Sequence[Field] = ()) -> Field:
    """Where the branches' types are seen to differ, the first is not the result's."""
    kind = first.type if all(each.type in ("", first.type) for each in others) else ""
    flow = dict(first.traced())
    flows.add(flow, other)
    return Field(first.name, flow, flows.NO_LINES, kind, first.tree, first.spelled)


def _by_position(left: Relation, right: Relation, lines: Lines) -> list[Field]:
    if not left.is_open:
        others = by_position(right.fields, [field.name for field in left.fields], flows.NO_LINES)
        paired = [
            _stacked(field, other.traced(), [other])
            for field, other in zip(left.fields, others, strict=False)
        ]
        return paired + left.fields[len(paired) :]
    if [field.name == ANY for field in left.fields] == [field.name == ANY for field in right.fields]:
        # Stacked stars nearly always have the same names in the same order, but nothing shows that.
        return [
            _stacked(field, flows.doubted(other.traced()) if _differ(field, other) else other.traced())
            for field, other in zip(left.fields, right.fields, strict=True)
        ]
    stars = [index for index, field in enumerate(left.fields) if field.name == ANY]
    head, tail = stars[0], len(left.fields) - stars[-1] - 1
    middle = right.fields[head : len(right.fields) - tail] if not right.is_open else right.fields
    unplaced = flows.doubted(flows.merged(field.traced() for field in middle))
    why = "a union matches columns by position, and those of its first branch are not all known"
    unplaced = flows.merged([lost_position(unplaced, lines).flow, flows.gap(why, (), lines)])
    fields = []
    for index, field in enumerate(left.fields):
        placed = not right.is_open and (index < head or index > stars[-1])
        other = right.fields[index if index < head else index - len(left.fields) :][:1] if placed else []
        fields.append(_stacked(field, other[0].traced() if other else unplaced))
    return fields


def _differ(star: Field, other: Field) -> bool:
    return star.name == ANY and not other.flow.keys() <= star.flow.keys()


def _by_name(operation: exp.Expr, left: Relation, right: Relation, scope: Scope) -> list[Field]:
    names = list(dict.fromkeys(field.name for field in left.fields + right.fields))
    side, kind = operation.text("side").upper(), operation.text("kind").upper()
    if listed := operation.args.get("on"):
        names = [each.name.lower() for each in listed]
    elif side == "LEFT":
        names = [name for name in names if left.find(name)]
    elif kind == "INNER":
        names = [name for name in names if left.find(name) and right.find(name)]
    fields = []
    for name in names:
        found = [
            field
            for branch in (left, right)
            for field in branch.named(name) or (branch.guesses(name) if name != ANY else ())
        ]
        if found:
            fields.append(_stacked(found[0], flows.merged(field.traced() for field in found[1:]), found))
    return fields
