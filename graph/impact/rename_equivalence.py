"""Whether SQL that was edited still computes the same, once the renames that it follows are set aside."""

import re
from collections.abc import Mapping
from functools import cached_property

from msgspec.structs import replace

from graph.core.names import tail
from graph.core.sql_types import ANY, ROWS, TableSchema
from graph.impact.deltas import Delta
from graph.impact.overlay import known_columns
from graph.impact.resolving import catalog_for
from graph.lookup.graph_view import GraphView
from graph.project.specs import NodeSpec
from graph.sql import resolve

_WORD = re.compile(r"\w+")


class EditedLogic:
    """A `SameLogic`. The digest of a column's logic holds its inputs' names, so a rename changes it.

    Both versions are therefore resolved again with each new name put back to the old one, wherever it
    stands. That can confuse two columns, but their edges tell them apart.
    """

    def __init__(
        self, before: GraphView, after: GraphView, old: NodeSpec, new: NodeSpec, inputs: Mapping[str, Delta]
    ) -> None:
        self._sides = ((before, old), (after, new))
        self._old_names = _old_names(inputs)

    def __call__(self, one: str, other: str) -> bool:
        (_, old), (_, new) = self._sides
        if _logic(old, one) == _logic(new, other):
            return True
        if not self._old_names:
            return False
        before, after = self._without_renames
        return one in before and before[one] == after.get(other)

    @cached_property
    def _without_renames(self) -> list[dict[str, list[str]]]:
        return [self._logics(graph, spec) for graph, spec in self._sides]

    def _logics(self, graph: GraphView, spec: NodeSpec) -> dict[str, list[str]]:
        inputs = graph.nodes({key for _, key in spec.reads})
        catalog = {self._undone(name): self._schema(each) for name, each in catalog_for(spec, inputs).items()}
        own = {self._undone(name) for name in spec.names} | set(spec.names)
        names = known_columns(spec)
        logics: dict[str, list[str]] = {}
        for statement in graph.statements([each.id for each in spec.statements]).values():
            sql = replace(statement.sql, text=self._undone(statement.sql.text))
            for write in (each for each in resolve(sql, catalog).writes if each.table in own):
                logics.setdefault(ROWS, []).append(write.row_logic)
                outputs = [each for each in write.columns if each.name != ANY]
                # Two columns can have come to share a name, so position is surer where it can be used.
                in_order = len(outputs) == len(names) and len(spec.statements) == 1
                by_name = {self._undone(name): name for name in names}
                for position, output in enumerate(outputs):
                    name = names[position] if in_order else by_name.get(output.name, output.name)
                    logics.setdefault(name, []).append(output.logic)
        return logics

    def _schema(self, schema: TableSchema) -> TableSchema:
        return TableSchema(
            tuple(replace(each, name=self._undone(each.name)) for each in schema.columns), schema.complete
        )

    def _undone(self, text: str) -> str:
        return _WORD.sub(lambda word: self._old_names.get(word[0].lower(), word[0]), text)


def _old_names(inputs: Mapping[str, Delta]) -> dict[str, str]:
    """One spelling for all the names that renames connect."""
    pairs = [pair for delta in inputs.values() for pair in delta.was.items()]
    pairs += [(tail(key), tail(delta.formerly)) for key, delta in inputs.items() if delta.formerly]
    spelling: dict[str, str] = {}
    for new, old in pairs:
        kept, merged = spelling.get(old, old), spelling.get(new, new)
        spelling = {name: kept if each == merged else each for name, each in spelling.items()} | {
            merged: kept
        }
    return spelling


def _logic(spec: NodeSpec, name: str) -> str:
    column = spec.column(name)
    return spec.row_logic if name == ROWS else column.logic if column else ""
