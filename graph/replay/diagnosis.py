"""Diagnoses a number: runs the experiments, and ranks what they find with the walk's other evidence."""

from graph.core.experiments import Experiments
from graph.core.results import Symptom
from graph.lookup.paths import upstream
from graph.probes.asking import Asker
from graph.replay.results import Diagnosis, Replayed
from graph.suspects.ranking import rank
from graph.walk.changes import changes_on
from graph.walk.hops import conditions_on, hops_of
from graph.walk.moments import trace


def diagnose(
    ref: str,
    period: str | None,
    symptom: Symptom | None,
    asker: Asker,
    as_of: str | None = None,
    expected: float | None = None,
) -> Replayed:
    """Raises as `walk` does for a bad reference or period. What the warehouse refuses is "unknown"."""
    traced = trace(ref, period, as_of, upstream)
    conditions, experiments = conditions_on(traced), Experiments(usual=expected)
    hops = hops_of(traced, conditions, symptom)
    ranking = rank(traced, hops, conditions, changes_on(traced), symptom, experiments=experiments)
    diagnosis = Diagnosis(
        node=traced.target.spec.ref,
        period=traced.period,
        symptom=symptom,
        verdict=ranking.verdict,
        suspects=ranking.suspects,
    )
    return Replayed(diagnosis, experiments)
