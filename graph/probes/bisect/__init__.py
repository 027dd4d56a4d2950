"""Bisect the number: measure each hop of a walk, and find the first that departs while its inputs do not."""

from collections.abc import Mapping
from datetime import timedelta

from graph.core.facts import Layer
from graph.core.results import ChangeKind, Evidence, EvidenceKind, Suspect, Symptom
from graph.core.words import counted
from graph.lookup.paths import upstream
from graph.lookup.stored_graph import StoredGraph
from graph.probes.asking import Asker
from graph.probes.bisect.blame import Judged, findings_from, judge
from graph.probes.bisect.figures import probe_of
from graph.probes.bisect.history import UNSETTLED_DAYS
from graph.probes.bisect.measuring import Measurer, only_days
from graph.probes.bisect.plans import plans_for
from graph.probes.bisect.results import Bisection, HopProbe, Segment, Standing
from graph.probes.bisect.slots import HISTORY_DAYS, slots_for
from graph.probes.relations import Relations
from graph.probes.timing import with_dates
from graph.suspects.clues import Probed
from graph.suspects.edits import rebuild_findings
from graph.suspects.ranking import Ranking, rank
from graph.walk.changes import changes_on
from graph.walk.hops import conditions_on, hops_of
from graph.walk.moments import trace
from graph.walk.probed_hazards import mark_settled


def bisect(
    ref: str, period: str | None, symptom: Symptom | None, asker: Asker, as_of: str | None = None
) -> Bisection:
    """Raises as `walk` does for a bad reference or period. What the warehouse refuses is "unknown"."""
    traced, asked_before = trace(ref, period, as_of, upstream), len(asker.asked)
    path = with_dates(traced.graph, traced.path)
    present = StoredGraph(build=traced.graph.build)
    conditions, changes = conditions_on(traced), changes_on(traced)
    findings = rebuild_findings(traced, present)
    lately = traced.period.start - timedelta(days=UNSETTLED_DAYS)
    edited = {
        each.key for each in changes if each.change.kind == ChangeKind.LOGIC and each.change.at > lately
    }
    plans = plans_for(path, traced.graph, edited.union(findings))
    slots = slots_for(traced.period, only_days(plans))
    judged = judge(Measurer(Relations(traced.graph), asker, slots).measure(plans), slots)
    judged = {key: each for key, each in judged.items() if key in traced.path.nodes}

    hops = hops_of(traced, conditions, symptom)
    mark_settled(hops.values(), traced.period)
    timed = {key for key, each in conditions.items() if each.slots}
    for key, finding in findings_from(judged, timed, slots):
        findings[key].append(finding)
    compared = {key for key, each in judged.items() if each.standing != Standing.UNKNOWN}
    cleared = {key for key in compared if not judged[key].own and not judged[key].unseen}
    probed = Probed(findings, frozenset(compared), frozenset(cleared))
    ranking = rank(traced, hops, conditions, changes, symptom, probed=probed)

    probes = {
        key: probe_of(judged[key], _standing(judged[key], ranking.suspects), slots)
        for key in hops
        if key in judged
    }
    by_ref = {probe.node: key for key, probe in probes.items() if probe.standing == Standing.ORIGIN}
    origin = next((by_ref[each.node] for each in ranking.suspects if each.node in by_ref), None)
    segment = _segment(judged[origin], probes) if origin else None
    if origin:
        _add_consequences(ranking.suspects, judged[origin], probes, segment)
    return Bisection(
        node=traced.target.spec.ref,
        period=traced.period,
        symptom=symptom,
        periods=[each.label for each in slots.periods],
        earlier=HISTORY_DAYS,
        probes=list(probes.values()),
        origin=probes[origin].node if origin else None,
        at_source=bool(origin and plans[origin].spec.layer == Layer.SOURCE),
        segment=segment,
        suspects=ranking.suspects,
        verdict=_verdict(ranking, list(probes.values())),
        caveats=[*traced.caveats, *slots.caveats],
        queries=len(asker.asked) - asked_before,
    )


def _standing(this: Judged, suspects: list[Suspect]) -> Standing:
    """The hop's standing, or INHERITS where the first suspect explains it.

    An edit upstream can rewrite its own history, and leave the next hop looking like the origin.
    """
    explained = bool(suspects) and this.hop.plan.spec.ref in suspects[0].inherited_by
    return Standing.INHERITS if this.standing == Standing.ORIGIN and explained else this.standing


def _segment(origin: Judged, probes: dict[str, HopProbe]) -> Segment | None:
    """The origin's segment, else one further down, since a country may only be joined in there."""
    below = [probe.segment for probe in reversed(probes.values()) if probe.standing == Standing.INHERITS]
    return probes[origin.hop.plan.spec.key].segment or next(filter(None, below), None)


def _add_consequences(
    suspects: list[Suspect], origin: Judged, probes: Mapping[str, HopProbe], segment: Segment | None
) -> None:
    suspect = next(each for each in suspects if each.node == origin.hop.plan.spec.ref)
    heirs = [(probes[key], each) for key, each in origin.explains if key in probes]
    if heirs:
        probe, anomaly = heirs[-1]
        message = f"That would explain {probe.title} downstream. {anomaly.message}"
        suspect.evidence.append(Evidence(EvidenceKind.PROBE, probe.node, message))
    suspect.inherited_by = list(dict.fromkeys([*suspect.inherited_by, *(probe.node for probe, _ in heirs)]))
    if segment:
        suspect.evidence.append(Evidence(EvidenceKind.PROBE, segment.node, segment.message))


def _verdict(ranking: Ranking, probes: list[HopProbe]) -> str:
    unknown = sum(probe.standing == Standing.UNKNOWN for probe in probes)
    if unknown == len(probes):
        return f"The probes settled nothing: no hop could be compared with its history. {ranking.verdict}"
    gaps = f" For {unknown} of {counted(len(probes), 'hop')} the probes settled nothing." if unknown else ""
    if ranking.suspects:
        return ranking.verdict + gaps
    if any(probe.standing == Standing.ORIGIN for probe in probes):
        return "Some figures depart from their history, but not in a way that explains this." + gaps
    return "No hop that was measured departs from its history or from its inputs." + gaps
