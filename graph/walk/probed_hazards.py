"""What data has said about a walk's notes."""

from collections.abc import Iterable

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.periods import Period
from graph.core.results import Hop, Outcome, Settled
from graph.models.probes import Settlement

DATA_CAN_SETTLE = frozenset(
    {
        "fan-out-join", "inner-join-drops", "filter-drops", "outer-join-undone", "not-in-null", "union-dedup",
        "lossy-cast", "divide-by-zero", "integer-division", "null-arithmetic", "case-without-else",
        "late-rows", "deletes-ignored", "unordered-pick", "latest-by-arrival", "time-zone", "reaggregation",
    }
)  # fmt: skip


def hazard_id(key: str, statement: str, rule: str, subject: str) -> str:
    """The id by which a client asks for a note's query; empty where no query can settle it."""
    return digest([key, statement, rule, subject]) if rule in DATA_CAN_SETTLE else ""


def mark_settled(hops: Iterable[Hop], period: Period) -> None:
    """A confirmed note is always shown, and one that is ruled out folds away."""
    askable = [note for hop in hops for note in hop.could_corrupt if note.hazard]
    # Settlements are stored under the note's id. Those of the first release are under `hazard`.
    notes = {note.hazard: note for note in askable} | {note.id: note for note in askable}
    for chunk in chunks(notes):
        for row in Settlement.objects.filter(
            hazard__in=chunk, period_start=period.start, period_end=period.end
        ).order_by("at"):
            note, outcome = notes[row.hazard], Outcome(row.outcome)
            note.settled = Settled(outcome, row.finding, row.user, row.at)
            note.shown = note.shown if outcome == Outcome.UNKNOWN else outcome == Outcome.CONFIRMED
