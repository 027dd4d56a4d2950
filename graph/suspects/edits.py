"""Which changes to code and schemas were in force for a period, and since when."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple

import networkx as nx

from graph.core.results import ChangeKind
from graph.lookup.ordering import flows
from graph.lookup.paths import LineagePath
from graph.state.findings import AnomalyCode, Finding, Grade, Signal
from graph.state.health import Condition
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext

DAY = timedelta(days=1)
# Someone would have noticed an edit that has stood for longer. Replay still tries it.
LONGEST_UNNOTICED = timedelta(days=7)


class Timing(Enum):
    AT_ONCE = auto()
    FOR_THE_BUILD = auto()
    INGESTED_AFTER_THE_BUILD = auto()
    EARLIER = auto()
    LATER = auto()
    """After the period, to something that acts on reading."""
    LATER_BEHIND_A_TABLE = auto()


class Edit(NamedTuple):
    source: PathChange
    timing: Timing

    @property
    def finding(self) -> Finding:
        each = self.source
        is_faint = self.timing in (Timing.EARLIER, Timing.LATER_BEHIND_A_TABLE) or (
            each.is_undated or each.is_revert or (each.change.later and each.undone_at)
        )
        signal = Signal.CODE if each.change.kind == ChangeKind.LOGIC else Signal.SCHEMA
        grade = Grade.FAINT if is_faint else Grade.WARNING
        return Finding(AnomalyCode.EDITED, signal, grade, cites=each.change.id, own=True)


def edits_in_force(
    traced: WalkContext, changes: Sequence[PathChange], conditions: Mapping[str, Condition]
) -> Iterator[Edit]:
    for each in changes:
        is_recent = each.change.at >= traced.period.start - LONGEST_UNNOTICED
        if is_recent and each.change.kind in (ChangeKind.LOGIC, ChangeKind.SCHEMA):
            is_read = traced.path.nodes[each.key].acts_on_reading
            if timing := _on_reading(each, traced) if is_read else _on_building(each, traced, conditions):
                yield Edit(each, timing)


def _on_reading(each: PathChange, traced: WalkContext) -> Timing | None:
    if each.undone_at and each.undone_at <= max(each.change.at, traced.graph.moment):
        return None
    if each.change.later:
        return Timing.LATER if each.key in _read_live(traced.path) else Timing.LATER_BEHIND_A_TABLE
    return Timing.AT_ONCE if each.change.at >= traced.period.start else Timing.EARLIER


def _on_building(each: PathChange, traced: WalkContext, conditions: Mapping[str, Condition]) -> Timing | None:
    at, period, slots = each.change.at, traced.period, conditions[each.key].slots
    if (after := traced.after_build) and after.start < at <= after.end:
        return Timing.INGESTED_AFTER_THE_BUILD
    builds = [slot.last_at for slot in slots if period.overlaps(slot.start, slot.end)]
    # With no loads on record, a range is taken to have been built day by day.
    next_day = [at + DAY] if period.start <= at < period.end - DAY else []
    builds = builds or [traced.graph.moment, *next_day]
    if not any(at <= built and not (each.undone_at and each.undone_at <= built) for built in builds):
        return None
    previous = [slot.ready_at for slot in slots if slot.end <= period.start]
    return Timing.FOR_THE_BUILD if at > (previous[-1] if previous else period.start) else Timing.EARLIER


def _read_live(path: LineagePath) -> set[str]:
    """The nodes that reach the start through nothing but views, so that an edit shows at once."""
    live = flows(path).subgraph(key for key, spec in path.nodes.items() if spec.acts_on_reading)
    return {path.start, *nx.ancestors(live, path.start)} if path.start in live else set()
