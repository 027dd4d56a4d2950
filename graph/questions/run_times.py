"""How long each hop ran against its own history, and the chain of loads that the last waited for."""

from datetime import datetime, timedelta
from enum import StrEnum

import networkx as nx
from msgspec import Struct

from graph.core.local_time import when
from graph.core.periods import Period
from graph.core.words import duration
from graph.lookup.paths import LineagePath, upstream
from graph.project.specs import NodeSpec
from graph.state.baselines import MIN_HISTORY, deviation_from
from graph.state.loads import Slot, slots_of
from graph.state.records import Records
from graph.walk.moments import trace

_ODD_SIGMAS = 3
_NOTICED_SECONDS = 5
_WORTH_NAMING = timedelta(minutes=10)


class Pace(StrEnum):
    FAST = "fast"
    USUAL = "usual"
    SLOW = "slow"
    VERY_SLOW = "very-slow"
    UNKNOWN = "unknown"


class Timing(Struct):
    node: str
    title: str
    finished_at: datetime
    succeeded: bool
    seconds: float | None
    usual_seconds: float | None
    pace: Pace
    behind_seconds: float | None
    """How much later than usual it finished."""


class Durations(Struct):
    node: str
    period: Period
    timings: list[Timing]
    """For each hop with a load in the period."""
    critical_path: list[str]
    """From the furthest hop to the start: each is the input that the next waited for longest."""
    summary: str


def durations(ref: str, period: str | None = None, as_of: str | None = None) -> Durations:
    traced = trace(ref, period, as_of, upstream)
    path = traced.path
    timings = {
        key: timing
        for key, spec in path.nodes.items()
        if (timing := _timing(spec, traced.records[key], traced.period))
    }
    chain = _critical_path(path, timings)
    return Durations(
        traced.target.spec.ref,
        traced.period,
        sorted(timings.values(), key=lambda each: each.finished_at),
        [path.nodes[key].ref for key in chain],
        _summary([timings[key] for key in chain if key in timings]),
    )


def _timing(spec: NodeSpec, records: Records, period: Period) -> Timing | None:
    slots = slots_of(records.loads, spec)
    current = [slot for slot in slots if period.overlaps(slot.start, slot.end)]
    if not current:
        return None
    slot = current[-1]
    earlier = [each for each in slots if each.end <= slot.start and each.succeeded]
    took = _took(slot)
    history = [(each.start, past) for each in earlier if (past := _took(each)) is not None]
    pace = None if took is None else deviation_from(history, slot.start, took)
    lags = sorted(each.ready_at - each.end for each in earlier)
    behind = slot.ready_at - slot.end - lags[len(lags) // 2] if len(lags) >= MIN_HISTORY else None
    return Timing(
        spec.ref,
        spec.title,
        slot.ready_at,
        slot.succeeded,
        took,
        pace.usual if pace else None,
        _pace(pace.value, pace.usual, pace.sigmas) if pace else Pace.UNKNOWN,
        None if behind is None else behind.total_seconds(),
    )


def _took(slot: Slot) -> float | None:
    known = [load.duration_seconds for load in slot.final if load.duration_seconds is not None]
    return sum(known) if known else None


def _pace(took: float, usual: float, sigmas: float) -> Pace:
    if abs(sigmas) < _ODD_SIGMAS or abs(took - usual) < max(_NOTICED_SECONDS, usual / 4):
        return Pace.USUAL
    return Pace.FAST if took < usual else Pace.VERY_SLOW if took > 3 * usual else Pace.SLOW


def _critical_path(path: LineagePath, timings: dict[str, Timing]) -> list[str]:
    flows: nx.DiGraph[str] = nx.DiGraph((c.edge.source, c.edge.target) for c in path.crossings)
    flows.add_node(path.start)
    chain = [path.start]
    while step := _last_input(flows, chain, timings):
        chain += step
    return chain[::-1] if timings else []


def _last_input(flows: "nx.DiGraph[str]", chain: list[str], timings: dict[str, Timing]) -> list[str]:
    """The way to the input that finished last, through hops with no loads of their own, such as views."""
    ways: dict[str, list[str]] = {chain[-1]: []}
    frontier = [chain[-1]]
    for key in frontier:
        for source in sorted(set(flows.predecessors(key)) - ways.keys() - set(chain)):
            ways[source] = [*ways[key], source]
            if source not in timings:
                frontier.append(source)
    inputs = [key for key, way in ways.items() if way and key in timings]
    if own := timings.get(chain[-1]):
        # It cannot have waited for what finished after it.
        inputs = [key for key in inputs if timings[key].finished_at <= own.finished_at]
    return ways[max(inputs, key=lambda key: timings[key].finished_at)] if inputs else []


def _summary(chain: list[Timing]) -> str:
    if not chain:
        return "No load on this path is on record for the period."
    if failed := next((each for each in chain if not each.succeeded), None):
        return f"The load of {failed.title} did not succeed ({when(failed.finished_at)})."
    last = chain[-1]
    ready = f"The last load on this path finished {when(last.finished_at)}"
    if last.behind_seconds is None:
        return f"{ready}. There are too few earlier loads to say what is usual."
    if (behind := timedelta(seconds=last.behind_seconds)) < _WORTH_NAMING:
        return f"{ready}, no later than usual."
    delays = [each.behind_seconds or 0 for each in chain]
    added = [after - before for before, after in zip([0, *delays], delays, strict=False)]
    worst = chain[added.index(max(added))]
    cause = "ran for longer" if worst.pace in (Pace.SLOW, Pace.VERY_SLOW) else "finished late"
    lost = duration(timedelta(seconds=max(added)))
    return f"{ready}, {duration(behind)} later than usual. {worst.title} {cause}, which cost {lost}."
