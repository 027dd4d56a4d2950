"""The note on a model that hands on whatever duplicates a source has."""

from collections.abc import Iterable

from graph.core.digests import digest
from graph.core.results import Note, Symptom
from graph.core.sql_types import ROWS, Hazard, Repeats
from graph.lookup.paths import Crossing, LineagePath
from graph.walk.likelihood import weight_of

RULE = "source-repeats"
SYMPTOMS = (Symptom.TOO_HIGH, Symptom.DISAGREES)


def source_repeats(path: LineagePath, key: str, crossings: Iterable[Crossing]) -> tuple[Note, Hazard] | None:
    """For the first input with no known key. `crossings` are those that lead into the node."""
    spec = path.nodes[key]
    if not spec.is_model or (spec.columns and all(each.repeats is Repeats.IGNORED for each in spec.columns)):
        return None
    joined = {each.source for each in spec.hazards if each.hazard.rule == "fan-out-join"}
    # A model upstream has notes of its own, so it counts only where this one merges on a key.
    merges = bool(dict(spec.properties).get("unique_key"))
    edges = [
        edge
        for edge, column, *_ in crossings
        if column == ROWS and edge.lines and edge.source not in joined
        if edge.source != key and not (source := path.nodes[edge.source]).keys
        if merges or not (source.is_model or source.acts_on_reading)
    ]
    if not edges:
        return None
    edge = min(edges, key=lambda each: (min(each.lines), each.source))
    line, id = min(edge.lines), digest([key, RULE])
    message = (
        f"No key is known for {path.nodes[edge.source].title}, so a row that is in it twice "
        "may count twice here."
    )
    note = Note(RULE, message, list(SYMPTOMS), False, edge.statement, line, id=id, weight=weight_of([RULE]))
    return note, Hazard(RULE, line, message, quiet=True, id=id, lines=(line,))
