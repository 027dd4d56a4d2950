"""What an export holds."""

from datetime import datetime

from django.utils import timezone
from msgspec import Struct

from graph.core.names import Kind
from graph.core.periods import parse_time
from graph.core.results import Link, NodeBrief
from graph.core.sql_types import ROWS
from graph.lookup.briefs import brief_fields
from graph.lookup.paths import Crossing, LineagePath, downstream, upstream
from graph.lookup.stars import columns_through_stars
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.project.specs import NodeSpec, passes_by_name
from graph.walk.hops import links_of
from graph.walk.moments import trace
from graph.walk.pruning import pruned


class ExportedColumn(Struct):
    name: str
    position: int
    """From 1."""
    type: str
    description: str
    tags: list[str]


class ExportedNode(NodeBrief):
    columns: list[str]
    """In a walk, those on the path."""
    blind_spots: list[str]
    description: str
    tags: list[str]
    column_details: list[ExportedColumn]
    tiles: list[str]
    """A dashboard's."""


class Extract(Struct):
    start: str | None
    """None for the whole graph."""
    as_of: datetime
    nodes: list[ExportedNode]
    links: list[Link]


def extract(
    ref: str | None = None, period: str | None = None, as_of: str | None = None, forward: bool = False
) -> Extract:
    if ref:
        traced = trace(ref, period, as_of, downstream if forward else upstream)
        graph, path = traced.graph, traced.path if forward else pruned(traced).traced.path
    else:
        graph = StoredGraph(parse_time(as_of, timezone.get_default_timezone()) if as_of else None)
        path = _everything(graph)
    return Extract(
        start=path.nodes[path.start].ref if ref else None,
        as_of=graph.moment,
        nodes=[
            _node(spec, path.columns(key) if ref else [column.name for column in spec.columns], path)
            for key, spec in sorted(path.nodes.items())
        ],
        links=links_of(graph, path),
    )


def _everything(graph: StoredGraph) -> LineagePath:
    nodes = {spec.key: spec for spec in map(decode_spec, graph.versions().values_list("spec", flat=True))}
    edges = [edge for each in graph.edges_into(nodes).values() for edge in each]
    crossings = [Crossing(e, e.source_column, e.target_column, e.target_column != ROWS) for e in edges]
    read = ((edge.source, edge.source_column) for edge in edges)
    for edge, column in columns_through_stars(filter(passes_by_name, edges), read, nodes):
        crossings.append(Crossing(edge, column, column, True))
    return LineagePath("", True, nodes, crossings=dict.fromkeys(crossings))


def _node(spec: NodeSpec, columns: list[str], path: LineagePath) -> ExportedNode:
    wanted = set(columns)
    shown = {place.tile for place in spec.placements if spec.kind == Kind.DASHBOARD}
    return ExportedNode(
        **brief_fields(spec),
        columns=columns,
        blind_spots=list(map(str, spec.blind_spots)),
        description=spec.description,
        tags=list(spec.tags),
        column_details=[
            ExportedColumn(each.name, position, each.type, each.description, list(each.tags))
            for position, each in enumerate(spec.columns, 1)
            if each.name in wanted
        ],
        tiles=sorted(path.nodes[key].ref for key in shown if key in path.nodes),
    )
