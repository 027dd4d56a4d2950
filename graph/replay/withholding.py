"""A replay for those without the probe right: causes and shares, and nothing else from the warehouse."""

from msgspec.structs import replace

from graph.core.experiments import Experiments
from graph.core.results import Basis, Evidence, EvidenceKind, Suspect
from graph.replay.amounts import share_in_words
from graph.replay.results import Diagnosis, HopProbe


def without_messages(experiments: Experiments) -> Experiments:
    """To rank. The sizes stay, since the order and the shares come from them."""
    return replace(experiments, causes=tuple(replace(each, message="") for each in experiments.causes))


def suspect_without_figures(suspect: Suspect) -> Suspect:
    evidence = [each for each in suspect.evidence if each.kind != EvidenceKind.PROBE]
    if suspect.basis or len(evidence) < len(suspect.evidence):
        evidence.insert(0, Evidence(EvidenceKind.PROBE, suspect.node, _finding(suspect)))
    return replace(suspect, effect=None, queries=[], evidence=evidence)


def diagnosis_without_figures(diagnosis: Diagnosis) -> Diagnosis:
    """It names what may be seen, so that a new field is withheld until it is added here."""
    return Diagnosis(
        node=diagnosis.node,
        period=diagnosis.period,
        symptom=diagnosis.symptom,
        verdict=diagnosis.verdict,
        measure=diagnosis.measure,
        window=diagnosis.window,
        expected=diagnosis.expected,
        suspects=list(map(suspect_without_figures, diagnosis.suspects)),
        cleared=[replace(each, queries=[]) for each in diagnosis.cleared],
        not_replayed=diagnosis.not_replayed,
        probes=[
            HopProbe(each.node, each.title, each.standing, "", each.period_column, [], [], None, [], [])
            for each in diagnosis.probes
        ],
        origin=diagnosis.origin,
        at_source=diagnosis.at_source,
        queries=diagnosis.queries,
    )


def _finding(suspect: Suspect) -> str:
    if suspect.share is None:
        return f"Replay found this in the warehouse: {suspect.headline}."
    how = "Replay shows" if suspect.basis == Basis.REPLAYED else "Its history suggests"
    earlier = ", as in earlier periods" if suspect.long_standing else ""
    return f"{how} that it moves the number by {share_in_words(suspect.share)}{earlier}."
