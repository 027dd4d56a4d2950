"""Cuts a question's result down for an agent. What is not known always has a key of its own: `unknown`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from graph.core.results import Change, Dashboard, Ending, Health, Hop, Search, Suspect
from graph.core.words import counted
from graph.diff.results import TagFlow
from graph.impact.results import Affected, Effect, Impact
from graph.lookup.search import COLUMNS_SHOWN, NODES_SHOWN
from graph.questions.links import page_path
from graph.questions.walk import Walk
from graph.replay.results import Diagnosis, Standing
from graph.tags.spread import Protection
from ingest.diff.results import Report

Answer = dict[str, Any]

LONGEST_TEXT = 400
_EVIDENCE_SHOWN = 3
_COLUMNS_SHOWN = 8
_STATES = {Health.FAILED: "failed", Health.WARN: "warned", Health.OK: "passed", Health.UNKNOWN: "no_evidence"}
_TROUBLE = {Health.FAILED: 0, Health.WARN: 1}
_WORST_FIRST = [Effect.SILENT, Effect.LOUD, Effect.UNKNOWN, Effect.BLOCKED]


def of_search(found: Search, limit: int) -> Answer:
    matches = [_given(ref=each.ref, kind="column" if each.column else each.kind) for each in found.matches]
    columns = sum(bool(each.column) for each in found.matches)
    answer = {"matches": _first(matches, limit)}
    if columns >= COLUMNS_SHOWN or len(matches) - columns >= NODES_SHOWN:
        answer["unknown"] = [
            f"More may match: a search stops at {NODES_SHOWN} nodes and {COLUMNS_SHOWN} columns. "
            "Add words, or give table.column."
        ]
    return answer


def of_dashboard(found: Dashboard, limit: int) -> Answer:
    tiles = sorted(found.tiles, key=lambda tile: _TROUBLE.get(tile.status, len(_TROUBLE)))
    unknown = [f"{tile.node}: it is only partly traced" for tile in tiles if not tile.traced]
    if blind := sum(tile.status == Health.UNKNOWN for tile in tiles):
        unknown.insert(0, f"{counted(blind, 'tile')} had no check or load to go by in the period.")
    return {
        "node": found.node,
        "period": found.period.label,
        "verdict": "This is a dashboard. Walk one of its tiles.",
        "tiles": _first(
            [_given(ref=t.node, state=_STATES[t.status], summary=t.summary) for t in tiles], limit
        ),
        "unknown": _first(unknown, limit),
    }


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
    hops = sorted(walk.hops, key=lambda hop: _TROUBLE.get(hop.state.status, len(_TROUBLE)))
    return _given(
        node=_reference(walk.node, walk.column),
        period=walk.period.label,
        verdict=walk.verdict,
        suspects=_first([_suspect(each) for each in walk.suspects], limit),
        leads=_first([_given(node=each.node, at=_place(each), why=each.why) for each in walk.leads], limit),
        hop_counts={word: states[status] for status, word in _STATES.items()},
        hops=_first([_hop(each) for each in hops], limit),
        hops_that_cannot_move_it=sum(len(each.nodes) for each in walk.left_out) or None,
        edits=_first([_edit(each) for each in walk.changes], limit),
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
    else:
        unknown[:0] = _not_told(impact.affected)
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
            new_flows_of_tagged_data=_first([_flow(each) for each in report.tag_flows], limit),
            old_rows_keep_old_logic=_first(report.old_rows, limit),
            tiles_checked=report.seen.tiles_checked,
            needs_full_refresh=_first(report.full_refresh.nodes if report.full_refresh else [], limit),
            notify=_first(report.notify, limit),
            notes=_first(report.notes, limit),
        )
        | {"unknown": _first([*_not_told(report.affected), *warnings, *problems], limit)}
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


def _not_told(affected: list[Affected]) -> list[str]:
    """An empty `unknown` must not stand beside readers whose effect is not known."""
    count = sum(each.effect == Effect.UNKNOWN for each in affected)
    return [f"The effect on {counted(count, 'reader')} is not known: see affected.unknown."] if count else []


def _flow(flow: TagFlow) -> Answer:
    return _given(
        node=flow.node,
        tag=flow.tag,
        how="leaves the platform" if flow.protection == Protection.LEAVES else "lands unprotected",
        columns=_first(flow.columns, _COLUMNS_SHOWN),
        certain=flow.certain,
    )


def _edit(change: Change) -> Answer:
    return _given(
        node=change.node,
        when=f"{change.at:%Y-%m-%d %H:%M %Z}",
        summary=change.summary,
        at=change.file,
        commit=change.commit[:12],
    )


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
    return [*map(short, items[:limit]), *more]


def _given(**fields: Any) -> Answer:
    return {
        name: value if name in ("node", "ref", "link") else short(value)
        for name, value in fields.items()
        if value not in (None, "", [])
    }


def short(value: Any) -> Any:
    return f"{value[:LONGEST_TEXT]}..." if isinstance(value, str) and len(value) > LONGEST_TEXT else value
