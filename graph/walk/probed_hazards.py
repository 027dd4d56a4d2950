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
    }
)  # fmt: skip


def hazard_id(key: str, statement: str, rule: str, subject: str) -> str:
    """It changes with the SQL, so an edit leaves the note open again."""
    return digest([key, statement, rule, subject]) if rule in DATA_CAN_SETTLE else ""


def mark_settled(hops: Iterable[Hop], period: Period) -> None:
    """A confirmed note is always shown, and one that is ruled out folds away."""
    notes = {note.hazard: note for hop in hops for note in hop.could_corrupt if note.hazard}
    for chunk in chunks(notes):
        for row in Settlement.objects.filter(
            hazard__in=chunk, period_start=period.start, period_end=period.end
        ):
            note, outcome = notes[row.hazard], Outcome(row.outcome)
            note.settled = Settled(outcome, row.finding, row.user, row.at)
            note.shown = note.shown if outcome == Outcome.UNKNOWN else outcome == Outcome.CONFIRMED
