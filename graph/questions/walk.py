"""Upstream, in an incident: where did this number come from, and which hop broke it?"""

from collections.abc import Iterable

from msgspec.structs import replace

from graph import models
from graph.core import results
from graph.core.chunks import chunks
from graph.core.experiments import Cause, Experiments
from graph.core.results import Health, Suspect, Symptom
from graph.core.words import listed
from graph.lookup.paths import upstream
from graph.lookup.references import column_ref
from graph.lookup.renames import INSTANT, Renames
from graph.questions.links import page_path
from graph.replay.gap.comparing import compare, other_number
from graph.replay.kept import recall
from graph.replay.results import Diagnosis
from graph.replay.withholding import diagnosis_without_figures, without_messages
from graph.suspects.evidence import verdict_on
from graph.suspects.leads import leads_on
from graph.suspects.ranking import Ranking, rank
from graph.suspects.renamed import on_the_walk
from graph.suspects.verdicts import HopVerdict, Verdicts, verdicts_on
from graph.walk.changes import PathChange, changes_on
from graph.walk.hops import hops_of, links_of
from graph.walk.moments import WalkContext, trace
from graph.walk.notes import say_once
from graph.walk.probed_hazards import mark_settled
from graph.walk.pruning import pruned


class Walk(results.Walk):
    # These fields stand here because `graph.core` cannot name the types of `graph.replay`.

    diagnosis: Diagnosis | None = None
    """What `replay` found, ranked as this walk is. The SQL of its queries has a route of its own."""
    figures_withheld: bool = False
    judged_in: list[int] = []
    """The incidents whose verdicts shaped the suspects."""
    confirmed: HopVerdict | None = None
    other_names: dict[str, str] = {}
    """The hop that each former or later name means."""


def walk(
    ref: str,
    period: str | None = None,
    symptom: Symptom | None = None,
    as_of: str | None = None,
    versus: str | None = None,
    figures: bool = False,
) -> Walk:
    """`figures` adds the warehouse's figures from a kept replay. They are for those with the probe right."""
    return walk_along(trace(ref, period, as_of, upstream), symptom, versus, figures)


def walk_along(
    traced: WalkContext,
    symptom: Symptom | None = None,
    versus: str | None = None,
    figures: bool = False,
    judged: bool = True,
) -> Walk:
    """`judged` applies what people have ruled out and confirmed."""
    other = other_number(traced, versus) if versus else None
    whole, kept = traced, recall(traced)
    changes = _with_cited(changes_on(traced), kept.experiments.causes if kept else (), traced)
    experiments = None if not kept else kept.experiments if figures else without_messages(kept.experiments)
    experiments = experiments and on_the_walk(experiments, traced)
    verdicts = verdicts_on(traced) if judged else Verdicts()
    named = {each.node for each in (verdicts.cause, *verdicts.ruled_out) if each}
    # Two numbers are compared by all that each reads.
    named.update(spec.ref for spec in traced.path.nodes.values() if other)
    traced, conditions, changes, left_out = pruned(traced, symptom, changes, experiments, named)
    hops = hops_of(traced, conditions, symptom)
    say_once(note for hop in hops.values() for note in hop.could_corrupt)
    mark_settled(hops, traced.period)
    shared = frozenset(other.path.nodes if other else ())
    ranking = rank(traced, hops, conditions, changes, symptom, shared, experiments=experiments)
    comparison = compare(whole, other) if other else None
    if comparison:
        if failing := [
            hops[key].title for key in hops if key in shared and hops[key].state.status == Health.FAILED
        ]:
            comparison.notes.append(
                f"A check or a load failed on {listed(failing)}, which both numbers read."
            )
        if not ranking.suspects:
            ranking = ranking._replace(verdict="No evidence against a hop that only this number reads.")
    if verdicts.incidents:
        suspects = verdicts.applied(ranking.suspects)
        left = [each for each in suspects if not each.ruled_out]
        rest = (
            verdict_on(left, hops, traced, experiments or Experiments())
            if left and not verdicts.cause
            else ""
        )
        ranking = ranking._replace(suspects=suspects, verdict=verdicts.sentence(rest))
    suspects, diagnosis = ranking.suspects, None
    if kept:
        diagnosis = _ranked_again(kept.diagnosis, ranking, symptom)
        diagnosis = diagnosis if figures else diagnosis_without_figures(diagnosis)
        suspects = diagnosis.suspects
    ruled_out = {each.node for each in verdicts.ruled_out}
    cleared = shared.union(key for key, hop in hops.items() if hop.node in ruled_out)
    is_known = verdicts.cause or any(each.confident for each in suspects)
    return Walk(
        node=traced.target.spec.ref,
        column=traced.target.column,
        period=traced.period,
        as_of=traced.as_of,
        caveats=traced.caveats,
        hops=list(hops.values()),
        links=links_of(traced.graph, traced.path),
        symptom=symptom,
        suspects=suspects,
        verdict=ranking.verdict,
        unchecked=ranking.unchecked,
        leads=[] if is_known else leads_on(traced, hops, cleared),
        changes=[each.change for each in changes],
        comparison=comparison,
        path=_page_path(whole, symptom, versus),
        left_out=left_out,
        replay=kept.replay if kept else None,
        diagnosis=diagnosis,
        figures_withheld=bool(kept) and not figures,
        judged_in=sorted(set(verdicts.incidents)),
        confirmed=verdicts.cause,
        other_names=_other_names(traced),
    )


def _other_names(traced: WalkContext) -> dict[str, str]:
    nodes = traced.path.nodes
    chains = Renames(traced.graph).of(nodes)
    return {
        spec.ref: nodes[key].ref
        for key, chain in chains.items()
        for each in chain
        for spec in (each.old, each.new)
        if spec.key not in nodes
    }


def _with_cited(changes: list[PathChange], causes: Iterable[Cause], traced: WalkContext) -> list[PathChange]:
    """Adds the edits that a replay blames, where they are older or later than those that a walk lists."""
    listed = {each.change.id for each in changes}
    cited = {
        each.change: each.since for each in causes if each.change and each.since and each.change not in listed
    }
    if not cited:
        return changes
    moment = traced.graph.moment
    then = traced._replace(graph=traced.graph.at(max(moment, *cited.values())), pinned=True)
    more = [
        each._replace(change=replace(each.change, later=each.change.at > moment))
        for each in changes_on(then, since=min(cited.values()) - INSTANT)
        if each.change.id in cited
    ]
    return sorted([*changes, *more], key=lambda each: (each.change.at, each.key), reverse=True)


def _ranked_again(diagnosis: Diagnosis, ranking: Ranking, symptom: Symptom | None) -> Diagnosis:
    """Another symptom can list other suspects, and so leave another remainder."""

    def explained(suspects: list[Suspect]) -> float:
        return sum(each.effect or 0 for each in suspects if not each.long_standing)

    unexplained = diagnosis.unexplained
    if unexplained is not None:
        unexplained += explained(diagnosis.suspects) - explained(ranking.suspects)
    still_first = any(each.node == diagnosis.origin for each in ranking.suspects[:1])
    return replace(
        diagnosis,
        symptom=symptom,
        verdict=ranking.verdict,
        suspects=ranking.suspects,
        unexplained=unexplained,
        origin=diagnosis.origin if still_first else None,
        at_source=diagnosis.at_source and still_first,
    )


def _page_path(traced: WalkContext, symptom: Symptom | None, versus: str | None) -> str:
    """With no period a walk shows today's graph, so where the period's may differ, this pins the moment."""
    spec, column = traced.target
    edits = models.Span.objects.filter(valid_from__gte=traced.period.end, **traced.graph.live())
    pins = traced.pinned or (
        traced.as_of is None
        and any(edits.filter(node__key__in=keys).exists() for keys in chunks(traced.path.nodes))
    )
    return page_path(
        column_ref(spec, column) if column else spec.ref,
        period=traced.period.label,
        symptom=symptom,
        versus=versus,
        as_of=traced.graph.moment.isoformat() if pins else None,
    )
