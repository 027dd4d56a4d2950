"""Reads a node's SQL for what edges cannot show: how it uses a retyped column, or a document's fields."""

import logging
from collections.abc import Collection, Mapping

from graph.core.facts import Statement
from graph.core.names import Kind
from graph.core.sql_types import ANY, ROWS, Role
from graph.impact.deltas import Delta, Outcome, Reason, line_of
from graph.impact.propagation import Label, touching
from graph.impact.resolving import bound, catalog_for
from graph.impact.results import Effect
from graph.impact.uses import Shift, UseEffect, Uses
from graph.project.nodes import Derived
from graph.project.specs import EdgeSpec, NodeSpec, passes_by_name
from graph.sql import Part, Planner, Reach, Table, origin

logger = logging.getLogger(__name__)


class SqlEffects:
    def __init__(
        self, node: Derived, inputs: Mapping[str, Delta], altered: Collection[str], label: Label
    ) -> None:
        """`altered` holds its columns that edges show to differ."""
        self._spec = node.spec
        self._inputs = inputs
        self._into = Outcome()
        self._label = label
        self._keys = dict(node.spec.reads)
        self._edges = [
            each
            for edge in node.edges
            if edge.statement and edge.role != Role.UNKNOWN and edge.source in inputs
            for each in touching(edge, _subtly_differing(inputs[edge.source]))
        ]
        self._reached = {*altered, *(edge.target_column for edge in self._edges)}
        self._stars = [edge for edge in node.edges if edge.statement and passes_by_name(edge)]
        self.packed: set[str] = set()
        """Its columns that pack a whole row, and differ only in some fields."""

    def is_needed(self, statements: Mapping[str, Statement]) -> bool:
        retyped = [name for delta in self._inputs.values() for name in delta.retyped]
        return (
            self._spec.packs_rows
            or any(
                edge.role not in (Role.COPIED, Role.RENAMED)
                or edge.source_column not in self._inputs[edge.source].was
                for edge in self._edges
            )
            or any(name in each.sql.text.lower() for each in statements.values() for name in retyped)
        )

    def read(self, statements: Mapping[str, Statement], specs: Mapping[str, NodeSpec]) -> Outcome:
        for id, statement in statements.items():
            if statement.python:
                self._in_python(id)
                continue
            session = bound(statement.sql, catalog_for(self._spec, specs))
            for table in session.lasting.values():
                if table.name in self._spec.names and any(load.source for load in table.loads):
                    self._guarded(id, table, Planner(session))
        for star in (each for each in self._stars if each.source in self._inputs):
            delta = self._inputs[star.source]
            for edge in touching(star, [*delta.retyped, *delta.fields]):
                name = edge.source_column
                self._pass_on(
                    "",
                    name,
                    Shift(edge.source, name, delta.retyped.get(name), delta.fields.get(name, frozenset())),
                )
        return self._into

    def _in_python(self, statement: str) -> None:
        """A copy takes the new type. What else a library makes of it does not follow from SQL's rules."""
        for edge in (each for each in self._edges if each.statement == statement):
            delta, name = self._inputs[edge.source], edge.source_column
            shift = Shift(edge.source, name, delta.retyped.get(name), delta.fields.get(name, frozenset()))
            if not (shift.types or shift.fields):
                continue
            if edge.role in (Role.COPIED, Role.RENAMED):
                self._pass_on(statement, edge.target_column, shift)
            else:
                why = f"{self._cause(shift)}, and what its Python then does is not known"
                self._into.alter(edge, Effect.UNKNOWN, why)

    def _guarded(self, statement: str, table: Table, planner: Planner) -> None:
        try:
            self._table(statement, table, planner)
        except Exception:
            logger.debug("Could not follow the change through %s", table.name, exc_info=True)
            self._into.delta.alter(ANY, Effect.UNKNOWN)
            self._into.because(Effect.UNKNOWN, "its SQL could not be followed closely enough to tell")
            self._into.edges += self._edges

    def _table(self, statement: str, table: Table, planner: Planner) -> None:
        dialect = planner.session.sql.dialect
        deltas = {name: self._inputs[key] for name, key in self._keys.items() if key in self._inputs}
        uses = Uses(dialect, deltas, shown=self._spec.kind == Kind.TILE)
        contents = planner.contents(table, table.loads, list(table.columns.values()))
        uses.visit(contents)
        for name, value in zip(contents.names, contents.values, strict=True):
            shift = uses.shift(value)
            declared = self._spec.column(name)
            if shift and shift.types and table.elsewhere and declared and declared.type:
                uses.assign(value, declared.type)
            elif shift and (name in self._reached or origin(value) not in uses.packing):
                self._pass_on(statement, name, shift)
                self.packed.update([name] if origin(value) in uses.packing else ())
        if not (uses.findings or uses.opaque):
            return
        reach = Reach(contents, table.name, dialect)
        for finding in uses.findings:
            self._record(statement, finding, _decided_by(finding.part, reach))
        hidden = {column for value in uses.opaque for column in _decided_by(value, reach)}
        for edge in self._edges:
            delta = self._inputs[edge.source]
            if edge.target_column in hidden and edge.source_column in {*delta.retyped, *delta.fields}:
                cause = self._cause(Shift(edge.source, edge.source_column))
                self._into.alter(
                    edge, Effect.UNKNOWN, f"{cause}, and it uses it in a way that is not followed"
                )

    def _pass_on(self, statement: str, name: str, shift: Shift) -> None:
        edge = self._edge(shift, name)
        source = self._cause(shift, bare=True)
        if shift.types:
            self._into.delta.retyped[name] = shift.types
            why = f"its column {name} becomes {shift.types.new or 'another type'}, following {source}"
        else:
            self._into.delta.fields[name] = shift.fields
            why = f"holds documents in {name}, which take any field, and so follow {source}"
        # What an expression does with the value says more than that its type is passed on.
        self._into.reasons.append(
            Reason(Effect.SILENT, why, statement, line_of(edge), in_passing=bool(shift.types))
        )
        self._into.edges += [edge] if edge else []

    def _record(self, statement: str, finding: UseEffect, columns: tuple[str, ...]) -> None:
        edge = self._edge(finding.cause, next(iter(columns), ROWS))
        why = f"{self._cause(finding.cause)}, and it {finding.why}"
        if finding.effect == Effect.LOUD:
            self._into.delta.failed, why = self._spec.key, f"raises: {why}"
        elif not columns:
            return
        for column in columns:
            self._into.delta.alter(column, finding.effect)
        self._into.reasons.append(Reason(finding.effect, why, statement, finding.line or line_of(edge)))
        self._into.edges += [edge] if edge else []

    def _cause(self, shift: Shift, bare: bool = False) -> str:
        key = self._keys.get(shift.table, shift.table)
        if bare:
            return self._label(key, ROWS if shift.fields else shift.column)
        return f"{self._label(key, shift.column)} {self._inputs[key].fate(shift.column)}"

    def _edge(self, shift: Shift, target: str) -> EdgeSpec | None:
        key = self._keys.get(shift.table, shift.table)
        found = [edge for edge in self._edges if (edge.source, edge.source_column) == (key, shift.column)]
        return min(found, key=lambda edge: edge.target_column != target, default=None)


def _subtly_differing(delta: Delta) -> list[str]:
    return [*delta.retyped, *delta.fields, *delta.was]


def _decided_by(part: Part, reach: Reach) -> tuple[str, ...]:
    return (ROWS,) if reach.decides_rows(part) else reach.columns([part])
