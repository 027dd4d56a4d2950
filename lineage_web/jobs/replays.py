"""A replay from beginning to end, for the API's job and the command alike."""

from django.utils import timezone

from graph.core.results import Symptom
from graph.incidents.actions import add_replay
from graph.lookup.paths import upstream
from graph.probes.asking import Asker
from graph.replay.diagnosis import diagnose
from graph.replay.kept import keep
from graph.replay.results import Diagnosis
from graph.walk.moments import trace


def replay_and_keep(
    ref: str,
    period: str | None,
    symptom: Symptom | None,
    asker: Asker,
    as_of: str | None = None,
    expected: float | None = None,
) -> tuple[Diagnosis, str]:
    """The diagnosis, and why it was not kept, if it was not. Raises Cancelled."""
    began = timezone.now()
    traced = trace(ref, period, as_of, upstream)
    replayed = diagnose(ref, period, symptom, asker, as_of, expected)
    asker.report("keep the result")
    why_not = keep(traced, replayed, asker, began)
    if not why_not:
        add_replay(traced, asker.user)
    return replayed.diagnosis, why_not
