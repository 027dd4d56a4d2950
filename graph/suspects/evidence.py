"""Words the case against a suspect, and the verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from graph.core.experiments import Experiments
from graph.core.facts import Layer
from graph.core.local_time import when
from graph.core.names import Kind
from graph.core.results import Evidence, EvidenceKind, Health, Hop, Suspect
from graph.core.sql_types import HazardVariant
from graph.core.words import counted, listed
from graph.lookup.paths import LineagePath
from graph.state import wording
from graph.state.findings import UNBUILT, Signal
from graph.suspects.edits import Edit, Timing
from graph.suspects.effects import Effect
from graph.suspects.hints import Hint
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext
from graph.walk.notes import FAN_OUT, broken_key_id

HINTS_SHOWN = 4
_DROPS_ROWS = ("inner-join-drops", "outer-join-undone", "filter-drops", "not-in-null", "late-rows")
_TIMINGS = {
    Timing.AT_ONCE: "with effect at once",
    Timing.FOR_THE_BUILD: "just before this period's build",
    Timing.INGESTED_AFTER_THE_BUILD: "read just after this period's build, which probably ran it",
    Timing.EARLIER: "before the period",
    Timing.LATER: "after the period, but it is applied whenever the data is read",
    Timing.LATER_BEHIND_A_TABLE: "after the period, though a table built before then lies between",
}


@dataclass
class Candidate:
    key: str
    own: list[Hint]
    """The main one first, as in `explained`."""
    explained: list[Hint]
    """Hints downstream that it would account for."""
    effect: Effect | None


def suspect_of(
    candidate: Candidate,
    confident: bool,
    traced: WalkContext,
    hops: Mapping[str, Hop],
    changes: Sequence[PathChange],
) -> Suspect:
    key, own, explained, effect = candidate.key, candidate.own, candidate.explained, candidate.effect
    evidence = [_cited(hint, hops, _message(hint)) for hint in own[:HINTS_SHOWN]]
    if not effect:
        evidence += _beyond(own[0], traced, hops)
    for hint in explained[:1]:
        message = f"That would explain {hops[hint.key].title} downstream: {_headline(hint, traced.path)}."
        evidence.append(_cited(hint, hops, message))
    if not any(hint.finding.signal == Signal.SKIPPED for hint in explained):
        evidence += _mechanism(key, (effect or own[0]).finding.signal, traced.path, hops)
    heirs = [
        hops[heir].node for heir in sorted({h.key for h in explained}, key=lambda k: (-hops[k].depth, k))
    ]
    if not effect:
        later = bool(own[0].edit and own[0].edit.source.change.later)
        return Suspect(hops[key].node, _headline(own[0], traced.path), confident, evidence, heirs, later)

    main = effect.causes[0]
    node, headline = (
        (main.node, main.headline) if main.key == key else (hops[key].node, _headline(own[0], traced.path))
    )
    summaries = {each.change.id: each.change.summary for each in changes}
    uncited = {cause.change for cause in effect.causes} - {"", *(each.subject for each in evidence)}
    return Suspect(
        node=node,
        headline=headline,
        confident=confident,
        evidence=[
            *(
                Evidence(EvidenceKind.PROBE, cause.node, cause.message, cause.kind.value)
                for cause in effect.causes
            ),
            *(
                Evidence(EvidenceKind.CHANGE, node, summaries.get(id, "It was edited."), id)
                for id in sorted(uncited)
            ),
            *evidence,
        ],
        inherited_by=list(dict.fromkeys([*heirs, *(each.node for each in effect.causes if each.key != key)])),
        later=main.later,
        effect=effect.total,
        basis=effect.basis,
        share=effect.share,
        long_standing=not effect.is_new,
        queries=list(dict.fromkeys(query for cause in effect.causes for query in cause.queries)),
    )


def _silent_inputs(key: str, traced: WalkContext, hops: Mapping[str, Hop]) -> list[str]:
    inputs = {each.edge.source for each in traced.path.crossings if each.edge.target == key} - {key}
    return sorted(hops[source].title for source in inputs if hops[source].state.status == Health.UNKNOWN)


def _cited(hint: Hint, hops: Mapping[str, Hop], message: str) -> Evidence:
    return Evidence(hint.finding.kind, hops[hint.key].node, message, hint.finding.subject)


def _headline(hint: Hint, path: LineagePath) -> str:
    if not hint.edit:
        return wording.headline(hint.finding)
    if path.nodes[hint.key].metric:
        what = "tile edited"
    elif path.nodes[hint.key].seed:
        what = "seed edited"
    elif hint.finding.signal == Signal.SCHEMA:
        what = "schema changed"
    else:
        what = "job's code changed" if hint.edit.source.of_job_code else "SQL changed"
    return f"{what} later" if hint.edit.source.change.later else what


def _message(hint: Hint) -> str:
    return _edit_message(hint.edit) if hint.edit else wording.message(hint.finding)


def _edit_message(edit: Edit) -> str:
    change = edit.source.change
    if edit.source.is_undated:
        return f"{change.summary} It was first read on {when(change.at)}."
    by = (change.author and f" by {change.author}") + (change.commit and f" in {change.commit[:8]}")
    revert = " That brought back earlier logic." if edit.source.is_revert else ""
    return f"{change.summary.rstrip('.')} on {when(change.at)}{by}, {_TIMINGS[edit.timing]}.{revert}"


def _beyond(main: Hint, traced: WalkContext, hops: Mapping[str, Hop]) -> Iterator[Evidence]:
    hop = hops[main.key]
    if hop.layer == Layer.SOURCE:
        message = "It is a production table: if this is the cause, it is an application incident."
        yield Evidence(main.finding.kind, hop.node, message)
    elif not main.finding.own and (silent := _silent_inputs(main.key, traced, hops)):
        message = f"It may have begun further up: nothing is on record for {listed(silent, most=3)}."
        yield Evidence(main.finding.kind, hop.node, message)


def _mechanism(key: str, signal: Signal, path: LineagePath, hops: Mapping[str, Hop]) -> list[Evidence]:
    """The hazard, in a reader's SQL or the hop's own, by which its trouble would reach the number."""
    if signal in (*UNBUILT, Signal.LATE, Signal.CODE, Signal.ODD_VOLUME):
        return []
    # A filter that loses nulls does not explain values that are there and wrong.
    has_values = signal in (Signal.ODD_VALUES, Signal.HIGHER_VALUES, Signal.LOWER_VALUES)
    resting_on = {
        (reader, each.hazard.rule, each.hazard.line): each.hazard.quiet
        for reader, spec in path.nodes.items()
        for each in spec.hazards
        if each.source == key or (reader == key and not each.hazard.columns)
        if not (has_values and each.hazard.variant == HazardVariant.FILTER_DROPS_NULLS)
    }
    # A join that drops rows does not explain a surplus, nor one that repeats them a shortfall.
    unfit = {
        **dict.fromkeys((Signal.DUPLICATES, Signal.MORE_ROWS), _DROPS_ROWS),
        **dict.fromkeys((Signal.FEWER_ROWS, Signal.ORPHANS), (FAN_OUT,)),
    }.get(signal, ())
    return [
        Evidence(EvidenceKind.HAZARD, hop.node, f"In {hop.title}: {note.message}", note.id)
        for reader, hop in hops.items()
        for note in hop.could_corrupt
        if note.weight and note.rule not in unfit
        # With evidence against what it rests on, a note matters though it would fold away for its weight.
        if note.shown or (not note.settled and resting_on.get((reader, note.rule, note.line or 0)) is False)
        if (reader, note.rule, note.line) in resting_on
        or note.hazard == broken_key_id(reader, note.statement, key)
    ][:1]


def verdict_on(
    suspects: list[Suspect], hops: Mapping[str, Hop], traced: WalkContext, replay: Experiments
) -> str:
    """It holds no figure from the warehouse, since everyone sees it."""
    namesakes = Counter(hop.title for hop in hops.values() if hop.kind != Kind.METRIC)
    titles = {cause.node: cause.title for cause in replay.causes}
    titles |= {hop.node: hop.node if namesakes[hop.title] > 1 else hop.title for hop in hops.values()}
    if suspects and suspects[0].confident:
        others = [titles[each.node] for each in suspects[1:] if each.confident]
        also = f" There is separate evidence against {listed(others, most=3)}." if others else ""
        return f"Most likely {titles[suspects[0].node]}: {suspects[0].headline}.{also}"
    if (replay.matching or replay.usual_sources) and all(each.long_standing for each in suspects):
        sources = "its dated sources are usual" if replay.usual_sources else "no source could be compared"
        old = (
            f" What has long moved it: {titles[suspects[0].node]}, {suspects[0].headline}."
            if suspects
            else ""
        )
        if not replay.is_whole:
            return f"What could be replayed shows no new cause, but some of the path could not be.{old}"
        return f"The pipeline carried its sources faithfully, and {sources}.{old}"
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
