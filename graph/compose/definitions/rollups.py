"""Sees through a table of totals: a sum of daily sums is the sum of the rows."""

from sqlglot import exp

from graph.compose.definitions.clauses import PLACE, Clause, Definition, Kind, place_of, references, scope_of

_OF_TOTALS: dict[type, tuple[type, ...]] = {
    exp.Sum: (exp.Sum, exp.Count, exp.CountIf),
    exp.Min: (exp.Min,),
    exp.Max: (exp.Max,),
}


def without_rollups(definition: Definition) -> Definition:
    """Also drops the scopes of windows that the number does not use."""
    used = {id for each in definition.expressions() for id in references(each)}
    for scope in [each for each in definition.clauses if each.kind is Kind.WINDOW and each.id not in used]:
        _dissolve(definition, scope)
    while True:
        for scope in (each for each in definition.clauses if each.kind is Kind.GROUP and not each.path):
            others = (each for each in definition.expressions() if each is not definition.measure)
            if any(scope.id in references(each) for each in others):
                continue
            if scope.id in references(definition.measure) and (
                measure := _over_rows(definition.measure, scope.id)
            ):
                definition.measure = measure
                _dissolve(definition, scope)
                break
        else:
            return definition


def _dissolve(definition: Definition, scope: Clause) -> None:
    definition.clauses.remove(scope)
    for each in definition.clauses:
        each.path = tuple(id for id in each.path if id != scope.id)


def _over_rows(measure: exp.Expr, scope: str) -> exp.Expr | None:
    """None unless every aggregate in the measure only adds up the scope's totals."""
    holder = exp.Paren(this=measure.copy())
    found = holder.walk(prune=lambda each: isinstance(each, exp.AggFunc | exp.Filter))
    for call in [each for each in found if isinstance(each, exp.AggFunc | exp.Filter)]:
        if type(call) not in _OF_TOTALS or not (whole := _total(call.this, type(call), scope)):
            return None
        call.replace(whole)
    return holder.this.pop()


def _total(value: exp.Expr, outer: type, scope: str) -> exp.Expr | None:
    if scope_of(value) == scope:
        inner = value.expressions[0]
        call = inner.this if isinstance(inner, exp.Filter) else inner
        return (
            inner.copy()
            if type(call) in _OF_TOTALS[outer] and not isinstance(call.this, exp.Distinct)
            else None
        )
    if outer is not exp.Sum:
        return None
    if isinstance(value, exp.Add | exp.Sub):
        # A null total would take the other one with it, which adding them up apart does not do.
        parts = ["this", "expression"] if not any(map(_may_be_null, value.iter_expressions())) else []
    elif isinstance(value, exp.Coalesce):
        parts = ["this"] if [each.name for each in value.expressions] == ["0"] else []
    elif isinstance(value, exp.Mul | exp.Div) and value.expression.is_number:
        parts = ["this"] if isinstance(value, exp.Mul) or not value.expression.is_int else []
    else:
        return None
    found = value.copy()
    found.meta[PLACE] = place_of(value)
    for name in parts:
        if not (part := _total(value.args[name], outer, scope)):
            return None
        found.set(name, part)
    return found if parts else None


def _may_be_null(value: exp.Expr) -> bool:
    if isinstance(value, exp.Add | exp.Sub):
        return any(map(_may_be_null, value.iter_expressions()))
    return not isinstance(value.expressions[0] if scope_of(value) else value, exp.Coalesce | exp.Count)
