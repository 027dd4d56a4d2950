"""Says which consumers the gate could see, and how old that knowledge is."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from graph.core.names import Kind, kind_of
from graph.diff.pairing import Pair
from graph.diff.reach import readers_beyond
from graph.project.blind_spots import blind_spots, is_model
from graph.project.nodes import refusals
from graph.project.tables import Table
from ingest.diff.results import SeenConsumers, Via, Visibility


class Origin(NamedTuple):
    label: str
    via: Via
    as_of: datetime | None


def own_tables(pair: Pair, sources: Collection[str]) -> set[str]:
    """The tables that these sources define or describe, in either version."""
    return {
        key
        for graph in (pair.before, pair.after)
        for key, table in graph.project.tables.items()
        if not kind_of(key)
        and (
            any(step.held.source in sources for step in table.steps)
            or any(held.source in sources for held in table.declarations)
        )
    }


def visibility_of(pair: Pair, own: Collection[str], origins: Mapping[str, Origin]) -> Visibility:
    """Which consumers the gate could see. `own` are the project's tables; `origins` is by source."""
    after = pair.after.project
    reached = {*own, *readers_beyond(pair.before, own), *readers_beyond(pair.after, own)}
    counts: Counter[tuple[str, str]] = Counter()
    untraced = unconnected = 0
    for key, table in after.tables.items():
        is_tile = kind_of(key) == Kind.TILE and table.defined
        if key not in reached:
            unconnected += is_tile
        elif is_tile:
            counts[_source(table), "tiles"] += 1
            untraced += bool(blind_spots(table, after)) and not refusals(table)
        elif is_model(table):
            counts[_source(table), "models"] += 1
        elif table.edges:
            counts[table.edges[0].source, "declared"] += 1
    sources = [
        SeenConsumers(
            label, via, counts[source, "models"], counts[source, "tiles"], counts[source, "declared"], as_of
        )
        for source, (label, via, as_of) in sorted(origins.items())
    ]
    shown = [each for each in sources if each.models or each.tiles or each.declared or each.via == Via.WITH]
    return Visibility(shown, sum(each.tiles for each in sources), untraced, unconnected)


def _source(table: Table) -> str:
    return (table.steps[0].held if table.steps else table.declarations[0]).source
