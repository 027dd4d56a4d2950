"""Where tagged data, such as personal data, goes.

A tag follows value edges downstream. It stops where a column or an edge is declared to mask it, and
where an aggregate only counts.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import networkx as nx
from msgspec import Struct
from msgspec.structs import replace

from graph.core.facts import Statement
from graph.core.names import Kind
from graph.core.results import NodeBrief, Unseen
from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.briefs import brief_fields
from graph.lookup.graph_view import GraphView, Target
from graph.lookup.ordering import build_order, flows
from graph.lookup.paths import LineagePath, Visit, downstream_of_all, upstream
from graph.project.specs import EdgeSpec, NodeSpec, passes_by_name
from graph.sql import NUMERIC, TEMPORAL, Family, parse_type

_ONLY_CARRY = (Kind.CONNECTOR, Kind.JOB, Kind.METRIC)
_HOLD_NO_COLUMNS = (Kind.DASHBOARD, Kind.JOB, Kind.EXTERNAL)
_HANDED_ON = (Role.COPIED, Role.RENAMED, Role.COMPUTED, Role.AGGREGATED, Role.UNKNOWN)
_SENSITIVE = {"pii", "phi", "pci", "gdpr", "personal", "sensitive", "confidential"}
_DENIALS = {"no", "non", "not", "none", "false", "free", "without"}


class Tagged(NamedTuple):
    """A column at which a tag's data begins. ANY stands for a table's columns that are not known."""

    tag: str
    key: str
    column: str
    certain: bool = True
    by_table: bool = False
    """The tag is on its whole table."""


class Protection(StrEnum):
    ORIGIN = "origin"
    """The tag was put on this column."""
    PROTECTED = "protected"
    """Its node is declared fit to hold the tag."""
    UNPROTECTED = "unprotected"
    LEAVES = "leaves"
    """It is shown on a tile, exported to a file or topic, or read from outside the platform."""


class Landing(NodeBrief):
    columns: list[str]
    unknown_columns: bool
    """It is also in columns that cannot be named: all of a tagged table's, or those under a star."""
    protection: Protection
    certain: bool
    """False where it may only have come through an edge whose columns are not known, or a doubtful rename."""
    came_from: list[str]
    """The nodes that hand it the tagged data."""


class Spread(Struct):
    """Where one tag's data goes."""

    tag: str
    landings: list[Landing]
    """Inputs before what reads them."""
    stops: list[Unseen]
    """Where a mask or a count ends it."""
    erase_order: list[str] = []
    """For a deletion request: each dataset that stores it and each table between those, inputs first."""
    delete_from: list[str] = []
    """Those of either list that a rebuild would not clear: sources, incremental models, files."""
    rebuild_after: list[str] = []
    """The other tables downstream, inputs first: none holds the data, but a row about the person may stay."""


class Carrying:
    """A graph with only the edges that can carry a tag, and only some of its nodes if `within` is given."""

    def __init__(self, graph: GraphView, tag: str = "", within: Collection[str] | None = None) -> None:
        self._graph, self._tag, self._within = graph, tag, within
        self.stopped: dict[EdgeSpec, str] = {}

    def node(self, key: str) -> NodeSpec | None:
        return self._graph.node(key)

    def nodes(self, keys: Collection[str]) -> dict[str, NodeSpec]:
        return self._graph.nodes(keys)

    def statements(self, ids: Iterable[str]) -> dict[str, Statement]:
        return self._graph.statements(ids)

    def edges_into(self, keys: Collection[str]) -> dict[str, list[EdgeSpec]]:
        return {key: list(filter(_of_values, edges)) for key, edges in self._graph.edges_into(keys).items()}

    def edges_out_of(self, wanted: Mapping[str, Collection[str] | None]) -> dict[str, list[EdgeSpec]]:
        found = [
            edge
            for edges in self._graph.edges_out_of(wanted).values()
            for edge in edges
            if _of_values(edge) and (self._within is None or edge.target in self._within)
        ]
        targets = self.nodes({edge.target for edge in found})
        whole = self.nodes([key for key, columns in wanted.items() if columns is None])
        carrying: dict[str, list[EdgeSpec]] = defaultdict(list)
        for edge in found:
            if edge.source in whole and masks(whole[edge.source], edge.source_column, self._tag):
                continue
            target = targets[edge.target]
            if why := self._stops(edge, target):
                self.stopped[edge] = why
            elif edge.target_column == ANY:
                masked = tuple(column.name for column in target.columns if self._tag in _lower(column.masks))
                carrying[edge.source].append(replace(edge, skips=edge.skips + masked))
            else:
                carrying[edge.source].append(edge)
        return carrying

    def _stops(self, edge: EdgeSpec, target: NodeSpec) -> str:
        column = target.column(edge.target_column)
        if column and self._tag in _lower(column.masks):
            return f"{column.name} is declared to mask it"
        if column and (edge.source, edge.source_column) in column.counts:
            return f"{column.name} only counts it"
        for declared in target.masking:
            covers = (
                declared.by_name
                or not declared.columns
                or (edge.source_column, edge.target_column) in declared.columns
            )
            if declared.source == edge.source and self._tag in _lower(declared.masks) and covers:
                return "the edge into it is declared to mask it"
        return ""


def table_tags(spec: NodeSpec) -> set[str]:
    """Those of a node's own tags that mark all of its data. Most, such as `nightly`, only group tables."""
    return set() if spec.kind in _HOLD_NO_COLUMNS else sensitive(spec.tags)


def sensitive(tags: Iterable[str]) -> set[str]:
    words = {tag: set(re.findall(r"[^\W_]+", tag)) for tag in _lower(tags)}
    return {tag for tag, own in words.items() if own & _SENSITIVE and not own & _DENIALS}


def tagged_in(specs: Iterable[NodeSpec]) -> Iterator[Tagged]:
    """Letter case does not tell tags apart."""
    # A tile's metric hop repeats the tile's columns.
    for spec in (each for each in specs if not each.tile):
        for column in spec.columns:
            yield from (Tagged(tag, spec.key, column.name) for tag in _lower(column.tags))
        for tag in table_tags(spec):
            names = [column.name for column in spec.columns if not masks(spec, column.name, tag)]
            for name in names if spec.complete else [*names, ANY]:
                yield Tagged(tag, spec.key, name, by_table=True)


def masks(spec: NodeSpec, column: str, tag: str) -> bool:
    known = spec.column(column)
    return known is not None and tag in _lower(known.masks)


def by_tag(tagged: Iterable[Tagged]) -> dict[str, list[Tagged]]:
    found = defaultdict(list)
    for each in sorted(set(tagged)):
        found[each.tag].append(each)
    return dict(found)


def with_inputs(graph: GraphView, tagged: Iterable[Tagged]) -> set[Tagged]:
    """A tag on a staging column is as true of the raw column that it was made from."""
    level, seen = set(tagged), set()
    while level:
        seen |= level
        edges = graph.edges_into({each.key for each in level})
        nodes = graph.nodes({*edges, *(edge.source for into in edges.values() for edge in into)})
        level = {
            each._replace(key=edge.source, column=column)
            for each in level
            for edge in edges.get(each.key, ())
            if (column := _input(edge, each, nodes))
        } - seen
    return seen


def _input(edge: EdgeSpec, tagged: Tagged, nodes: Mapping[str, NodeSpec]) -> str | None:
    """The column at the edge's source that holds the tagged column's data."""
    if not _of_values(edge) or edge.role not in _HANDED_ON or edge.target_column not in (tagged.column, ANY):
        return None
    if tagged.by_table and edge.role == Role.AGGREGATED:
        # A table of customers holds each one's total and last order date. That says nothing of all orders.
        made = nodes[edge.target].column(edge.target_column)
        kind = parse_type(made.type, "").family if made else Family.UNKNOWN
        # Of any other type, or of none that is known, it may be max(email) or a list of addresses.
        renamed = edge.source_column != edge.target_column
        if kind in NUMERIC or (renamed and kind in (*TEMPORAL, Family.BOOLEAN)):
            return None
    if passes_by_name(edge) and tagged.column != ANY:
        passes = tagged.column not in edge.skips and nodes[edge.source].may_have(tagged.column)
        return tagged.column if passes else None
    return tagged.column if edge.source_column == edge.target_column == ANY else edge.source_column


def flow(carrying: Carrying, starts: Collection[Tagged]) -> LineagePath:
    present = carrying.nodes({each.key for each in starts})
    visits = [Visit(each.key, each.column, True, each.certain) for each in starts if each.key in present]
    return downstream_of_all(carrying, visits)


def spreads(
    graph: GraphView, tagged: Iterable[Tagged], within: Collection[str] | None = None
) -> list[Spread]:
    return [spread(graph, tag, starts, within) for tag, starts in by_tag(tagged).items()]


def spread(graph: GraphView, tag: str, starts: list[Tagged], within: Collection[str] | None = None) -> Spread:
    carrying = Carrying(graph, tag, within)
    path = flow(carrying, starts)
    between = flows(path)
    own = {(each.key, each.column) for each in starts}
    reached = {(visit.key, visit.column) for each in path.visits.values() for visit in each}
    stopped = [
        (edge, why)
        for edge, why in carrying.stopped.items()
        if edge.source_column == ANY or (edge.source, edge.source_column) in reached
    ]
    ends = graph.nodes({edge.target for edge, _ in stopped})
    return Spread(
        tag=tag,
        landings=[
            _landing(spec, tag, path.visits[key], own, between, path.nodes)
            for key in build_order(between)
            if (spec := path.nodes[key]).kind not in _ONLY_CARRY
        ],
        stops=[Unseen(*each) for each in sorted({(ends[edge.target].ref, why) for edge, why in stopped})],
    )


def inherited_tags(graph: GraphView, spec: NodeSpec, also: Iterable[Tagged]) -> dict[str, list[str]]:
    """By column: the tags that reach it from upstream, or from its table. `also` is what no spec says."""
    above = upstream(Carrying(graph), Target(spec)).nodes
    tagged = [
        each
        for each in (*tagged_in(above.values()), *also)
        if each.key in above and (each.key != spec.key or each.by_table)
    ]
    found = defaultdict(list)
    for each in spreads(graph, tagged, above.keys()):
        for landing in (landing for landing in each.landings if landing.node == spec.ref):
            starred = [c.name for c in spec.columns if landing.unknown_columns and c.guessed]
            for column in {*landing.columns, *starred}:
                found[column].append(each.tag)
    return found


def _landing(
    spec: NodeSpec,
    tag: str,
    visits: set[Visit],
    own: set[tuple[str, str]],
    between: "nx.DiGraph[str]",
    nodes: Mapping[str, NodeSpec],
) -> Landing:
    columns = sorted({visit.column for visit in visits} - {ANY})
    exported = spec.kind in (Kind.FILE, Kind.TOPIC) and not between.out_degree(spec.key)
    if all((spec.key, visit.column) in own for visit in visits) and not between.in_degree(spec.key):
        protection = Protection.ORIGIN
    elif tag in _lower(spec.protects):
        protection = Protection.PROTECTED
    elif exported or spec.kind in (Kind.TILE, Kind.EXTERNAL):
        protection = Protection.LEAVES
    else:
        protection = Protection.UNPROTECTED
    sources = between.predecessors(spec.metric or spec.key) if (spec.metric or spec.key) in between else ()
    return Landing(
        **brief_fields(spec),
        columns=columns,
        unknown_columns=any(visit.column == ANY and visit.exact for visit in visits),
        protection=protection,
        certain=any(visit.exact for visit in visits),
        came_from=sorted(nodes[key].ref for key in sources if key != spec.key),
    )


def _of_values(edge: EdgeSpec) -> bool:
    return ROWS not in (edge.source_column, edge.target_column)


def _lower(tags: Iterable[str]) -> set[str]:
    return {tag.lower() for tag in tags}
