"""What data has said about a walk's notes."""

import re
from collections import defaultdict
from collections.abc import Mapping

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.periods import Period
from graph.core.results import Hop, Note, Outcome, Settled
from graph.models.probes import Settlement

DATA_CAN_SETTLE = frozenset(
    {
        "fan-out-join", "inner-join-drops", "filter-drops", "outer-join-undone", "not-in-null", "union-dedup",
        "lossy-cast", "divide-by-zero", "integer-division", "null-arithmetic", "case-without-else",
        "late-rows", "deletes-ignored", "unordered-pick", "latest-by-arrival", "time-zone", "reaggregation",
    }
)  # fmt: skip
_PLACE = re.compile(r".*?\(lines? \d[^)]*\)", re.DOTALL)
"""A message begins with the SQL that it is about, and its lines."""


def hazard_id(key: str, statement: str, rule: str, subject: str) -> str:
    """The id by which a client asks for a note's query; empty where no query can settle it."""
    return digest([key, statement, rule, subject]) if rule in DATA_CAN_SETTLE else ""


def mark_settled(hops: Mapping[str, Hop], period: Period) -> None:
    """A confirmed note is always shown, and one that is ruled out folds away. `hops` are by key."""
    settlements = Settlement.objects.filter(period_start=period.start, period_end=period.end)
    if not settlements.exists():
        return
    notes = _by_stored_id(hops)
    rows = [row for chunk in chunks(notes) for row in settlements.filter(hazard__in=chunk)]
    for row in sorted(rows, key=lambda row: row.at):
        note, outcome = notes[row.hazard], Outcome(row.outcome)
        note.settled = Settled(outcome, row.finding, row.user, row.at)
        note.shown = note.shown if outcome == Outcome.UNKNOWN else outcome == Outcome.CONFIRMED


def _by_stored_id(hops: Mapping[str, Hop]) -> dict[str, Note]:
    """A result is stored under its note's id. The first release's are under its place, or else `hazard`."""
    named: dict[str, list[Note]] = defaultdict(list)
    for key, hop in hops.items():
        for note in (each for each in hop.could_corrupt if each.hazard):
            places = [
                hazard_id(key, note.statement, note.rule, at) for at in _PLACE.findall(note.message)[:1]
            ]
            for id in {note.id, note.hazard, *places}:
                named[id].append(note)
    return {id: notes[0] for id, notes in named.items() if len(notes) == 1}
