"""A walk in short, for the page's first load: what its graph and list need, and a few hops in full."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from graph.core.results import Ending, Health, Hop, Link, NodeBrief
from graph.questions.walk import Walk

WHOLE_BYTES = 150_000
"""Up to this size, a second request would cost more than it saves."""
OPENED_BYTES = 25_000
"""For the hops that are likely to be opened next."""


class HopOutline(NodeBrief, omit_defaults=True):
    """A `Hop` without what only its inspector shows. A field that is absent is false or empty."""

    depth: int
    status: Health
    summary: str
    parent: int | None = None
    """A position in the outline's `hops`."""
    on_value_path: bool = False
    columns: list[str] = []
    value_columns: list[str] | None = None
    """Absent where all of `columns` make the value."""
    table_level: bool = False
    passes_through: bool = False
    has_blind_spots: bool = False
    out_of_date: str = ""
    ending: Ending | None = None


class LinkOutline(Struct, omit_defaults=True):
    source: int
    """Both ends are positions in the outline's `hops`."""
    target: int
    carries_value: bool = False
    table_level: bool = False


class WalkOutline(Struct):
    walk: Walk
    """With only the hops that come in full, and the links into them."""
    hops: list[HopOutline]
    """Every hop, in the walk's order. With `links`, empty where `walk` is whole."""
    links: list[LinkOutline]


def outline(walk: Walk, opened: str = "") -> WalkOutline:
    """The start and the hop `opened` always come in full."""
    if _size(walk) <= WHOLE_BYTES:
        return WalkOutline(walk, [], [])
    in_full = _in_full(walk, walk.other_names.get(opened, opened))
    places = {hop.node: place for place, hop in enumerate(walk.hops)}
    return WalkOutline(
        replace(
            walk,
            hops=[hop for hop in walk.hops if hop.node in in_full],
            links=[link for link in walk.links if link.target in in_full],
        ),
        [_hop_outline(hop, places) for hop in walk.hops],
        [
            LinkOutline(places[link.source], places[link.target], link.carries_value, link.table_level)
            for link in walk.links
        ],
    )


def _in_full(walk: Walk, opened: str) -> set[str]:
    parts: dict[str, list[Hop | Link]] = {hop.node: [hop] for hop in walk.hops}
    for link in walk.links:
        parts[link.target].append(link)
    found, room = {walk.hops[0].node, opened}, OPENED_BYTES
    for node in [*(each.node for each in walk.suspects), *(each.node for each in walk.leads), *parts]:
        if node in parts and node not in found:
            if (room := room - _size(parts[node])) < 0:
                break
            found.add(node)
    return found


def _hop_outline(hop: Hop, places: dict[str, int]) -> HopOutline:
    return HopOutline(
        **{name: getattr(hop, name) for name in NodeBrief.__struct_fields__},
        depth=hop.depth,
        status=hop.state.status,
        summary=hop.state.summary,
        parent=places[hop.parent] if hop.parent else None,
        on_value_path=hop.on_value_path,
        columns=hop.columns,
        value_columns=None if hop.value_columns == hop.columns else hop.value_columns,
        table_level=hop.table_level,
        passes_through=hop.passes_through,
        has_blind_spots=bool(hop.blind_spots),
        out_of_date=hop.out_of_date,
        ending=hop.ending,
    )


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
