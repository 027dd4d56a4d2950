"""The read-only view through which a question sees a graph, stored or in memory."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

from graph.core.facts import Statement
from graph.project.specs import EdgeSpec, NodeSpec


class GraphView(Protocol):
    def node(self, key: str) -> NodeSpec | None: ...

    def nodes(self, keys: Collection[str]) -> dict[str, NodeSpec]: ...

    def edges_into(self, keys: Collection[str]) -> dict[str, list[EdgeSpec]]: ...

    def edges_out_of(self, wanted: Mapping[str, Collection[str] | None]) -> dict[str, list[EdgeSpec]]:
        """The edges from each node's given columns, or from all of them for None. It may return more."""

    def statements(self, ids: Iterable[str]) -> dict[str, Statement]: ...


class Target(NamedTuple):
    spec: NodeSpec
    column: str | None = None
