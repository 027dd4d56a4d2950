"""Whether a task may run: nothing upstream of it is failing or late for the period."""

from collections.abc import Iterator

from msgspec import Struct

from graph.core.facts import CheckStatus
from graph.core.names import Kind
from graph.core.periods import Period
from graph.core.results import Health, NodeBrief
from graph.lookup.briefs import brief_fields
from graph.lookup.ordering import arrange
from graph.lookup.paths import upstream
from graph.project.specs import NodeSpec
from graph.state.findings import UNBUILT
from graph.state.health import Condition
from graph.state.load_schedule import LoadSchedule
from graph.state.wording import message
from graph.walk.hops import conditions_on
from graph.walk.moments import trace

_NEVER_LOADED = (Kind.TILE, Kind.METRIC, Kind.VIEW)


class Hold(NodeBrief):
    why: str


class Gate(Struct):
    node: str
    period: Period
    open: bool
    holds: list[Hold]
    unknown: list[str]
    """Hops upstream with no check or load for the period."""


def gate(ref: str, period: str, strict: bool = False) -> Gate:
    """`strict` also holds for a hop that is built, and has no evidence either way."""
    traced = trace(ref, period, None, upstream)
    conditions = conditions_on(traced)
    # The task is what builds the start, so its own state must not hold it.
    specs = [traced.path.nodes[key] for key in arrange(traced.path) if key != traced.path.start]
    holds, unknown = [], []
    for spec in specs:
        condition = conditions[spec.key]
        reasons = list(_reasons(spec, condition, traced.period))
        if not reasons and condition.state.status == Health.UNKNOWN and spec.kind not in _NEVER_LOADED:
            unknown.append(spec.ref)
            reasons = ["It has no check or load for this period."] if strict and spec.is_model else []
        holds += [Hold(**brief_fields(spec), why=why) for why in reasons]
    return Gate(traced.target.spec.ref, traced.period, not holds, holds, unknown)


def _reasons(spec: NodeSpec, condition: Condition, period: Period) -> Iterator[str]:
    unbuilt = [each for each in condition.findings if each.signal in UNBUILT]
    yield from map(message, unbuilt)
    if not unbuilt and _awaited(spec, condition, period):
        yield "Its load for this period has not arrived yet."
    bad = [
        check
        for check in condition.state.checks
        if check.status in (CheckStatus.FAIL, CheckStatus.ERROR) and check.on_path and not check.chronic
    ]
    for check in bad:
        # Events and run results may both report a check, and only one name its column.
        if check.column or not any(other.column and other.check == check.check for other in bad):
            outcome = "failed" if check.status == CheckStatus.FAIL else "could not run"
            yield f"The check {check.check} {outcome}" + (f" on {check.column}." if check.column else ".")


def _awaited(spec: NodeSpec, condition: Condition, period: Period) -> bool:
    """A load is expected for the period's end, by declaration or by habit, though it may not be due yet."""
    slots = condition.slots
    if spec.kind in _NEVER_LOADED or any(slot.start < period.end <= slot.end for slot in slots):
        return False
    if spec.fresh_within_seconds and slots:
        return True
    earlier = [slot for slot in slots if slot.succeeded and slot.end < period.end]
    if not earlier:
        return False
    schedule = LoadSchedule(slots, earlier[-1])
    start = schedule.start_of_load_ending(period.end)
    # Waiting costs less than a false alarm, so the gate believes a weekly load sooner than incidents do.
    return start is not None and schedule.is_expected(start, once_is_enough=True)
