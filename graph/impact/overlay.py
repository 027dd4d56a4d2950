"""A graph with some nodes laid over it, as they would be after a change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from graph.core.facts import Statement
from graph.impact.resolving import resolved_again
from graph.lookup.graph_view import GraphView
from graph.project.nodes import Derived
from graph.project.specs import EdgeSpec, NodeSpec


class Overlay:
    def __init__(self, base: GraphView) -> None:
        self.base = base
        self._laid: dict[str, Derived] = {}
        self._statements: dict[str, Statement] = {}

    def lay(self, node: Derived) -> None:
        self._laid[node.spec.key] = node

    def lift(self, key: str) -> None:
        self._laid.pop(key, None)

    def reshapes(self, key: str) -> bool:
        """Whether the node has other columns here than underneath."""
        under = self.base.node(key) if key in self._laid else None
        return under is not None and outline(self._laid[key].spec) != outline(under)

    def resolved_again(self, node: Derived, gone: Collection[str] = ()) -> Derived:
        """The node as its SQL would make it from the columns that its inputs have here."""
        inputs = self.nodes({key for _, key in node.spec.reads})
        return resolved_again(node, self.statements(each.id for each in node.spec.statements), inputs, gone)

    def node(self, key: str) -> NodeSpec | None:
        return self._laid[key].spec if key in self._laid else self.base.node(key)

    def nodes(self, keys: Collection[str]) -> dict[str, NodeSpec]:
        return self.base.nodes(keys) | {key: self._laid[key].spec for key in keys if key in self._laid}

    def edges_into(self, keys: Collection[str]) -> dict[str, list[EdgeSpec]]:
        return self.base.edges_into(keys) | {key: self._laid[key].edges for key in keys if key in self._laid}

    def edges_out_of(self, wanted: Mapping[str, Collection[str] | None]) -> dict[str, list[EdgeSpec]]:
        found: dict[str, list[EdgeSpec]] = defaultdict(list)
        for source, edges in self.base.edges_out_of(wanted).items():
            found[source] = [edge for edge in edges if edge.target not in self._laid]
        for edge in (edge for node in self._laid.values() for edge in node.edges if edge.source in wanted):
            found[edge.source].append(edge)
        return found

    def statements(self, ids: Iterable[str]) -> dict[str, Statement]:
        ids = list(ids)
        self._statements |= self.base.statements([id for id in ids if id not in self._statements])
        return {id: self._statements[id] for id in ids}


def outline(spec: NodeSpec) -> tuple[list[str], bool, tuple[str, ...]]:
    return known_columns(spec), spec.complete, spec.lacks


def known_columns(spec: NodeSpec) -> list[str]:
    return [column.name for column in spec.columns if not column.guessed]
