"""Diagnoses a number: runs the experiments, and ranks what they find with the walk's other evidence."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from msgspec import structs

from graph.compose.number import Adds
from graph.core.experiments import Cause, CauseKind, Experiments
from graph.core.facts import Layer, LoadStatus
from graph.core.names import RELATIONS
from graph.core.results import Basis, Symptom
from graph.lookup.graph_view import Target
from graph.lookup.paths import upstream
from graph.lookup.renames import same_node
from graph.lookup.stored_graph import StoredGraph
from graph.probes.asking import Asker
from graph.probes.masking import Masking
from graph.probes.relations import NoRelation
from graph.replay.findings import Findings
from graph.replay.hops import probes_of, unknown
from graph.replay.indexes import learn_time_columns
from graph.replay.keys import RepeatFinder
from graph.replay.recomputing import Recomputing
from graph.replay.recorded.in_place import InPlace
from graph.replay.repeats import Repairing
from graph.replay.replayer import Measured, Replayer
from graph.replay.results import Diagnosis, NotReplayed, Part, Replayed
from graph.replay.slices.slicing import add_slices
from graph.replay.sources.departures import USUAL_SIGMAS
from graph.replay.sources.judging import Judged, judge_sources
from graph.replay.undoing import Undoing
from graph.replay.uses import uses_in
from graph.replay.versions import Versions
from graph.replay.worlds import World
from graph.state.health import Condition
from graph.state.records import records_for
from graph.suspects.ranking import rank
from graph.suspects.renamed import on_the_walk
from graph.walk.changes import PathChange, changes_on
from graph.walk.hops import conditions_on, hops_of
from graph.walk.moments import WalkContext, trace
from graph.walk.probed_hazards import mark_settled
from graph.walk.pruning import pruned

_ALL_HISTORY = datetime(1900, 1, 1, tzinfo=UTC)
_NIGHTLY_BUILD = timedelta(hours=6)
# A figure that someone expects is a round one.
_AS_EXPECTED = 0.1


class Investigation(NamedTuple):
    """A replay, with what further experiments need."""

    replayed: Replayed
    present: WalkContext
    replayer: Replayer | None
    """None where the number could not be replayed."""
    findings: Findings
    edits: list[PathChange]


def diagnose(
    ref: str,
    period: str | None,
    symptom: Symptom | None,
    asker: Asker,
    as_of: str | None = None,
    expected: float | None = None,
) -> Replayed:
    """Raises as `walk` does for a bad reference or period. What the warehouse refuses is "unknown"."""
    return investigate(ref, period, symptom, asker, as_of, expected).replayed


def investigate(
    ref: str,
    period: str | None,
    symptom: Symptom | None,
    asker: Asker,
    as_of: str | None = None,
    expected: float | None = None,
) -> Investigation:
    traced, asked_before = trace(ref, period, as_of, upstream), len(asker.asked)
    conditions = conditions_on(traced)
    hops = hops_of(traced, conditions, symptom)
    mark_settled(hops, traced.period)
    present = as_it_is_now(traced)
    edits = changes_on(present._replace(pinned=True), since=_ALL_HISTORY)
    result = Diagnosis(node=traced.target.spec.ref, period=traced.period, symptom=symptom, verdict="")
    findings, failure = Findings(), ""
    try:
        replayer = replayer_for(present, asker)
        judged = _experiment(replayer, findings, result, edits, conditions, traced.as_of, expected)
        _add_usual(result, replayer, findings, judged, expected)
        result.probes = probes_of(hops, replayer, findings, judged)
    except NoRelation as why:
        findings, failure = Findings(), f"The number could not be replayed. {why}"
        findings.not_replayed.append(NotReplayed(result.node, str(why).rstrip("."), traced.target.spec.title))
        result.probes = [
            unknown(hop, "The number could not be replayed.")
            for hop in hops.values()
            if hop.kind in RELATIONS
        ]
        for probe in result.probes:
            probe.errors = [str(why)]

    experiments = Experiments(
        result.value,
        result.usual,
        tuple(findings.causes),
        frozenset(findings.matching),
        frozenset(findings.harmless),
        frozenset(findings.usual_sources),
        is_whole=not (failure or findings.is_partial or asker.remaining <= 0),
    )
    cited = {cause.change for cause in findings.causes}
    changes = {
        each.change.id: each for each in (*(e for e in edits if e.change.id in cited), *changes_on(traced))
    }
    walked = on_the_walk(experiments, traced, with_names=False)
    walk = pruned(traced, symptom, list(changes.values()), walked, conditions=conditions)
    hops = {key: hop for key, hop in hops.items() if key in walk.conditions}
    ranking = rank(walk.traced, hops, walk.conditions, walk.changes, symptom, experiments=walked)
    result.suspects, result.cleared, result.not_replayed = (
        ranking.suspects,
        findings.cleared,
        findings.not_replayed,
    )
    result.verdict = f"{failure} {ranking.verdict}" if failure else ranking.verdict
    result.caveats = [*traced.caveats, *findings.caveats]
    if asker.remaining <= 0:
        result.caveats.append(f"{asker.spent}, so some experiments were not run.")
    _add_origin(result, traced)
    if not failure:
        add_slices(result, replayer, findings, judged)
    result.queries = len(asker.asked) - asked_before
    return Investigation(
        Replayed(result, experiments), present, None if failure else replayer, findings, edits
    )


def replayer_for(traced: WalkContext, asker: Asker, masking: Masking | None = None) -> Replayer:
    masking = masking or Masking(traced.graph)
    loads = {
        key: [each.loaded_at for each in records.loads if each.status == LoadStatus.SUCCESS]
        for key, records in traced.records.items()
    }
    unrecorded = min(traced.period.end + _NIGHTLY_BUILD, timezone.now())
    built_at = {key: max(loads.get(key) or [unrecorded]) for key in traced.path.nodes}
    versions = Versions(traced.graph, masking, asker.dialect)
    spec = traced.target.spec
    target = (
        Target(traced.graph.node(spec.tile) or spec, traced.target.column) if spec.tile else traced.target
    )
    return Replayer(versions, target, traced.path, traced.period, built_at, masking, asker)


def as_it_is_now(traced: WalkContext) -> WalkContext:
    """The warehouse holds what today's SQL made of the period, unless a table proves to be older."""
    graph = StoredGraph(build=traced.graph.build)
    if traced.pinned or traced.as_of is None:
        return traced
    spec, column = same_node(graph, traced.target.spec), traced.target.column
    if not spec or (column and not spec.may_have(column)):
        return traced
    path = upstream(graph, Target(spec, column))
    return traced._replace(
        graph=graph,
        target=Target(spec, column),
        path=path,
        records=records_for(graph, path.nodes, traced.period),
    )


def _experiment(
    replayer: Replayer,
    findings: Findings,
    result: Diagnosis,
    edits: list[PathChange],
    conditions: Mapping[str, Condition],
    built_for_period: datetime | None,
    expected: float | None,
) -> Judged:
    """Each stage works in the world that the last one put right, so that no fault is counted twice."""
    (stored,) = replayer.compare([World()], "read the number")
    if stored.error:
        stored = replayer.figure(World(), "read the number")
    if stored.error:
        raise NoRelation(stored.error)
    _add_value(result, replayer, stored, findings)
    replayer.remember(World(), stored)
    learn_time_columns(replayer)
    repeats = RepeatFinder(replayer, uses_in(replayer), conditions).found
    in_place = InPlace(replayer, findings)
    recomputed = Recomputing(replayer, findings, edits, repeats, built_for_period, in_place.repairs).run()
    clean = Undoing(replayer, findings, edits, recomputed.world, recomputed.lacking).run()
    clean = in_place.undo(recomputed, clean)
    clean = Repairing(replayer, findings, recomputed, conditions).run(repeats, clean)
    judged = judge_sources(replayer, findings, clean, stored, conditions, expected)
    in_place.estimate(stored.value)
    if replayer.reading.column and not (stored.value or stored.by_day or findings.causes):
        raise NoRelation("It has no rows for the period or the weeks before, or its date was not understood.")
    blamed = {cause.node for cause in findings.causes if cause.is_new}
    findings.cleared = [each for each in findings.cleared if each.change or each.node not in blamed]
    if not stored.value:
        _hide_behind_empty(replayer, findings)
    for source in judged.sources:
        if why := replayer.pipeline.stopped[source.key]:
            findings.skip(source.spec, why)
        elif source.error:
            findings.skip(source.spec, f"its figures could not be read: {source.error.rstrip('.')}")
        elif source.key not in findings.usual_sources.union(cause.key for cause in findings.causes):
            why = (
                "its history does not settle it" if source.date or source.parent else "a source with no dates"
            )
            findings.not_replayed.append(NotReplayed(source.spec.ref, why, source.spec.title))
    return judged


def _hide_behind_empty(replayer: Replayer, findings: Findings) -> None:
    """What lies behind a table that lacks the period's rows has not reached the number yet."""
    causes = findings.causes
    for place, empty in enumerate(causes):
        behind = replayer.pipeline.behind(empty.key) if empty.kind == CauseKind.MISMATCH else ()
        for at, cause in enumerate(causes):
            if cause.key in behind and cause.kind != CauseKind.MISMATCH and cause.effect and empty.effect:
                message = f"{cause.message} That will show once {empty.title} is built."
                causes[at] = structs.replace(cause, effect=None, basis=None, is_proven=False, message=message)
                if cause.kind == CauseKind.REPEATED_KEYS:
                    # Repeats are what stops a build, and it will not pass until they are gone.
                    causes[place] = empty = structs.replace(empty, effect=empty.effect + cause.effect)


def _add_value(result: Diagnosis, replayer: Replayer, stored: Measured, findings: Findings) -> None:
    window, number = replayer.window, replayer.reading.number
    result.value, result.value_query, result.window = stored.value, stored.sql, window.covers
    result.measure = number.measure.sql(replayer.asker.dialect)
    days = [*window.history, *window.days]
    result.periods, result.earlier = [day.isoformat() for day in days], len(window.history)
    result.trend = [stored.by_day.get(day) for day in days] if stored.by_day else []
    result.parts = [
        Part(each.sql(replayer.asker.dialect), value, None)
        for each, value in zip(number.parts, stored.parts, strict=False)
    ]
    if number.reads_the_clock:
        findings.caveats.append("The tile reads the clock, which was set to the period.")
    elif not window.covers:
        findings.caveats.append("The tile shows no date, so its number covers all time.")
    if number.is_of_rows and replayer.adds is Adds.NOT:
        findings.caveats.append(
            "Where the tile lists several figures for the period, this is their mean: they do not add up."
        )
    if replayer.period.end > timezone.now():
        findings.caveats.append("The period is not over, so its sources' last day is not judged.")


def _add_usual(
    result: Diagnosis, replayer: Replayer, findings: Findings, judged: Judged, expected: float | None
) -> None:
    days = judged.days
    if usual := days.usual():
        result.usual = usual.usual - findings.in_history
        result.usual_range = (
            result.usual - USUAL_SIGMAS * usual.noise,
            result.usual + USUAL_SIGMAS * usual.noise,
        )
    for place, part in enumerate(result.parts):
        part.usual = days.usual_part(place, days.daily.parts[place] if days.daily.parts else None)
    if expected is not None:
        result.usual, result.usual_range, result.expected = expected, None, True
        gap = (
            (result.value or 0) - expected - sum(each.effect or 0 for each in findings.causes if each.is_new)
        )
        findings.causes = [_as_expected(each, gap) for each in findings.causes]


def _as_expected(cause: Cause, gap: float) -> Cause:
    """An old edit is the cause after all, where undoing it gives the figure that the user expects."""
    if cause.is_new or cause.basis != Basis.REPLAYED or not cause.effect:
        return cause
    is_the_gap = abs(cause.effect - gap) <= _AS_EXPECTED * abs(gap)
    return structs.replace(cause, is_new=True, is_proven=True) if is_the_gap else cause


def _add_origin(result: Diagnosis, traced: WalkContext) -> None:
    new = [each for each in result.suspects if not each.long_standing and each.effect is not None]
    if result.usual is not None and (result.value is not None or new):
        result.unexplained = (result.value or 0) - result.usual - sum(each.effect or 0 for each in new)
    first = result.suspects[0] if result.suspects else None
    if not first or not first.basis or first.long_standing or not _fits(first.effect, result.symptom):
        return
    spec = next((each for each in traced.path.nodes.values() if each.ref == first.node), None)
    result.origin, result.at_source = first.node, bool(spec and spec.layer == Layer.SOURCE)


def _fits(effect: float | None, symptom: Symptom | None) -> bool:
    if effect is None or symptom not in (Symptom.TOO_HIGH, Symptom.TOO_LOW):
        return True
    return (effect > 0) == (symptom == Symptom.TOO_HIGH)
