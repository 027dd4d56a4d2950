"""Structs that a query builds, so that reading one field leads only to what went into that field."""

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.bind import flow as flows
from graph.sql.bind.relation import Field
from graph.sql.bind.scope import Scope
from graph.sql.dialects import traits

# Each of these gives what its first argument holds, or an array of that.
_KEEPS_MEMBERS = (
    exp.ArrayAgg, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.Bracket, exp.Explode, exp.Order, exp.Limit,
    exp.IgnoreNulls, exp.HavingMax, exp.Paren,
)  # fmt: skip
BUILDERS = frozenset({exp.Struct, exp.Array, exp.ArraysZip, *_KEEPS_MEMBERS})


def built_members(value: exp.Expr, scope: Scope) -> tuple[Field, ...]:
    """The fields of the struct, or array of structs, that an expression gives; empty if not known."""
    bind = scope.binder.value
    choosers: list[exp.Expr] = []
    while isinstance(value, _KEEPS_MEMBERS) and value.this:
        if isinstance(value, exp.Bracket) and not value.expressions[0].is_number:
            return ()
        choosers += [each for each in value.iter_expressions() if each is not value.this]
        value = value.this
    if isinstance(value, exp.Column):
        members = bind(value, scope).members
    elif isinstance(value, (exp.Struct, exp.ArraysZip)):
        members = tuple(bind(each, scope, each.alias_or_name.lower()) for each in value.iter_expressions())
    elif isinstance(value, exp.Array):
        members = _of_elements(value.expressions, scope)
    else:
        return ()
    if not members or any(each.name in ("", ANY) for each in members):
        return ()
    chosen_by = [bind(each, scope).traced() for each in choosers]
    return tuple(
        Field(each.name, flows.merged([each.traced(), *chosen_by]), tree=each.tree) for each in members
    )


def _of_elements(elements: list[exp.Expr], scope: Scope) -> tuple[Field, ...]:
    """An array literal takes its fields' names from its first element."""
    if not elements or not all(isinstance(each, (exp.Struct, exp.Tuple)) for each in elements):
        return ()
    names = [each.alias_or_name.lower() for each in elements[0].expressions]
    columns: dict[str, flows.Flow] = {name: {} for name in names}
    for element in elements:
        labels = [each.name.lower() for each in element.expressions if isinstance(each, exp.PropertyEQ)]
        by_name = traits(scope.binder.dialect).structs_match_by_name and labels
        if len(element.expressions) != len(columns) or (by_name and set(labels) != set(names)):
            return ()
        for name, each in zip(labels if by_name else names, element.expressions, strict=True):
            flows.add(columns[name], scope.binder.value(each, scope).traced())
    return tuple(Field(name, flow) for name, flow in columns.items())
