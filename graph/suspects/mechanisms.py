"""The hazard, in a reader's SQL or the hop's own, by which a suspect's trouble would reach the number."""

from collections.abc import Mapping

from graph.core.results import Evidence, EvidenceKind, Hop, Note
from graph.lookup.paths import LineagePath
from graph.state.findings import Signal
from graph.walk.notes import FAN_OUT, broken_key_id

_SURPLUS = (Signal.DUPLICATES, Signal.MORE_ROWS)
_SHORTFALL = (Signal.FEWER_ROWS, Signal.ORPHANS)
_DROPS_ROWS = ("inner-join-drops", "outer-join-undone", "filter-drops", "not-in-null", "late-rows")


def mechanism(key: str, signal: Signal, path: LineagePath, hops: Mapping[str, Hop]) -> list[Evidence]:
    resting_on = {
        (reader, each.hazard.rule, each.hazard.line)
        for reader, spec in path.nodes.items()
        for each in spec.hazards
        if each.source == key or (reader == key and not each.hazard.columns)
    }
    notes = [
        Evidence(EvidenceKind.HAZARD, hop.node, f"In {hop.title}: {note.message}", note.id)
        for reader, hop in hops.items()
        for note in hop.could_corrupt
        if note.shown and _fits(note, signal)
        if (reader, note.rule, note.line) in resting_on
        or note.hazard == broken_key_id(reader, note.statement, key)
    ]
    return notes[:1]


def _fits(note: Note, signal: Signal) -> bool:
    """A join that drops rows does not explain a surplus, nor one that repeats them a shortfall."""
    if signal in _SURPLUS:
        return note.rule not in _DROPS_ROWS
    return signal not in _SHORTFALL or note.rule != FAN_OUT
