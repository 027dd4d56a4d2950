"""Tells the hops where an anomaly begins from those that inherit it."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

import networkx as nx

from graph.core.names import Kind
from graph.core.results import EvidenceKind
from graph.core.sql_types import Role
from graph.core.words import duration, listed
from graph.probes.bisect import following, history
from graph.probes.bisect.anomalies import DEPARTS, FAINT, Anomaly, from_history
from graph.probes.bisect.measuring import Measured
from graph.probes.bisect.plans import Plan
from graph.probes.bisect.results import Standing, Statistic
from graph.probes.bisect.slots import Slots
from graph.probes.relations import is_inlined
from graph.state.baselines import MIN_HISTORY
from graph.state.findings import Finding, Signal

_SURPLUS = (Signal.MORE_ROWS, Signal.DUPLICATES)
_SHORTAGE = (Signal.STALE, Signal.FEWER_ROWS, Signal.LOWER_VALUES)
_LEAD = 0.25
_LATE = timedelta(hours=1)
_SUREST = 0.92
_SUREST_IN_THE_DARK = 0.65
"""Where an input could not be measured or timed, the fault may lie there."""


@dataclass
class Judged:
    hop: Measured
    shown: list[Anomaly] = field(default_factory=list)
    """Every anomaly, the strongest first."""
    own: list[Anomaly] = field(default_factory=list)
    """Those that nothing upstream explains."""
    explains: list[tuple[str, Anomaly]] = field(default_factory=list)
    """Those downstream that its own explain, by node key."""
    unseen: list[str] = field(default_factory=list)
    """The inputs that it could not be compared with."""
    doubt: str = ""
    """Why it cannot be called usual."""

    @property
    def sigmas(self) -> float:
        """The size of its strongest own anomaly, raised where a hop downstream bears it out."""
        own = self.own[0].sigmas if self.own else 0
        return max([own, *(min(each.sigmas, 1.6 * own) for _, each in self.explains)])

    @property
    def standing(self) -> Standing:
        if self.sigmas >= DEPARTS:
            return Standing.ORIGIN
        if any(each.sigmas >= DEPARTS for each in self.shown):
            return Standing.INHERITS
        return Standing.UNKNOWN if self.doubt or self.hop.errors else Standing.USUAL


def judge(hops: Mapping[str, Measured], slots: Slots) -> dict[str, Judged]:
    flows: nx.DiGraph[str] = nx.DiGraph()
    flows.add_nodes_from(hops)
    flows.add_edges_from((source, key) for key, hop in hops.items() for source in hop.plan.inputs)
    judged: dict[str, Judged] = {}
    place = {key: number for number, key in enumerate(hops)}
    for key in nx.lexicographical_topological_sort(flows, key=place.__getitem__):
        this = judged[key] = _alone(hops[key], hops, slots)
        above = [judged[each] for each in hops if each in nx.ancestors(flows, key)] if this.own else []
        for anomaly in list(this.own):
            causes = [each for each in above if each.own and _explains(each, this, anomaly)]
            if causes:
                this.own.remove(anomaly)
                max(causes, key=lambda each: each.own[0].sigmas).explains.append((key, anomaly))
            elif _was_there_already(anomaly, this, judged):
                this.own.remove(anomaly)
    return judged


def findings_from(
    judged: Mapping[str, Judged], timed: Container[str], slots: Slots
) -> Iterator[tuple[str, Finding]]:
    """`timed` are the hops whose loads are on record."""
    for key, this in judged.items():
        awaited = [] if key in timed else _may_have_been_late(this, judged)
        late = {source: why for source in awaited if (why := _arrived_late(judged[source].hop, this, slots))}
        surest = _SUREST_IN_THE_DARK if this.unseen or awaited else _SUREST
        yield from ((key, finding) for finding in _findings(this, surest))
        for source, why in late.items():
            yield source, Finding(EvidenceKind.PROBE, Signal.NOT_BUILT, _SUREST, "loaded late", why)
        for source in () if late else awaited:
            message = (
                f"It has rows that {this.hop.plan.spec.ref} lacks. With no loads on record, they may have "
                "arrived after that was built."
            )
            yield source, Finding(EvidenceKind.PROBE, Signal.LATE, _LEAD, "may have loaded late", message)


def _arrived_late(source: Measured, reader: Judged, slots: Slots) -> str:
    """A sentence on how late the source's rows came on the reader's bad day; empty if on time."""
    lags = {at: moment - slots.periods[at].end.replace(tzinfo=None) for at, moment in source.arrivals.items()}
    earlier, at = sorted(lag for at, lag in lags.items() if at not in slots.asked), reader.own[0].slot
    if len(earlier) < history.FEWEST_DAYS or at not in lags:
        return ""
    late = lags[at] - earlier[-1 - len(earlier) // 10]
    if late <= _LATE:
        return ""
    return (
        f"By {source.plan.arrival}, its last rows came {duration(late)} after the latest that is usual, and "
        f"{reader.hop.plan.spec.ref} lacks some of them."
    )


def _may_have_been_late(this: Judged, judged: Mapping[str, Judged]) -> list[str]:
    """For a model that lacks its inputs' rows: the stored tables that they come from."""
    plan = this.hop.plan
    short = this.standing == Standing.ORIGIN and any(each.signal in _SHORTAGE for each in this.own)
    pending, stored = list(plan.inputs) if short and plan.spec.is_model and _is_stored(plan) else [], []
    for key in pending:
        if key in judged and (hop := judged[key].hop).is_dated and hop.plan.makes_value:
            if _is_stored(hop.plan):
                stored.append(key)
            else:
                pending += [each for each in hop.plan.inputs if each not in pending]
    return stored


def _is_stored(plan: Plan) -> bool:
    return plan.spec.kind != Kind.VIEW and not is_inlined(plan.spec)


def _findings(this: Judged, surest: float) -> list[Finding]:
    # Dated rows that only decide which rows count seldom move the number.
    share = 0.5 if this.hop.is_dated and not this.hop.plan.makes_value and not this.explains else 1
    findings: list[Finding] = []
    for each in this.own[:3]:
        sigmas = this.sigmas if each is this.own[0] else each.sigmas
        least = _LEAD if each.of_volume else 0
        weight = share * min(max(0.1 + 0.26 * (sigmas - FAINT), least), surest)
        message = f"{each.message} That may be chance." if sigmas < DEPARTS else each.message
        if this.unseen and not findings:
            message += f" It may have begun in {listed(this.unseen, most=3)}, which it was not compared with."
        findings.append(Finding(EvidenceKind.PROBE, each.signal, weight, each.headline, message, each.column))
    return findings


def _alone(hop: Measured, hops: Mapping[str, Measured], slots: Slots) -> Judged:
    if not hop.totals:
        return Judged(hop, doubt=f"It could not be measured. {hop.errors[0]}")
    inputs = [hops[key] for key in hop.plan.inputs]
    unseen = [each.plan.spec.ref for each in inputs if not each.totals]
    if not hop.is_dated:
        found = following.of_dimension(hop, hops)
        # Sound keys say nothing of its amounts.
        checked = (hop.plan.joined_by or following.copies_whole(hop, hops)) and not hop.plan.values
        doubt = "" if checked else "It has no period column, so it has no history to be compared with."
        return Judged(hop, found, list(found), unseen=unseen, doubt=doubt)
    drivers, days = following.drivers_of(hop, hops), len(history.settled_slots(hop.rows))
    if drivers and any(hop.rows) and following.is_coarser(hop, drivers):
        return Judged(hop, doubt="It has rows on too few days to be compared day by day.")
    doubt = "The period is not over, so its totals are not compared." if slots.unfinished else ""
    doubt = f"It has rows in fewer than {MIN_HISTORY} earlier periods." if days < MIN_HISTORY else doubt
    if days < history.FEWEST_DAYS:
        return Judged(hop, doubt=doubt)

    shown = from_history(hop, slots)
    if not drivers:
        unseen = [each.plan.spec.ref for each in inputs]
        return Judged(hop, shown, list(shown), unseen=unseen, doubt=doubt)
    unseen += [
        each.plan.spec.ref for each in inputs if each.plan.values and each.totals and not each.is_dated
    ]
    compared = following.from_inputs(hop, hops, slots)
    own = [*compared, *(each for each in shown if not following.is_compared_with_inputs(each, hop, hops))]
    own.sort(key=lambda each: -each.sigmas)
    shown = sorted([*compared, *shown], key=lambda each: -each.sigmas)
    return Judged(hop, shown, own, unseen=unseen, doubt=doubt)


def _explains(above: Judged, this: Judged, anomaly: Anomaly) -> bool:
    plan = this.hop.plan
    if above.hop.is_dated and plan.makes_value and not above.hop.plan.makes_value:
        return False
    compared = anomaly.statistic in (Statistic.ROWS, Statistic.SUM) and not this.unseen
    copied = all(each.role != Role.COMPUTED for each in plan.edges if each.column == anomaly.column)
    if compared and plan.keeps_every_row and copied:
        return False
    causes = [each for each in above.own if not each.of_volume or anomaly.of_volume]
    if anomaly.signal == Signal.STALE:
        causes = [each for each in causes if each.signal not in _SURPLUS]
    elif anomaly.signal == Signal.DUPLICATES:
        causes = [each for each in causes if each.signal in _SURPLUS]
    is_rule = anomaly.certain and (plan.keeps_every_row or anomaly.statistic != Statistic.SUM)
    return any(each.sigmas >= (DEPARTS if is_rule else FAINT) for each in causes)


def _was_there_already(anomaly: Anomaly, this: Judged, judged: Mapping[str, Judged]) -> bool:
    """Whether to drop an anomaly past the first hop: it is slight, or an input shows it too."""
    if not any(judged[key].hop.is_dated for key in this.hop.plan.inputs):
        return False
    if anomaly.statistic not in (None, Statistic.NULL_SHARE):
        return anomaly.sigmas < DEPARTS and not anomaly.certain
    edges = [each for each in this.hop.plan.edges if each.column == anomaly.column]
    inherited = any(
        each.column == edge.source_column and each.statistic == anomaly.statistic
        for edge in edges
        for each in judged[edge.source].shown
    )
    return inherited or anomaly.sigmas < DEPARTS
