"""Metrics of one name with different definitions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graph.core.names import Kind
from graph.core.results import NodeBrief
from graph.core.sql_types import ANY, ROWS, Role
from graph.coverage.results import Conflict, Conflicts, Definition
from graph.lookup.briefs import brief
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.lookup.text_lookups import text_filter
from graph.project.specs import EdgeSpec, NodeSpec
from graph.sql import ALWAYS_TRUE

_SAYS_NOTHING = {"count", "total", "sum", "average", "avg", "value", "number", "rows", "row count", "metric"}
# What a tool calls an aggregate that nobody named: SUM(amount), Sum of amount.
_AUTOMATIC = re.compile(r"(?i:sum|avg|min|max|median|count\w*)\(.*\)|(Sum|Average|Count|Min|Max) of .+")
# Tiles of one metric differ in their dates. A shape leaves out the filters that are not set.
_DATE_FILTER = re.compile(r"\d{4}-\d\d|date|time|interval|now\(|_at\b|\b(day|week|month|year)")
_QUALIFIER = re.compile(r"""("[^"]*"|`[^`]*`|\b[a-z_]\w*)\.""")


class _Use(NamedTuple):
    name: str
    hop: NodeSpec
    column: str
    """Empty where the node's one aggregate is meant."""
    text: str


class _Meaning(NamedTuple):
    use: _Use
    logic: frozenset[str]
    reads: frozenset[str]
    filters: dict[str, str] | None
    """As compared, and as written. None for a named metric, which a tile's filters are no part of."""

    def agrees(self, other: "_Meaning") -> bool:
        if self.reads != other.reads:
            return self._is_one_measure_with(other)
        if self.filters is not None and other.filters is not None and {*self.filters} != {*other.filters}:
            return False
        if self.logic == other.logic or _folded(self.use.text) == _folded(other.use.text):
            return True
        # Formulas in two languages, read only in part, cannot be told apart.
        partly_read = self.use.hop.unread or other.use.hop.unread
        return bool(partly_read) and _tool(self.use.hop) != _tool(other.use.hop)

    def _is_one_measure_with(self, other: "_Meaning") -> bool:
        """Within one report, a visual's own context can add to what a measure reads."""
        one_report = self.use.hop.key.split("/")[:2] == other.use.hop.key.split("/")[:2]
        one_formula = bool(self.use.column and other.use.column) and self.use.text == other.use.text
        return one_report and one_formula and not self.reads.isdisjoint(other.reads)


def conflicts() -> Conflicts:
    graph = StoredGraph()
    hops = map(decode_spec, graph.versions().filter(kind=Kind.METRIC).values_list("spec", flat=True))
    found = [
        Conflict(groups[0][0].use.name, [_definition(graph, group) for group in groups])
        for meanings in _meanings(graph, hops).values()
        if len(groups := _grouped(meanings)) > 1
    ]
    return Conflicts(sorted(found, key=lambda each: each.metric.lower()))


def conflicting_with(graph: StoredGraph, spec: NodeSpec) -> list[NodeBrief]:
    hop = graph.node(spec.metric) if spec.metric else spec
    if hop is None or hop.kind != Kind.METRIC or not (names := {_plain(use.name) for use in _uses(hop)}):
        return []
    mentions = text_filter("spec", "icontains", hop.key)
    for name in names:
        mentions |= text_filter("spec", "icontains", max(name.split(), key=len))
    alike = graph.versions().filter(mentions, kind=Kind.METRIC).values_list("spec", flat=True)
    others = {
        other.use.hop.tile or other.use.hop.key
        for meanings in _meanings(graph, map(decode_spec, alike), names).values()
        for own in meanings
        if own.use.hop.key == hop.key
        for other in meanings
        if other.use.hop.key != hop.key and not own.agrees(other)
    }
    return [brief(each) for each in graph.nodes(sorted(others)).values()]


def _uses(hop: NodeSpec) -> Iterator[_Use]:
    uses = [_Use(each.name, hop, each.column, each.text) for each in hop.formulas if each.column]
    if not uses and hop.shape and len(hop.shape.aggregates) == 1:
        uses = [_Use(hop.title, hop, "", hop.shape.aggregates[0])]
    return (use for use in uses if _is_a_name(use.name))


def _is_a_name(name: str) -> bool:
    return bool(_plain(name)) and _plain(name) not in _SAYS_NOTHING and not _AUTOMATIC.fullmatch(name)


def _meanings(
    graph: StoredGraph, hops: Iterable[NodeSpec], only: set[str] | None = None
) -> dict[str, list[_Meaning]]:
    by_name = defaultdict(list)
    for hop in sorted(hops, key=lambda hop: hop.key):
        for use in _uses(hop):
            by_name[_plain(use.name)].append(use)
    shared = {name: uses for name, uses in by_name.items() if len(uses) > 1 and (not only or name in only)}
    edges = graph.edges_into({use.hop.key for uses in shared.values() for use in uses})
    return {
        name: [meaning for use in uses if (meaning := _meaning(use, edges[use.hop.key])).reads]
        for name, uses in shared.items()
    }


def _meaning(use: _Use, edges: list[EdgeSpec]) -> _Meaning:
    aggregated = {edge.target_column for edge in edges if edge.role == Role.AGGREGATED}
    columns = {use.column} if use.column else aggregated
    inputs = [edge for edge in edges if edge.target_column in columns]
    reads = {".".join(filter(None, (edge.source, edge.source_column))) for edge in inputs}
    if any(edge.source_column == ANY for edge in inputs):
        reads = set()
    elif not reads:
        reads = {edge.source for edge in edges if edge.source_column == ROWS}
    written = [each for each in use.hop.shape.filters if each != ALWAYS_TRUE] if use.hop.shape else ()
    filters = {_folded(each): each for each in written if not _DATE_FILTER.search(each.lower())}
    logic = frozenset(column.logic for column in use.hop.columns if column.name in columns)
    return _Meaning(use, logic, frozenset(reads), None if use.column else filters)


def _grouped(meanings: list[_Meaning]) -> list[list[_Meaning]]:
    groups: list[list[_Meaning]] = []
    for meaning in meanings:
        if group := next((each for each in groups if all(map(meaning.agrees, each))), None):
            group.append(meaning)
        else:
            groups.append([meaning])
    return sorted(groups, key=len, reverse=True)


def _definition(graph: StoredGraph, group: list[_Meaning]) -> Definition:
    first = group[0]
    shown = graph.nodes([each.use.hop.tile or each.use.hop.key for each in group])
    filters = list((first.filters or {}).values())
    return Definition(first.use.text, sorted(first.reads), filters, list(map(brief, shown.values())))


def _plain(name: str) -> str:
    """Without case and punctuation, but "% late" and "$ late" are not "late"."""
    return " ".join(re.findall(r"[^\W_]+|[%#$€£]", name.lower()))


def _folded(text: str) -> str:
    return re.sub(r'[\s"`]', "", _QUALIFIER.sub("", text.lower()))


def _tool(hop: NodeSpec) -> str:
    return hop.key.partition("/")[0]
