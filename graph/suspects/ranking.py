"""Scores each hop by its own clues and by those downstream that it would explain."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple

import networkx as nx

from graph.core.experiments import CauseKind, Experiments
from graph.core.facts import CheckStatus, Layer
from graph.core.names import Kind
from graph.core.results import Evidence, EvidenceKind, Health, Hop, Suspect, Symptom
from graph.core.words import counted, listed
from graph.lookup.ordering import flows as flows_of
from graph.state.check_kinds import label
from graph.state.findings import AnomalyCode, Finding, Signal
from graph.state.health import Condition
from graph.suspects.clues import Clue, Probed, gather
from graph.suspects.effects import Effect, effects_by_node
from graph.suspects.mechanisms import mechanism
from graph.suspects.neighbours import nearest
from graph.suspects.origins import LEADS_TO, link_causes
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext

CONFIDENT = 0.7
WORTH_LISTING = 0.2
MOST_SUSPECTS = 6
# What an inherited clue still counts against the hop that shows it, and for the hop that it came from.
KEPT_WHEN_INHERITED = 0.3
PASSED_TO_ORIGIN = 0.7
_COUNTS = (Signal.MORE_ROWS, Signal.FEWER_ROWS, Signal.ODD_VOLUME)
_SIGNALS = {
    CauseKind.MISMATCH: Signal.ODD_VOLUME,
    CauseKind.EDIT: Signal.CODE,
    CauseKind.REPEATED_KEYS: Signal.DUPLICATES,
    CauseKind.OVERLAPPING_VERSIONS: Signal.DUPLICATES,
    CauseKind.UNMATCHED_KEYS: Signal.ORPHANS,
    CauseKind.NEW_LABEL: Signal.ODD_VALUES,
    CauseKind.SOURCE: Signal.ODD_VOLUME,
}


class Ranking(NamedTuple):
    suspects: list[Suspect]
    verdict: str
    unchecked: list[str]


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
    experiments = experiments or Experiments()
    flows = flows_of(traced.path)
    suspected = [each for each in changes if each.change.id not in experiments.harmless]
    clues, row_ratios = gather(traced, flows, conditions, suspected, symptom, Probed())
    for clue in clues:
        clue.weight *= 0.4 if clue.key in shared else 1
    clues = [c for c in clues if c.key not in experiments.usual_sources or c.finding.signal not in _COUNTS]
    clues += _blocking_checks(conditions, flows)
    link_causes(clues, traced.path, flows, conditions, row_ratios)
    blockers = _blockers(clues)
    effects = effects_by_node(experiments, symptom, blockers)
    for clue in clues:
        above = nx.ancestors(flows, clue.key)
        for key, effect in effects.items():
            signal = _SIGNALS[effect.causes[0].kind]
            if (
                effect.is_new
                and key in above
                and not clue.finding.own
                and clue.finding.signal in LEADS_TO[signal]
            ):
                clue.causes.append(Clue(key, Finding(EvidenceKind.PROBE, signal, 1, "", ""), 1))

    own, explained = defaultdict(list), defaultdict(list)
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        if clue.key not in experiments.matching or clue.key in effects or clue.finding.signal == Signal.CODE:
            own[clue.key].append(clue)
    for clue in clues:
        if not _explained_here(clue, own.get(clue.key, [])):
            for origin in {cause.key for cause in _origins(clue)}:
                explained[origin].append(clue)
    victims = {cause.key for effect in effects.values() for cause in effect.causes}
    scores = {key: _score(own[key], explained[key]) for key in own.keys() - effects.keys() - victims}
    ranked = sorted(scores, key=lambda key: (-scores[key], -hops[key].depth, key))
    is_explained = any(effect.is_confident for effect in effects.values())
    hints = []
    for key in (key for key in ranked if scores[key] >= WORTH_LISTING):
        hint = _suspect(key, scores[key], own[key], explained[key], traced, hops)
        # What the first suspect shows or explains is no case against a second.
        apart = [
            c
            for c in explained[key]
            if key == ranked[0] or (c.key != ranked[0] and c not in explained[ranked[0]])
        ]
        edit_alone = not apart and all(c.finding.kind == EvidenceKind.CHANGE for c in own[key])
        is_strong = (
            _score(own[key], apart) >= CONFIDENT and not edit_alone and key not in experiments.usual_sources
        )
        hint.confident = is_strong and not is_explained
        hints.append((1 if is_strong else 3, hint))
    measured = [
        (
            4 if not effect.fits else 0 if effect.is_new else 2,
            _measured(key, effect, own[key], explained[key], traced, hops, changes),
        )
        for key, effect in effects.items()
    ]
    suspects = [each for _, each in sorted([*measured, *hints], key=lambda pair: pair[0])]
    suspects = [each for n, each in enumerate(suspects) if n < MOST_SUSPECTS or each.basis]
    titles = {cause.node: cause.title for cause in experiments.causes}
    unchecked = [
        hop.node
        for hop in sorted(
            hops.values(),
            key=lambda hop: not any(note.shown and note.statement for note in hop.could_corrupt),
        )
        if not hop.state.checks
        and hop.state.status != Health.FAILED
        and any(note.shown for note in hop.could_corrupt)
    ]
    confident = bool(suspects) and suspects[0].confident
    return Ranking(suspects, _verdict(suspects, hops, traced, titles), [] if confident else unchecked)


def _blocking_checks(conditions: Mapping[str, Condition], flows: "nx.DiGraph[str]") -> list[Clue]:
    """Failed tests after which models were skipped. dbt does that whichever column a test is on."""
    skipped = {
        key
        for key, each in conditions.items()
        for f in each.findings
        if f.anomaly == AnomalyCode.LOAD_SKIPPED
    }
    reporting = {key for key, each in conditions.items() if each.slots}
    return [
        Clue(
            key, Finding(EvidenceKind.CHECK, Signal.NOT_BUILT, 0.95, headline, message, cites=check.id), 0.95
        )
        for key, each in conditions.items()
        for check in each.state.checks
        if check.status == CheckStatus.FAIL and (not check.chronic or not check.on_path)
        if (readers := nearest(flows.reverse(copy=False), key, reporting)) and skipped.issuperset(readers)
        for headline in [f"{label(check.check, check.column)} failed"]
        for message in [f"The check {headline}, and the models after it were skipped."]
    ]


def _blockers(clues: list[Clue]) -> dict[str, str]:
    def top(clue: Clue) -> Clue:
        above = [cause for cause in clue.causes if cause.finding.signal == Signal.NOT_BUILT]
        return top(max(above, key=lambda cause: cause.finding.weight)) if above else clue

    unbuilt = [clue for clue in clues if clue.finding.signal == Signal.NOT_BUILT]
    return {clue.key: top(clue).key for clue in unbuilt if top(clue) is not clue}


def _measured(
    key: str,
    effect: Effect,
    own: list[Clue],
    explained: list[Clue],
    traced: WalkContext,
    hops: Mapping[str, Hop],
    changes: Sequence[PathChange],
) -> Suspect:
    main = effect.causes[0]
    node, headline = main.node, main.headline
    if main.key != key:
        node = hops[key].node
        headline = next(c.finding.headline for c in own if c.finding.signal == Signal.NOT_BUILT)
    evidence = [Evidence(EvidenceKind.PROBE, cause.node, cause.message) for cause in effect.causes]
    evidence += [_evidence(clue, hops[key], clue.finding.message) for clue in own[:4]]
    uncited = {cause.change for cause in effect.causes} - {each.subject for each in evidence}
    summaries = {each.change.id: each.change.summary for each in changes}
    evidence += [
        Evidence(EvidenceKind.CHANGE, node, summaries.get(id, "It was edited."), id)
        for id in sorted(uncited)
        if id
    ]
    if main.kind not in (CauseKind.EDIT, CauseKind.SOURCE):
        evidence += mechanism(key, _SIGNALS[main.kind], traced.path, hops)
    heirs = [hops[c.key].node for c in explained] + [c.node for c in effect.causes if c.key != key]
    return Suspect(
        node=node,
        headline=headline,
        confident=effect.is_confident,
        evidence=evidence,
        inherited_by=list(dict.fromkeys(heirs)),
        later=main.later,
        effect=effect.total,
        basis=effect.basis,
        share=effect.share,
        long_standing=not effect.is_new,
        queries=list(dict.fromkeys(query for cause in effect.causes for query in cause.queries)),
    )


def _origins(clue: Clue) -> list[Clue]:
    found: dict[Clue, None] = {}
    pending = list(clue.causes)
    while pending:
        cause = pending.pop()
        if cause not in found:
            found[cause] = None
            pending += cause.causes
    return [cause for cause in found if not cause.causes]


def _explained_here(clue: Clue, siblings: list[Clue]) -> bool:
    """A hop's own fresh edit explains its trouble better than anything weaker upstream."""
    edit = max((each.weight for each in siblings if each.finding.own), default=0)
    return bool(clue.causes) and edit > max(cause.weight for cause in clue.causes)


def _score(own: list[Clue], explained: list[Clue]) -> float:
    def weight(clue: Clue) -> float:
        inherited = clue.causes and not _explained_here(clue, own)
        return clue.weight * (KEPT_WHEN_INHERITED if inherited else 1)

    # Clues of one kind are mostly one fact seen twice, so only the strongest of each counts.
    direct = _any(_strongest(own, weight))
    if all(clue.causes and not _explained_here(clue, own) for clue in own):
        return min(direct, 1.2 * KEPT_WHEN_INHERITED)
    # One late start makes every later hop late, which adds nothing to the case.
    downstream = max((clue.weight for clue in explained if clue.finding.signal != Signal.LATE), default=0)
    return _any([direct, PASSED_TO_ORIGIN * downstream * min(1, 0.4 + direct)])


def _strongest(clues: list[Clue], weight: Callable[[Clue], float]) -> Iterable[float]:
    by_kind: dict[EvidenceKind, float] = defaultdict(float)
    for clue in clues:
        by_kind[clue.finding.kind] = max(by_kind[clue.finding.kind], weight(clue))
    return by_kind.values()


def _any(chances: Iterable[float]) -> float:
    return 1 - prod(1 - min(chance, 0.99) for chance in chances)


def _suspect(
    key: str,
    score: float,
    own: list[Clue],
    explained: list[Clue],
    traced: WalkContext,
    hops: Mapping[str, Hop],
) -> Suspect:
    hop = hops[key]
    evidence = [_evidence(clue, hop, clue.finding.message) for clue in own[:4]]
    causes = [cause for clue in own if not _explained_here(clue, own) for cause in _origins(clue)]
    origins = {cause.key for cause in causes if cause.weight >= 0.7 * max(each.weight for each in causes)}
    inherited = all(clue.causes for clue in own)
    measured = any(clue.finding.kind == EvidenceKind.PROBE for clue in own)
    if origins and inherited:
        titles = listed(sorted(hops[origin].title for origin in origins), most=3)
        evidence.append(
            Evidence(own[0].finding.kind, hops[min(origins)].node, f"It likely inherits this from {titles}.")
        )
    elif hop.layer == Layer.SOURCE:
        message = "It is a production table: if this is the cause, it is an application incident."
        evidence.append(Evidence(own[0].finding.kind, hop.node, message))
    elif not own[0].finding.own and not measured and (silent := _silent_inputs(key, traced, hops)):
        message = f"It may have begun further up: nothing is on record for {listed(silent, most=3)}."
        evidence.append(Evidence(own[0].finding.kind, hop.node, message))
    heirs = sorted({clue.key for clue in explained}, key=lambda heir: -hops[heir].depth)
    if explained:
        strongest = max(explained, key=lambda clue: clue.weight)
        message = f"That would explain {hops[strongest.key].title} downstream: {strongest.finding.headline}."
        evidence.append(_evidence(strongest, hops[strongest.key], message))
    if not inherited and own[0].finding.signal not in (Signal.NOT_BUILT, Signal.LATE, Signal.CODE):
        evidence += mechanism(key, own[0].finding.signal, traced.path, hops)
    return Suspect(
        node=hop.node,
        headline=own[0].finding.headline + (" (inherited)" if origins and inherited else ""),
        confident=score >= CONFIDENT,
        evidence=evidence,
        inherited_by=[hops[heir].node for heir in heirs],
        later=own[0].finding.later,
    )


def _evidence(clue: Clue, hop: Hop, message: str) -> Evidence:
    return Evidence(clue.finding.kind, hop.node, message, clue.finding.subject)


def _silent_inputs(key: str, traced: WalkContext, hops: Mapping[str, Hop]) -> list[str]:
    inputs = {each.edge.source for each in traced.path.crossings if each.edge.target == key} - {key}
    return sorted(hops[source].title for source in inputs if hops[source].state.status == Health.UNKNOWN)


def _verdict(
    suspects: list[Suspect], hops: Mapping[str, Hop], traced: WalkContext, titles: dict[str, str]
) -> str:
    namesakes = Counter(hop.title for hop in hops.values() if hop.kind != Kind.METRIC)
    titles |= {hop.node: hop.node if namesakes[hop.title] > 1 else hop.title for hop in hops.values()}
    if suspects and suspects[0].confident:
        others = [titles[each.node] for each in suspects[1:] if each.confident]
        also = f" There is separate evidence against {listed(others, most=3)}." if others else ""
        return f"Most likely {titles[suspects[0].node]}: {suspects[0].headline}.{also}"
    if suspects:
        return f"Nothing conclusive. The best lead is {titles[suspects[0].node]}: {suspects[0].headline}."
    silent = sum(hop.state.status == Health.UNKNOWN for hop in hops.values())
    if silent == len(hops):
        return f"No evidence: no check, load or change is on record on this path for {traced.period.label}."
    if failed := [titles[hop.node] for hop in hops.values() if hop.state.status == Health.FAILED]:
        return (
            f"No evidence fits this for {traced.period.label}: {listed(failed, most=3)} failed, "
            "but in a way that is unlikely to cause it."
        )
    unseen = f", but {silent} of {counted(len(hops), 'hop')} reported nothing" if silent else ""
    return f"No evidence against any hop for {traced.period.label}{unseen}."
