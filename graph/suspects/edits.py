"""Changes to code and schemas, as evidence for a period."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

import networkx as nx

from graph.core.local_time import when
from graph.core.results import Change, ChangeKind, EvidenceKind
from graph.lookup.ordering import flows
from graph.lookup.paths import LineagePath
from graph.lookup.stored_graph import StoredGraph
from graph.state.findings import Finding, Signal
from graph.state.health import Condition
from graph.walk.changes import PathChange, changes_on
from graph.walk.moments import WalkContext

FRESH = 0.8
REBUILT = 0.6
DAY = timedelta(days=1)


def edit_findings(
    traced: WalkContext, changes: Sequence[PathChange], conditions: Mapping[str, Condition]
) -> dict[str, list[Finding]]:
    found = defaultdict(list)
    for each in changes:
        change = each.change
        if change.kind not in (ChangeKind.LOGIC, ChangeKind.SCHEMA):
            continue
        weight, timing = _timing(each, traced, conditions[each.key])
        if not weight:
            continue
        by = "".join(
            [
                f" by {change.author}" if change.author else "",
                f" in {change.commit[:8]}" if change.commit else "",
            ]
        )
        logic = change.kind == ChangeKind.LOGIC
        noun = (
            "tile edited"
            if traced.path.nodes[each.key].metric
            else "job's code changed"
            if logic and each.of_job_code
            else "SQL changed"
            if logic
            else "schema changed"
        )
        message = f"{change.summary.rstrip('.')} on {when(change.at)}{by}, {timing}."
        if each.is_undated:
            weight, message = weight * 0.3, f"{change.summary} It was first read on {when(change.at)}."
        elif each.is_revert:
            weight, message = weight * 0.3, f"{message} That brought back earlier logic."
        signal = Signal.CODE if logic else Signal.SCHEMA
        found[each.key].append(_finding(change, signal, weight, noun, message, change.later))
    return found


def rebuild_findings(traced: WalkContext, present: StoredGraph) -> dict[str, list[Finding]]:
    """Later edits to stored tables. A probe reads a table as it is now, which may be after a rebuild."""
    found: dict[str, list[Finding]] = defaultdict(list)
    if traced.pinned or traced.as_of is None:
        return found
    for each in changes_on(traced._replace(graph=present)):
        change, loads = each.change, traced.records[each.key].loads
        if (
            change.kind != ChangeKind.LOGIC
            or change.at <= traced.as_of
            or each.undone_at
            or each.is_revert
            or each.is_undated
        ):
            continue
        idle = bool(loads) and all(load.loaded_at < change.at for load in loads)
        if not idle and not traced.path.nodes[each.key].acts_on_reading:
            weight = REBUILT * 0.85 ** ((change.at - traced.period.end) / DAY)
            message = (
                f"{change.summary.rstrip('.')} on {when(change.at)}, after the period. "
                "It counts if the period was built or rebuilt since."
            )
            found[each.key].append(_finding(change, Signal.CODE, weight, "SQL changed", message, later=True))
    return found


def _finding(change: Change, signal: Signal, weight: float, what: str, message: str, later: bool) -> Finding:
    headline = f"{what} later" if later else what
    return Finding(
        EvidenceKind.CHANGE, signal, weight, headline, message, own=True, cites=change.id, later=later
    )


def _timing(each: PathChange, traced: WalkContext, condition: Condition) -> tuple[float, str]:
    at, period = each.change.at, traced.period
    if traced.path.nodes[each.key].acts_on_reading:
        if each.undone_at and each.undone_at <= max(at, traced.graph.moment):
            return 0, ""
        if each.change.later:
            weight = FRESH * max(0.6, 0.98 ** ((at - period.end) / DAY)) * (0.4 if each.undone_at else 1)
            if each.key not in _read_live(traced.path):
                return weight * 0.4, "after the period, though a table built before then lies between"
            return weight, "after the period, but it is applied whenever the data is read"
        if at >= period.start:
            return FRESH, "with effect at once"
        return _faded(period.start - at), "before the period"

    builds = [slot.last_at for slot in condition.slots if period.overlaps(slot.start, slot.end)]
    # With no loads on record, a range is taken to have been built day by day.
    next_day = [at + DAY] if period.start <= at < period.end - DAY else []
    builds = builds or [traced.graph.moment, *next_day]
    if not any(at <= built and not (each.undone_at and each.undone_at <= built) for built in builds):
        return 0, ""
    previous = [slot.ready_at for slot in condition.slots if slot.end <= period.start]
    if at > (previous[-1] if previous else period.start):
        return FRESH, "just before this period's build"
    return _faded(period.start - at), "and earlier periods were built with it too"


def _read_live(path: LineagePath) -> set[str]:
    """The nodes that reach the start through nothing but views, so that an edit shows at once."""
    live = flows(path).subgraph(key for key, spec in path.nodes.items() if spec.acts_on_reading)
    return {path.start, *nx.ancestors(live, path.start)} if path.start in live else set()


def _faded(age: timedelta) -> float:
    """The weight of an older change. The longer it has stood, the likelier someone would have noticed."""
    return 0.66 * 0.85 ** max(0, age / DAY)
