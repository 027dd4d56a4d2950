"""Stored tables that were built before one of their inputs had the period's data."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

import networkx as nx

from graph.core.periods import Period
from graph.lookup.paths import LineagePath
from graph.state.findings import AnomalyCode, Finding, Grade, Signal
from graph.state.health import Condition
from graph.state.loads import Slot

EARLY = timedelta(minutes=10)


def nearest(flows: "nx.DiGraph[str]", key: str, reporting: Collection[str]) -> list[str]:
    """The closest inputs that report anything, looking through those that do not."""
    found: list[str] = []
    seen, pending = {key}, [key]
    while pending:
        for source in flows.predecessors(pending.pop()):
            if source not in seen:
                seen.add(source)
                (found if source in reporting else pending).append(source)
    return sorted(found)


def out_of_order(
    path: LineagePath, flows: "nx.DiGraph[str]", conditions: Mapping[str, Condition], period: Period
) -> Iterator[tuple[str, Finding]]:
    slots = {
        key: {slot.start: slot for slot in each.slots if slot.succeeded}
        for key, each in conditions.items()
        if each.slots and not path.nodes[key].acts_on_reading
    }
    for key, own in slots.items():
        for source in nearest(flows, key, slots):
            pairs = [(slot, slots[source][start]) for start, slot in own.items() if start in slots[source]]
            earlier = [pair for pair in pairs if pair[0].end <= period.start]
            now = [
                pair for pair in pairs if period.overlaps(pair[0].start, pair[0].end) and _ran_first(*pair)
            ]
            if now and sum(_ran_first(*pair) for pair in earlier) <= len(earlier) / 4:
                yield from _blame(path, key, source, now[0], earlier)


def _blame(
    path: LineagePath, key: str, source: str, pair: tuple[Slot, Slot], earlier: list[tuple[Slot, Slot]]
) -> Iterator[tuple[str, Finding]]:
    """The table is at fault unless it ran at its usual time, before its input had arrived at all."""
    slot, theirs = pair
    lags = sorted(each.ready_at - each.end for each, _ in earlier)
    ran_early = bool(lags) and slot.last_at - slot.end < lags[len(lags) // 10] - EARLY
    at_fault = ran_early or theirs.ready_at < slot.last_at
    # With no earlier period, this may be their usual order.
    grade, times = Grade.FAILURE if earlier else Grade.WARNING, (slot.last_at, _settled(theirs))
    names = (path.nodes[source].title,)
    yield key, Finding(AnomalyCode.BUILT_TOO_SOON, Signal.NOT_BUILT, grade, names, times, own=at_fault)
    if not at_fault:
        names = (path.nodes[key].title,)
        yield source, Finding(AnomalyCode.MISSED_THE_BUILD, Signal.NOT_BUILT, grade, names, times[::-1])


def _ran_first(slot: Slot, source: Slot) -> bool:
    return slot.last_at < _settled(source)


def _settled(slot: Slot) -> datetime:
    """When it first held what it holds now: a rerun that loads the same rows changes nothing."""
    final = {load.partition: load for load in slot.final}
    first: dict[str, datetime] = {}
    for load in slot.attempts:
        last = final[load.partition]
        if load.status == last.status and (load.rows == last.rows or slot.rebuilt):
            first.setdefault(load.partition, load.loaded_at)
    return max(first.values())
