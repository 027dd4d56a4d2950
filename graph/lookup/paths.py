"""Follows columns through the graph, a level at a time, in either direction.

A column depends on its value inputs and on its node's rows. Rows depend on the columns that decide
them and on the rows of every table read, so `count(*)` does not dead-end.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.graph_view import GraphView, Target
from graph.project.specs import EdgeSpec, NodeSpec, passes_by_name


class Visit(NamedTuple):
    key: str
    column: str
    value: bool
    """It makes the value, as opposed to deciding which rows count."""
    exact: bool
    """No table-level edge lies between it and the start."""


class Crossing(NamedTuple):
    """An edge on the path, with any star in it narrowed to the column that passes through."""

    edge: EdgeSpec
    source_column: str
    target_column: str
    value: bool


@dataclass
class LineagePath:
    start: str
    upstream: bool
    nodes: dict[str, NodeSpec] = field(default_factory=dict)
    visits: dict[str, set[Visit]] = field(default_factory=lambda: defaultdict(set))
    crossings: dict[Crossing, None] = field(default_factory=dict)
    not_followed: dict[str, list[EdgeSpec]] = field(default_factory=dict)
    """By reader: the edges that `only` turned down."""

    def columns(self, key: str, value_only: bool = False) -> list[str]:
        """A node's columns on the path, in the node's own order."""
        names = {visit.column for visit in self.visits[key] if visit.value or not value_only} - {ROWS, ANY}
        listed = [column.name for column in self.nodes[key].columns if column.name in names]
        return listed + sorted(names.difference(listed))

    def makes_value(self, key: str) -> bool:
        return any(visit.value for visit in self.visits[key])

    def table_level(self, key: str) -> bool:
        inexact = {visit.column for visit in self.visits[key] if not visit.exact}
        return bool(inexact - {visit.column for visit in self.visits[key] if visit.exact} - {ROWS})

    def any_column(self, key: str) -> bool:
        return any(visit.column == ANY for visit in self.visits[key])


def upstream(
    graph: GraphView, target: Target, only: Callable[[EdgeSpec, str], bool] | None = None
) -> LineagePath:
    """All that the target is made from. `only` says of an edge and its source column whether to follow it."""
    path = LineagePath(target.spec.key, upstream=True)
    level = _admit(graph, path, starts_of(graph, target))
    while level:
        edges = graph.edges_into({visit.key for visit in level})
        sources = graph.nodes({edge.source for each in edges.values() for edge in each})
        by_column = {key: _index(each, "target_column") for key, each in edges.items()}
        looked_up = {key: _looked_up(each, sources) for key, each in edges.items()}
        reached = [Visit(visit.key, ROWS, False, visit.exact) for visit in level]
        for visit in level:
            for edge, column in _matching(by_column[visit.key], visit.column):
                came_from = column if passes_by_name(edge) else edge.source_column
                if passes_by_name(edge) and came_from != ANY and not sources[edge.source].may_have(came_from):
                    continue
                if only and not only(edge, came_from):
                    path.not_followed.setdefault(visit.key, []).append(edge)
                    continue
                value = visit.value and (column != ROWS or edge.role == Role.ROWS)
                value &= came_from != ROWS or edge.source not in looked_up[visit.key]
                path.crossings[Crossing(edge, came_from, column, value)] = None
                reached.append(
                    Visit(edge.source, came_from, value, visit.exact and edge.role != Role.UNKNOWN)
                )
        level = _admit(graph, path, reached)
    return path


def downstream(graph: GraphView, target: Target) -> LineagePath:
    columns = (
        [target.column] if target.column else [ANY, ROWS, *(column.name for column in target.spec.columns)]
    )
    return downstream_of_all(graph, [Visit(target.spec.key, column, True, True) for column in columns])


def downstream_of_all(graph: GraphView, starts: list[Visit]) -> LineagePath:
    path = LineagePath(starts[0].key if starts else "", upstream=False)
    level = _admit(graph, path, starts)
    while level:
        wanted: dict[str, set[str]] = defaultdict(lambda: {ANY})
        for visit in level:
            wanted[visit.key].add(visit.column)
        whole = {visit.key for visit in level if visit.column == ANY}
        edges = graph.edges_out_of({key: None if key in whole else names for key, names in wanted.items()})
        by_column = {key: _index(edges[key], "source_column") for key in wanted}
        reached = []
        for visit in level:
            for edge, column in _matching(by_column[visit.key], visit.column):
                goes_to = column if passes_by_name(edge) else edge.target_column
                value = visit.value and goes_to != ROWS
                path.crossings[Crossing(edge, column, goes_to, value)] = None
                reached.append(Visit(edge.target, goes_to, value, visit.exact and edge.role != Role.UNKNOWN))
        level = _admit(graph, path, reached)
    return path


def _looked_up(edges: list[EdgeSpec], sources: Mapping[str, NodeSpec]) -> set[str]:
    """The tables that are joined on their key, whose rows are therefore not what a count counts."""
    joined = defaultdict(set)
    for edge in edges:
        if edge.role == Role.JOIN:
            joined[edge.source].add(edge.source_column)
    first = next((edge.source for edge in edges if edge.role == Role.ROWS), None)
    return {
        key
        for key, on in joined.items()
        if key != first and any(on >= set(each) for each in sources[key].keys)
    }


def starts_of(graph: GraphView, target: Target) -> list[Visit]:
    spec = target.spec
    if target.column:
        return [Visit(spec.key, target.column, True, True)]
    columns = [column.name for column in spec.columns] + ([] if spec.complete else [ANY])
    # A tile's number is its aggregates; the other columns only label them.
    metric = spec.metric or (spec.key if spec.tile else "")
    own = graph.edges_into([metric]).get(metric, []) if metric else []
    measures = {edge.target_column for edge in own if edge.role == Role.AGGREGATED}
    visits = [Visit(spec.key, column, column in measures or not measures, True) for column in columns]
    return visits or [Visit(spec.key, ROWS, True, True)]


def _admit(graph: GraphView, path: LineagePath, reached: Iterable[Visit]) -> list[Visit]:
    new = [visit for visit in dict.fromkeys(reached) if visit not in path.visits[visit.key]]
    path.nodes |= graph.nodes({visit.key for visit in new})
    for visit in new:
        path.visits[visit.key].add(visit)
    return new


def _index(edges: list[EdgeSpec], end: str) -> dict[str, list[EdgeSpec]]:
    by_column = defaultdict(list)
    for edge in edges:
        by_column[getattr(edge, end)].append(edge)
    return by_column


def _matching(by_column: dict[str, list[EdgeSpec]], column: str) -> Iterator[tuple[EdgeSpec, str]]:
    """The edges that touch a column, each with the column at that end."""
    if column == ANY:
        yield from ((edge, name) for name, edges in by_column.items() if name != ROWS for edge in edges)
        return
    yield from ((edge, column) for edge in by_column.get(column, ()))
    if column != ROWS:
        yield from ((edge, column) for edge in by_column.get(ANY, ()) if column not in edge.skips)
