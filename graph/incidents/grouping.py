"""Sorts failures by where they began."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import networkx as nx

from graph import models
from graph.core.chunks import chunks
from graph.core.sql_types import ANY, ROWS
from graph.incidents.failures import DetectedFailure
from graph.incidents.reach import Importance, Reach, columns_at_fault
from graph.lookup.ordering import build_order
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.state.findings import Signal
from graph.suspects.origins import LEADS_TO

# What broke one day's data often shows downstream only in the next run.
CARRIES_OVER = timedelta(days=1)


@dataclass(eq=False)
class Group:
    """A failure, and those downstream that it would explain."""

    members: list[DetectedFailure]
    columns: list[str]
    graph: StoredGraph
    importance: Importance
    _reach: Reach | None = field(default=None, init=False)

    @property
    def root(self) -> DetectedFailure:
        return self.members[0]

    @property
    def reach(self) -> Reach:
        self._reach = self._reach or Reach(self.graph, self.root.spec, self.columns)
        return self._reach

    @property
    def at_stake(self) -> NodeSpec | None:
        return self.importance.first_in(self.reach)

    def explains(self, effect: DetectedFailure) -> bool:
        cause = self.root
        lasts = cause.signal == Signal.NOT_BUILT or effect.since <= cause.end + CARRIES_OVER
        if effect.signal not in LEADS_TO[cause.signal] or effect.end <= cause.since or not lasts:
            return False
        if not self.columns:
            return True
        reached = {visit.column for visit in self.reach.path.visits.get(effect.spec.key, ())}
        own = columns_at_fault(effect.spec, effect.column, effect.signal)
        # A fault in one column explains nothing that reads only the others.
        return bool(reached.intersection([*own, ROWS, ANY]) if own else reached) and bool(self.at_stake)


def grouped(graph: StoredGraph, importance: Importance, failing: Sequence[DetectedFailure]) -> list[Group]:
    """Groups the failures by the one that explains them, upstream first."""
    flows = _flows_into(graph, {each.spec.key for each in failing})
    on_node: dict[str, list[DetectedFailure]] = {}
    for detected in failing:
        on_node.setdefault(detected.spec.key, []).append(detected)
    groups: list[Group] = []
    above: dict[str, set[int]] = {}
    for key in build_order(flows):
        above[key] = {index for source in flows.predecessors(key) for index in above.get(source, ())}
        for detected in on_node.get(key, ()):
            cause = next(
                (groups[index] for index in sorted(above[key]) if groups[index].explains(detected)), None
            )
            if cause:
                cause.members.append(detected)
            else:
                above[key].add(len(groups))
                columns = columns_at_fault(detected.spec, detected.column, detected.signal)
                groups.append(Group([detected], columns, graph, importance))
    return groups


def _flows_into(graph: StoredGraph, keys: Collection[str]) -> "nx.DiGraph[str]":
    """The table-level graph upstream of these nodes, which is far cheaper than following columns."""
    flows: nx.DiGraph[str] = nx.DiGraph()
    flows.add_nodes_from(level := sorted(keys))
    while level:
        pairs = {
            pair
            for chunk in chunks(level)
            for pair in models.Edge.objects.filter(
                version__in=models.Span.objects.filter(node__key__in=chunk, **graph.live()).values("version")
            )
            .values_list("source__key", "version__node__key")
            .distinct()
        }
        level = sorted({source for source, _ in pairs if source not in flows})
        flows.add_edges_from(sorted(pairs))
    return flows
