"""All that a change reaches, and as much of it as a picture can use."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from graph.core.sql_types import ANY, ROWS, Role
from graph.core.words import listed
from graph.impact.deltas import Delta
from graph.impact.results import Affected, Effect
from graph.impact.verdicts import Spread, Verdict
from graph.lookup.graph_view import GraphView, Target
from graph.lookup.paths import Crossing, LineagePath, Visit, downstream
from graph.lookup.stored_graph import SketchedGraph, StoredGraph
from graph.project.specs import EdgeSpec, NodeSpec

MOST_HOPS = 1500
MOST_LINKS = 1500
"""Beyond this, a hop keeps only the link by which it is first reached."""


@dataclass
class Radius:
    target: Target
    nodes: dict[str, NodeSpec]
    """With no change named, they lack their columns and hazards."""
    into: dict[str, list[Crossing]]
    """By the node that they lead to."""
    verdicts: list[Verdict]
    deltas: Mapping[str, Delta] = field(default_factory=dict)
    dependents: list[Affected] = field(default_factory=list)

    def picture(self, graph: GraphView, wanted: Iterable[str]) -> LineagePath:
        """The first of these nodes, each with the hops that lead to it."""
        start = self.target.spec.key
        parents = self._parents()
        kept = {start: None}
        for key in wanted:
            if len(kept) >= MOST_HOPS:
                break
            while key not in kept:
                kept[key] = None
                key = parents.get(key, start)
        path = LineagePath(start, upstream=False, nodes=graph.nodes(kept))
        path.visits[start].add(Visit(start, self.target.column or ANY, True, True))
        links = {(parents.get(key), key) for key in kept}
        for crossing in (each for key in kept for each in self.into.get(key, ()) if each.edge.source in kept):
            edge = crossing.edge
            if (edge.source, edge.target) in links or len(links) <= MOST_LINKS:
                links.add((edge.source, edge.target))
                path.crossings[crossing] = None
            visit = Visit(edge.target, crossing.target_column, crossing.value, edge.role != Role.UNKNOWN)
            path.visits[edge.target].add(visit)
        return path

    def _parents(self) -> dict[str, str]:
        readers = defaultdict(list)
        for key, crossings in self.into.items():
            for crossing in crossings:
                readers[crossing.edge.source].append(key)
        queue = [self.target.spec.key]
        parents = {queue[0]: ""}
        for key in queue:
            for reader in readers[key]:
                if reader not in parents:
                    parents[reader] = key
                    queue.append(reader)
        return parents


def of_change(graph: GraphView, target: Target, spread: Spread) -> Radius:
    outcomes = {key: each for key, each in spread.outcomes.items() if each.reasons or each.delta}
    nodes = graph.nodes(outcomes) | {target.spec.key: target.spec}
    nodes |= graph.nodes([spec.metric for spec in nodes.values() if spec.metric])
    into: dict[str, list[Crossing]] = {}
    for key, outcome in outcomes.items():
        holder = nodes[key].metric if nodes[key].metric in nodes and outcome.edges else key
        into[holder] = [_crossing(edge, holder) for edge in outcome.edges if edge.source in nodes]
        if holder != key:
            columns = dict.fromkeys(edge.target_column for edge in outcome.edges)
            copies = (
                EdgeSpec(holder, each, key, each, Role.COPIED if each else Role.ROWS) for each in columns
            )
            into[key] = [_crossing(edge, key) for edge in copies]
    deltas = {key: each.delta for key, each in outcomes.items()}
    return Radius(target, nodes, into, spread.verdicts(), deltas, spread.dependents())


def of_any_change(graph: StoredGraph, target: Target) -> Radius:
    """With no change named: all that the column or table feeds."""
    path = downstream(SketchedGraph(graph.moment, graph.build), target)
    into: dict[str, list[Crossing]] = defaultdict(list)
    for crossing in path.crossings:
        into[crossing.edge.target].append(crossing)
    # A tile answers for the metric hop that was derived from it.
    consumers = [path.nodes[key] for key in into if key != path.start and not path.nodes[key].tile]
    verdicts = [_unjudged(spec, into.get(spec.metric) or into[spec.key], path.nodes) for spec in consumers]
    return Radius(target, path.nodes, into, verdicts)


def _crossing(edge: EdgeSpec, target: str) -> Crossing:
    if edge.target != target:
        edge = EdgeSpec(edge.source, edge.source_column, target, edge.target_column, edge.role)
    return Crossing(edge, edge.source_column, edge.target_column, edge.target_column != ROWS)


def _unjudged(spec: NodeSpec, crossings: list[Crossing], nodes: Mapping[str, NodeSpec]) -> Verdict:
    why, edge = _how_it_reads(crossings, nodes)
    for statement in spec.statements:
        if statement.id == edge.statement:
            line = statement.line + edge.lines[0] - 1 if edge.lines else None
            return Verdict(spec.key, Effect.UNKNOWN, why, statement.file, line)
    return Verdict(spec.key, Effect.UNKNOWN, why, "", None)


def _how_it_reads(crossings: list[Crossing], nodes: Mapping[str, NodeSpec]) -> tuple[str, EdgeSpec]:
    values: list[Crossing] = []
    deciding: list[Crossing] = []
    unknown: list[Crossing] = []
    rows: list[Crossing] = []
    for each in crossings:
        if each.edge.role is Role.UNKNOWN:
            unknown.append(each)
        elif each.target_column != ROWS:
            values.append(each)
        else:
            (rows if each.source_column == ROWS else deciding).append(each)
    telling = values or deciding or unknown or rows
    pairs = {(nodes[c.edge.source].title, c.source_column) for c in telling}
    names = [title if column in (ROWS, ANY) else f"{title}.{column}" for title, column in pairs]
    named = listed(sorted(names), most=3)
    if values:
        made = listed(sorted({c.target_column for c in values} - {ANY}), most=3)
        why = f"makes {made} from {named}" if made else f"passes on the columns of {named}"
    elif deciding:
        why = f"its rows are decided by {named} ({listed(sorted({c.edge.role for c in deciding}))})"
    else:
        why = f"reads {named}; which columns is not known" if unknown else f"reads the rows of {named}"
    return why, telling[0].edge
