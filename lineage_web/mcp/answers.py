"""Cuts a question's result down for an agent. What is not known always has a key of its own: `unknown`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from graph.core.results import Ending, Health, Hop, Search, Suspect
from graph.core.words import counted
from graph.impact.results import Affected, Effect, Impact
from graph.questions.links import page_path
from graph.questions.walk import Walk
from graph.replay.results import Diagnosis, Standing
from ingest.diff.results import Report

Answer = dict[str, Any]

LONGEST_TEXT = 400
_EVIDENCE_SHOWN = 3
_COLUMNS_SHOWN = 8
_STATES = {Health.FAILED: "failed", Health.WARN: "warned", Health.OK: "passed", Health.UNKNOWN: "no_evidence"}
_WORST_FIRST = [Effect.SILENT, Effect.LOUD, Effect.UNKNOWN, Effect.BLOCKED]


def of_search(found: Search, limit: int) -> Answer:
    matches = [_given(ref=each.ref, kind="column" if each.column else each.kind) for each in found.matches]
    return {"matches": _first(matches, limit)}


def of_walk(walk: Walk, address: str, limit: int) -> Answer:
    states = Counter(hop.state.status for hop in walk.hops)
    unknown = list(walk.caveats)
    if states[Health.UNKNOWN]:
        unknown.append(
            f"{counted(states[Health.UNKNOWN], 'hop')} had no check or load to go by in the period."
        )
    if walk.replay is None or walk.replay.failed:
        unknown.append("The number has not been replayed in the warehouse.")
    elif walk.replay.edited or walk.replay.loaded:
        unknown.append("Hops were edited or loaded after the replay, so its findings may be out of date.")
    unknown += [f"{hop.node}: {gap}" for hop in walk.hops for gap in _gaps(hop)]
    troubled = (Health.FAILED, Health.WARN)
    hops = sorted(walk.hops, key=lambda hop: hop.state.status not in troubled)
    return _given(
        node=_reference(walk.node, walk.column),
        period=walk.period.label,
        verdict=walk.verdict,
        suspects=_first([_suspect(each) for each in walk.suspects], limit),
        hop_counts={word: states[status] for status, word in _STATES.items()},
        hops=_first([_hop(each) for each in hops], limit),
        edits=_first(
            [f"{each.at:%Y-%m-%d %H:%M %Z} {each.node}: {each.summary}" for each in walk.changes], limit
        ),
        link=address + walk.path,
    ) | {"unknown": _first(unknown, limit)}


def of_probe(found: Diagnosis, address: str, limit: int) -> Answer:
    unknown = {each.node: each.summary for each in found.probes if each.standing == Standing.UNKNOWN}
    unknown |= {each.node: f"not replayed: {each.why}" for each in found.not_replayed}
    return (
        {"node": found.node, "period": found.period.label, "value": found.value}
        | _given(
            usual=found.usual,
            verdict=found.verdict,
            suspects=_first([_suspect(each) for each in found.suspects], limit),
            unexplained=found.unexplained,
            segment=found.segment and found.segment.message,
            cleared=_first([f"{each.node}: {each.why}" for each in found.cleared], limit),
            link=address + page_path(found.node, period=found.period.label, symptom=found.symptom),
        )
        | {"unknown": _first([*found.caveats, *(f"{node}: {why}" for node, why in unknown.items())], limit)}
    )


def of_impact(impact: Impact, limit: int) -> Answer:
    unknown = [*impact.caveats, *(f"{each.node}: {each.message}" for each in impact.blind_spots)]
    if impact.affected and not impact.change:
        unknown.insert(0, "No change was named, so it is not known which of these readers would break.")
    return (
        {"node": _reference(impact.node, impact.column)}
        | _affected(impact.affected, limit)
        | _given(
            checks_that_go_quiet=_first([f"{each.check} on {each.node}" for each in impact.checks], limit),
            rebuild_order=_first(impact.rebuild_order, limit),
            notify=_first(impact.notify, limit),
        )
        | {"unknown": _first(unknown, limit)}
    )


def of_diff(report: Report, warnings: list[str], limit: int) -> Answer:
    changes = [
        _given(node=each.node, kind=each.kind, summary=each.summary, effect=each.effect, at=_place(each))
        for each in report.changes
    ]
    problems = [f"{_place(each)}: {each.message}" for each in report.problems]
    return (
        {"changes": _first(changes, limit)}
        | _affected(report.affected, limit)
        | _given(
            tiles_checked=report.seen.tiles_checked,
            needs_full_refresh=_first(report.full_refresh.nodes if report.full_refresh else [], limit),
            notify=_first(report.notify, limit),
            notes=_first(report.notes, limit),
        )
        | {"unknown": _first([*warnings, *problems], limit)}
    )


def _affected(affected: list[Affected], limit: int) -> Answer:
    """Each effect has its own list, so that a long one hides none of the others."""
    counts = Counter(each.effect for each in affected)
    return {
        "affected_counts": {effect.value: counts[effect] for effect in _WORST_FIRST},
        "affected": {
            effect.value: _first(
                [
                    _given(node=each.node, why=each.why, at=_place(each))
                    for each in affected
                    if each.effect == effect
                ],
                limit,
            )
            for effect in _WORST_FIRST
            if counts[effect]
        },
    }


def _suspect(suspect: Suspect) -> Answer:
    return _given(
        node=suspect.node,
        why=suspect.headline,
        confident=suspect.confident,
        effect=suspect.effect,
        basis=suspect.basis,
        long_standing=suspect.long_standing or None,
        confirmed_by_a_person=suspect.confirmed or None,
        ruled_out_by_a_person=suspect.ruled_out or None,
        evidence=_first([each.message for each in suspect.evidence], _EVIDENCE_SHOWN),
    )


def _hop(hop: Hop) -> Answer:
    return _given(
        node=hop.node,
        depth=hop.depth,
        columns=_first(hop.columns, _COLUMNS_SHOWN),
        state=_STATES[hop.state.status],
        summary=hop.state.summary if hop.state.status != Health.UNKNOWN else None,
    )


def _gaps(hop: Hop) -> Iterable[str]:
    yield from hop.blind_spots
    if hop.out_of_date:
        yield hop.out_of_date
    if hop.ending == Ending.STOPS:
        yield "nothing is known of what fills it"


def _reference(node: str, column: str | None) -> str:
    return f"{node}.{column}" if column else node


def _place(found: Any) -> str:
    """A line of rendered SQL would send the agent to the wrong line of the file."""
    has_line = found.file and found.line and not getattr(found, "rendered", False)
    return f"{found.file}:{found.line}" if has_line else found.file


def _first(items: Sequence[Any], limit: int) -> list[Any]:
    """
    >>> _first(["a", "b", "c"], 1)
    ['a', '...and 2 more']
    """
    more = [f"...and {len(items) - limit:,} more"] if len(items) > limit else []
    return [*map(_short, items[:limit]), *more]


def _given(**fields: Any) -> Answer:
    return {
        name: value if name in ("node", "ref", "link") else _short(value)
        for name, value in fields.items()
        if value not in (None, "", [])
    }


def _short(value: Any) -> Any:
    return f"{value[:LONGEST_TEXT]}..." if isinstance(value, str) and len(value) > LONGEST_TEXT else value
