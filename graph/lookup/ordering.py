"""Puts a path's nodes in the order in which a person steps through them."""

from typing import NamedTuple

import networkx as nx

from graph.lookup.paths import LineagePath


class Place(NamedTuple):
    depth: int
    parent: str | None


def flows(path: LineagePath) -> "nx.DiGraph[str]":
    """The graph of nodes, with its edges in the direction of the data."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(sorted(path.nodes))
    graph.add_edges_from(
        sorted({(c.edge.source, c.edge.target) for c in path.crossings if c.edge.source != c.edge.target})
    )
    return graph


def build_order(graph: "nx.DiGraph[str]") -> list[str]:
    """Inputs before what reads them; the members of a cycle stay together."""
    condensed = nx.condensation(graph)
    return [
        key for group in nx.topological_sort(condensed) for key in sorted(condensed.nodes[group]["members"])
    ]


def arrange(path: LineagePath) -> dict[str, Place]:
    """The value path depth first, its longest chain leading; then the rest, nearest first."""
    every: nx.DiGraph[str] = nx.DiGraph()
    by_value: nx.DiGraph[str] = nx.DiGraph()
    for graph in (every, by_value):
        graph.add_node(path.start)
    for crossing in path.crossings:
        edge = crossing.edge
        step = (edge.target, edge.source) if path.upstream else (edge.source, edge.target)
        every.add_edge(*step)
        if crossing.value:
            by_value.add_edge(*step)

    height: dict[str, int] = {}
    for key in reversed(build_order(by_value)):
        height[key] = 1 + max((height.get(further, 0) for further in by_value[key]), default=0)

    places: dict[str, Place] = {}
    stack = [(path.start, Place(0, None))]
    while stack:
        key, place = stack.pop()
        if key not in places:
            places[key] = place
            further = sorted(by_value[key], key=lambda each: (-height[each], each))
            stack += [(each, Place(place.depth + 1, key)) for each in reversed(further)]

    queue = sorted(places, key=lambda key: places[key].depth)
    for key in queue:
        for each in sorted(every[key]):
            if each not in places:
                places[each] = Place(places[key].depth + 1, key)
                queue.append(each)
    return places
