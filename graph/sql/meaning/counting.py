"""Which inputs a value reveals, as opposed to only counting them."""

from sqlglot import exp

from graph.sql.meaning.values import Computed, Stored, Value

_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)


def counted(value: Value) -> frozenset[tuple[str, str]]:
    """The inputs that are only counted, by table and column."""
    return _reached(value, False) - _reached(value, True)


def _reached(value: Value, revealed_only: bool) -> frozenset[tuple[str, str]]:
    found, seen, pending = set(), {value}, [value]
    while pending:
        each = pending.pop()
        if isinstance(each, Stored):
            found.add((each.table.name, each.name))
        inputs = _outside_counts(each) if revealed_only and isinstance(each, Computed) else each.inputs
        pending += [source for source in inputs if source not in seen]
        seen.update(inputs)
    return frozenset(found)


def _outside_counts(value: Computed) -> list[Value]:
    if not any(isinstance(part, _COUNTS) for part in value.parts):
        return value.inputs
    nodes = value.tree.walk(prune=lambda node: isinstance(node, (*_COUNTS, exp.Column, exp.Query)))
    return [value.select.value(node) for node in nodes if isinstance(node, (exp.Column, exp.Query))]
