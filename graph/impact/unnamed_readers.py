"""Models and tiles that a change may reach though no edge leads to them, since they hide what they read."""

from collections.abc import Iterator

from graph.core.gap_causes import GapCause
from graph.core.names import tail
from graph.core.results import Unseen
from graph.impact.radius import Radius
from graph.lookup.stored_graph import StoredGraph, decode_spec

_HIDES_COLUMNS = (GapCause.TEMPLATE, GapCause.BI_DEFINITION, GapCause.SYNTAX, GapCause.NOT_FOLLOWED)
"""With any other cause, each column that may be read has an edge."""


def unnamed_readers(graph: StoredGraph, radius: Radius) -> Iterator[Unseen]:
    """Those that hide a table of a name in the radius, or a part of how they read the changed table.

    With an empty radius, all that hide any table.
    """
    judged = {radius.target.spec.key, *(verdict.key for verdict in radius.verdicts)}
    # In two steps, so that SQLite searches the text only of what is not traced.
    untraced = graph.versions().filter(traced=False)
    hiding = untraced.filter(spec__contains='"blind_spots":').order_by("ref").values_list("spec", flat=True)
    names = {tail(key) for key in judged} if hiding else set()
    for spec in map(decode_spec, hiding):
        spots = (each for each in spec.blind_spots if each.may_read)
        spot = next((each for each in spots if each.may_read in names or not radius.verdicts), None)
        if any(key == radius.target.spec.key for _, key in spec.reads):
            spot = next((each for each in spec.blind_spots if each.cause in _HIDES_COLUMNS), spot)
        # A tile may know a table by another schema than its project does.
        if not spot and any(tail(key) in names and key not in judged for _, key in spec.reads):
            spot = next((each for each in spec.blind_spots if each.cause is GapCause.UNDEFINED_TABLE), None)
        if spot and spec.key not in judged and not spec.tile:
            yield Unseen(spec.ref, f"It may be affected, since not all that it reads is known: {spot}")
