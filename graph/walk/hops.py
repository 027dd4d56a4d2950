"""Describes each node on a path, and the links between them."""

from collections import defaultdict
from collections.abc import Mapping

from graph.core.facts import Layer, Origin
from graph.core.results import ColumnLink, Ending, Highlight, Hop, Link, Symptom
from graph.core.sql_types import ROWS, Role
from graph.lookup.briefs import brief_fields
from graph.lookup.ordering import arrange
from graph.lookup.paths import Crossing, LineagePath
from graph.lookup.stored_graph import StoredGraph
from graph.state.alterations import findings_in, profiles_of
from graph.state.confirmations import Sighting, confirmations_among
from graph.state.health import Condition, condition_of
from graph.walk.holds import holds
from graph.walk.moments import WalkContext
from graph.walk.notes import notes_on

_UNCHANGED = {Role.COPIED, Role.RENAMED, Role.ROWS}


def conditions_on(traced: WalkContext) -> dict[str, Condition]:
    path, period = traced.path, traced.period
    profiles = profiles_of(traced.graph, path.nodes, alteration__isnull=False)
    conditions = {}
    for key, spec in path.nodes.items():
        # Downstream, a node whose rows are affected is affected in every column.
        columns = None if path.any_column(key) or not path.upstream else set(path.columns(key))
        altered = findings_in(profiles[key], period, columns, traced.as_of if traced.pinned else None)
        conditions[key] = condition_of(spec, traced.records[key], period, columns, altered)
    return conditions


def hops_of(
    traced: WalkContext, conditions: Mapping[str, Condition], symptom: Symptom | None = None
) -> dict[str, Hop]:
    """By node key, in the order of the list."""
    path = traced.path
    into = defaultdict(list)
    for crossing in path.crossings:
        into[crossing.edge.target].append(crossing)
    hops = {}
    for key, place in arrange(path).items():
        spec = path.nodes[key]
        hops[key] = Hop(
            **brief_fields(spec),
            depth=place.depth,
            parent=path.nodes[place.parent].ref if place.parent else None,
            on_value_path=path.makes_value(key),
            columns=path.columns(key),
            value_columns=path.columns(key, value_only=True),
            table_level=path.table_level(key),
            passes_through=key != path.start and bool(spec.is_model) and _hands_on(into[key]),
            holds=holds(spec, conditions[key].state.checks),
            could_corrupt=notes_on(path, key, conditions, symptom, into[key]),
            state=conditions[key].state,
            # A tile's SQL is its metric's, so both show the same lines.
            highlights=_highlights(into[spec.metric or key]),
            blind_spots=[str(spot) for spot in (*spec.blind_spots, *spec.unanalysed)],
            out_of_date=spec.out_of_date,
            ending=_ending(path, key, into[key]),
        )
    return hops


def links_of(graph: StoredGraph, path: LineagePath) -> list[Link]:
    confirmed = confirmations_among(graph, path.nodes)

    def seen(source: str, target: str) -> Sighting | None:
        """A metric hop runs when its tile does."""
        return confirmed.get((source, path.nodes[target].tile or target))

    between = defaultdict(list)
    for crossing in path.crossings:
        between[crossing.edge.source, crossing.edge.target].append(crossing)
    return [
        _link(path.nodes[source].ref, path.nodes[target].ref, each, seen(source, target))
        for (source, target), each in sorted(between.items())
    ]


def _link(source: str, target: str, crossings: list[Crossing], seen: Sighting | None) -> Link:
    columns = {(c.source_column, c.target_column, c.edge.role, c.edge.ambiguous) for c in crossings}
    origins = {crossing.edge.origin for crossing in crossings}
    return Link(
        source=source,
        target=target,
        carries_value=any(crossing.value for crossing in crossings),
        table_level=any(crossing.edge.role == Role.UNKNOWN for crossing in crossings),
        origins=[origin for origin in Origin if origin in origins],
        columns=[ColumnLink(*each) for each in sorted(columns, key=lambda each: (each[1] == ROWS, each))],
        confirmed_at=seen.at if seen else None,
        confirmed_by=seen.by if seen else "",
    )


def _hands_on(crossings: list[Crossing]) -> bool:
    sources = {crossing.edge.source for crossing in crossings}
    return len(sources) == 1 and all(crossing.edge.role in _UNCHANGED for crossing in crossings)


def _highlights(crossings: list[Crossing]) -> list[Highlight]:
    value: dict[str, set[int]] = defaultdict(set)
    rows: dict[str, set[int]] = defaultdict(set)
    for crossing in crossings:
        if crossing.edge.statement:
            (value if crossing.value else rows)[crossing.edge.statement].update(crossing.edge.lines)
    return [
        Highlight(statement, sorted(value[statement]), sorted(rows[statement] - value[statement]))
        for statement in sorted({*value, *rows})
    ]


def _ending(path: LineagePath, key: str, crossings: list[Crossing]) -> Ending | None:
    spec = path.nodes[key]
    if not path.upstream or any(crossing.edge.source != key for crossing in crossings):
        return None
    if spec.layer == Layer.SOURCE:
        return Ending.PRODUCTION
    return Ending.CONSTANT if spec.traced and (spec.is_model or spec.tile) and not crossings else Ending.STOPS
