"""The reasons for what differs when unedited SQL meets other columns."""

from collections.abc import Iterator, Mapping

from graph.core.facts import Statement
from graph.core.names import RELATIONS
from graph.core.sql_types import ANY, ROWS, Role
from graph.core.words import listed
from graph.impact.comparing import Inputs
from graph.impact.deltas import Delta, Outcome, Reason, ReasonCode, line_of
from graph.impact.overlay import known_columns
from graph.impact.propagation import Label, touching
from graph.impact.results import Effect
from graph.project.nodes import Derived
from graph.project.specs import EdgeSpec, Refusal
from graph.sql import traits


def new_errors(old: Derived | None, new: Derived, statements: Mapping[str, Statement]) -> list[Refusal]:
    had = {error.message for error in old.spec.errors} if old else set()
    errors = [error for error in new.spec.errors if error.message not in had]
    return errors + list(_repeated_names(old, new, statements) if old else ())


def _repeated_names(old: Derived, new: Derived, statements: Mapping[str, Statement]) -> Iterator[Refusal]:
    """Lineage numbers a repeated name as DuckDB does. Most databases refuse to make such a table."""
    names = known_columns(new.spec) if new.spec.kind in RELATIONS else []
    for name in names:
        first = name.removesuffix("_1")
        if first == name or first not in names or old.spec.column(name):
            continue
        for edge in (each for each in new.edges if each.target_column == name and each.statement):
            sql = statements[edge.statement].sql
            numbered = edge.source_column != name and name not in sql.text.lower()
            if numbered and not traits(sql.dialect).repeated_column_is_first:
                yield Refusal(f"it would have two columns called {first}", edge.statement, line_of(edge) or 1)


def from_lost_columns(old: Derived, inputs: Mapping[str, Delta]) -> list[EdgeSpec]:
    return [
        each
        for edge in old.edges
        if edge.source in inputs
        for each in touching(edge, sorted(inputs[edge.source].gone))
    ]


def explain(old: Derived, new: Derived, inputs: Mapping[str, Delta], into: Outcome, label: Label) -> None:
    delta = into.delta
    before, after = Inputs(old.edges, {}), Inputs(new.edges, inputs)

    def named(edges: list[EdgeSpec]) -> str:
        return listed(sorted({label(edge.source, edge.source_column) for edge in edges}), most=3)

    for name, effect in sorted(delta.altered.items()):
        had, has = before.of(name), after.of(name)
        lost = [edge for edge in had if not _has_input(has, edge)]
        won = [edge for edge in has if not _has_input(had, edge)]
        if name == ROWS:
            roles = listed(sorted({edge.role for edge in lost + won}))
            subject, verb = "its rows are", f"decided ({roles}) by"
        else:
            subject, verb = ("its columns are" if name == ANY else f"{name} is"), "made from"
        if won:
            why = f"{subject} now {verb} {named(won)}" + (f", in place of {named(lost)}" if lost else "")
        else:
            why = f"{subject} no longer {verb} {named(lost) or 'the same columns'}"
        into.because(effect, why, next(iter(won + lost), None))
        into.edges += [edge for edge in won + lost if edge.source in inputs]
    if delta.reshaped:
        passed = [edge for name in (*delta.was, *sorted(delta.added)) for edge in after.of(name)]
        passed += [edge for name in sorted(delta.gone) for edge in before.of(name) or before.of(ANY)]
        edge = next(iter(passed), None)
        only_adds = bool(delta.added) and not (delta.gone or delta.was)
        why = f"passes the change on without naming the column: {_new_shape(delta)}"
        statement, code = edge.statement if edge else "", ReasonCode.STAR_GIVES_OTHER_COLUMNS
        into.reasons.append(Reason(Effect.SILENT, why, statement, line_of(edge), only_adds, code=code))
        into.edges += [edge for edge in passed if edge.source in inputs and edge.role != Role.UNKNOWN]


def _has_input(edges: list[EdgeSpec], edge: EdgeSpec) -> bool:
    return any(
        (each.source, each.source_column, each.role) == (edge.source, edge.source_column, edge.role)
        for each in edges
    )


def _new_shape(delta: Delta) -> str:
    parts = [f"its column {old} becomes {new}" for new, old in delta.was.items()]
    if lost := sorted(delta.gone.difference(delta.was.values())):
        parts.append(f"it loses {listed(lost)}")
    if delta.added:
        parts.append(f"it gains {listed(sorted(delta.added))}")
    return listed(parts) or "its columns change places"
