"""Turns what was observed and measured into suspects. All weights are here, and they decide only order."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from itertools import groupby
from typing import NamedTuple

import networkx as nx

from graph.core.experiments import CauseKind, Experiments
from graph.core.results import EvidenceKind, Health, Hop, Suspect, Symptom
from graph.lookup.ordering import build_order
from graph.state.findings import COMPARED_ROWS, ROW_COUNTS, UNBUILT, AnomalyCode, Grade, Signal
from graph.state.health import Condition
from graph.suspects.edits import Timing
from graph.suspects.effects import effects_by_node
from graph.suspects.evidence import Candidate, suspect_of, verdict_on
from graph.suspects.explaining import causes_of, explains, origin_of
from graph.suspects.hints import Hint, Hints
from graph.suspects.record import repeated_causes
from graph.suspects.renamed import edits_on_the_walk
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext

WEIGHTS = {
    (EvidenceKind.CHECK, Grade.FAILURE): 10,
    (EvidenceKind.LOAD, Grade.FAILURE): 10,
    (EvidenceKind.CHANGE, Grade.WARNING): 6,
    (EvidenceKind.CHECK, Grade.WARNING): 5,
    (EvidenceKind.LOAD, Grade.WARNING): 4,
    (EvidenceKind.CHANGE, Grade.FAINT): 3,
    (EvidenceKind.CHECK, Grade.FAINT): 1,
    (EvidenceKind.LOAD, Grade.FAINT): 1,
}
"""A hop scores its heaviest hint of each kind, and the heaviest downstream that it would explain."""
LEAST_SCORE = 2
"""One faint check or load makes no suspect."""
MOST_HINTS = 6


class Standing(IntEnum):
    """Suspects come in this order. Within each, measured ones go by size and the rest by score."""

    NEW_CAUSE = auto()
    NEW_FAILURE = auto()
    LONG_STANDING_CAUSE = auto()
    LEAD = auto()
    WRONG_WAY = auto()


class Ranking(NamedTuple):
    suspects: list[Suspect]
    verdict: str
    unchecked: list[str]
    alarm: Suspect | None
    """The first suspect that gives reason to doubt the number: no faint one, and no edit made since."""


def rank(
    traced: WalkContext,
    hops: Mapping[str, Hop],
    conditions: Mapping[str, Condition],
    changes: Sequence[PathChange],
    symptom: Symptom | None,
    shared: frozenset[str] = frozenset(),
    experiments: Experiments | None = None,
) -> Ranking:
    """Hops `shared` with a number that this one disagrees with would have moved both alike."""
    replay = experiments or Experiments()
    observed = Hints(traced, conditions, symptom)
    hints = [
        each
        for each in observed.gather(edits_on_the_walk(changes, traced))
        if each.finding.cites not in replay.harmless
        if not (each.key in replay.usual_sources and each.finding.signal in ROW_COUNTS)
    ]
    candidates = [each for each in _candidates(hints, observed, replay, symptom) if each.key not in shared]

    def is_failure(each: Candidate) -> bool:
        """What feeds a source that leaves the number usual cannot have moved it by much."""
        reached = nx.descendants(observed.flows, each.key) if each.key in observed.flows else set()
        is_felt = replay.usual_sources.isdisjoint({each.key, *reached})
        return is_felt and _is_failure(each, hints, observed.flows)

    def standing(each: Candidate) -> Standing:
        if not each.effect:
            return Standing.NEW_FAILURE if is_failure(each) else Standing.LEAD
        if not each.effect.fits:
            return Standing.WRONG_WAY
        return Standing.NEW_CAUSE if each.effect.is_new else Standing.LONG_STANDING_CAUSE

    for each in candidates:
        # Neither a guess that points the other way nor a long-standing cause hides a new failure on its hop.
        if each.effect and not each.effect.fits and each.own and is_failure(each):
            is_guess = not any(cause.is_proven for cause in each.effect.causes)
            each.effect = None if is_guess else each.effect
        if each.effect and not each.effect.is_new and each.own and is_failure(each):
            each.effect = each.effect if each.effect.finding.signal == each.own[0].finding.signal else None
    leads = [each for each in candidates if not each.effect and _score(each) >= LEAST_SCORE]
    leads.sort(key=lambda each: (standing(each), -_score(each), -hops[each.key].depth, each.key))
    leads = _ties_by_record(leads, lambda each: (standing(each), _score(each)), traced)
    measured = _ties_by_record([each for each in candidates if each.effect], _measurement, traced)
    ranked = sorted([*measured, *leads[:MOST_HINTS]], key=standing)

    is_explained = any(each.effect.is_confident for each in ranked if each.effect)
    suspects, alarms = [], []
    for each in ranked:
        confident = each.effect.is_confident if each.effect else is_failure(each) and not is_explained
        suspects.append(suspect := suspect_of(each, confident, traced, hops, changes))
        is_grave = any(hint.finding.grade >= Grade.WARNING for hint in (*each.own, *each.explained))
        alarms += [suspect] if confident or (is_grave and not each.effect and not suspect.later) else []
    unchecked = [] if suspects and suspects[0].confident else _unchecked(hops, shared)
    return Ranking(suspects, verdict_on(suspects, hops, traced, replay), unchecked, next(iter(alarms), None))


def _ties_by_record(
    ordered: list[Candidate], evidence: Callable[[Candidate], object], traced: WalkContext
) -> list[Candidate]:
    """Among neighbours with equal evidence, the hop that was the confirmed cause most often comes first."""
    ties = [list(tie) for _, tie in groupby(ordered, evidence)]
    record = repeated_causes(traced.graph) if len(ties) < len(ordered) else {}
    return [each for tie in ties for each in sorted(tie, key=lambda e: -len(record.get(e.key, ())))]


def _measurement(candidate: Candidate) -> object:
    """Sizes are compared to seven digits, since sums of floats differ beyond."""
    effect = candidate.effect
    return effect and (effect.fits, effect.is_new, effect.is_proven, effect.basis, f"{effect.size:.7g}")


def _candidates(
    hints: list[Hint], observed: Hints, replay: Experiments, symptom: Symptom | None
) -> list[Candidate]:
    """The hops where something began, the measured ones first and in order."""

    def is_cleared(hint: Hint) -> bool:
        """A table that matches its inputs only carries a fault. An edit to it would match too."""
        return hint.key in replay.matching and hint.finding.kind in (EvidenceKind.CHECK, EvidenceKind.LOAD)

    def reaches(cause: Hint, effect: Hint) -> bool:
        return (effect.finding.signal in UNBUILT or not is_cleared(cause)) and observed.reaches(cause, effect)

    unbuilt = [each for each in hints if not each.edit]
    blocked = causes_of(unbuilt, observed.flows, lambda c, e: e.finding.signal in UNBUILT and reaches(c, e))
    blockers = {victim.key: origin_of(victim, blocked) for victim in blocked}
    # A table that ran before its input had arrived is the one to build again, so its effect stays its own.
    stopped = {each.key for each in blocked if each.finding.anomaly != AnomalyCode.BUILT_TOO_SOON}
    origins = {(victim, CauseKind.MISMATCH): blockers[victim].key for victim in stopped}
    origins |= _failures_behind_sources(unbuilt, observed.flows, replay)
    effects = effects_by_node(replay, symptom, origins)
    measured = [
        Hint(key, each.finding) for key, each in effects.items() if each.is_new and each.is_noticeable
    ]
    causes = causes_of([*hints, *measured], observed.flows, reaches)

    own: dict[str, list[Hint]] = defaultdict(list)
    explained: dict[str, list[Hint]] = defaultdict(list)
    for hint in sorted(
        hints, key=lambda each: (each not in blockers.values(), -_weight(each), each in causes)
    ):
        origin = origin_of(hint, causes)
        (own if origin.key == hint.key else explained)[origin.key].append(hint)
        if origin.key != hint.key and hint.key in effects:
            own[hint.key].append(hint)
    suspected = [
        key for key in own if key not in effects and not all(map(is_cleared, own[key] + explained[key]))
    ]
    return [Candidate(key, own[key], explained[key], effects.get(key)) for key in (*effects, *suspected)]


def _failures_behind_sources(
    hints: list[Hint], flows: "nx.DiGraph[str]", replay: Experiments
) -> dict[tuple[str, CauseKind], str]:
    """Replay sees nothing behind a table that it cannot recompute, where a check or load may fail."""
    order = build_order(flows)
    failed = {each.key for each in hints if each.finding.grade == Grade.FAILURE}
    departing = (each.key for each in replay.causes if each.kind == CauseKind.SOURCE and each.key in flows)
    return {
        (key, CauseKind.SOURCE): min(behind, key=order.index)
        for key in departing
        if (behind := failed & nx.ancestors(flows, key))
    }


def _weight(hint: Hint) -> int:
    return WEIGHTS[hint.finding.kind, hint.finding.grade]


def _score(candidate: Candidate) -> int:
    # Hints of one kind are mostly one fact seen twice, and one late start makes every later hop late.
    by_kind = {hint.finding.kind: _weight(hint) for hint in sorted(candidate.own, key=_weight)}
    downstream = [_weight(hint) for hint in candidate.explained if hint.finding.signal != Signal.LATE]
    return sum(by_kind.values()) + max(downstream, default=0)


def _is_failure(candidate: Candidate, hints: list[Hint], flows: "nx.DiGraph[str]") -> bool:
    """Whether a check or load newly failed, or a source's rows are far out, in a way that points here."""
    failures = [
        each for each in (*candidate.own, *candidate.explained) if each.finding.grade == Grade.FAILURE
    ]
    grave = [each for each in candidate.own if each.finding.grade >= Grade.WARNING]
    if any(not each.edit for each in grave):
        is_source = not flows.in_degree(candidate.key)
        return any(is_source or each.finding.anomaly not in COMPARED_ROWS for each in failures)
    # An edit must be the only one that could have caused the failure, and not perhaps its fix.
    edits = [each for each in hints if each.edit and each.finding.grade >= Grade.WARNING]
    return any(each.edit and each.edit.timing != Timing.INGESTED_AFTER_THE_BUILD for each in grave) and any(
        {e.key for e in edits if explains(e.finding, each.finding) and nx.has_path(flows, e.key, each.key)}
        == {candidate.key}
        for each in failures
    )


def _unchecked(hops: Mapping[str, Hop], shared: frozenset[str]) -> list[str]:
    """Hops with no checks and a hazard that fits, first those where it is in the SQL."""
    fitting = [
        (hop, [note for note in hop.could_corrupt if note.weight])
        for key, hop in hops.items()
        if key not in shared
    ]
    fitting.sort(key=lambda each: not any(note.statement for note in each[1]))
    return [
        hop.node
        for hop, notes in fitting
        if notes and not hop.state.checks and hop.state.status != Health.FAILED
    ]
