"""Narrows a walk to the hops that can move its number, and keeps any other that has evidence against it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import networkx as nx

from graph.core.experiments import Experiments
from graph.core.results import ChangeKind, LeftOut, Symptom
from graph.lookup.graph_view import Target
from graph.lookup.needs import Needs, left_out, needs_of
from graph.lookup.ordering import flows
from graph.lookup.paths import LineagePath, upstream
from graph.lookup.renames import INSTANT
from graph.project.specs import EdgeSpec
from graph.state.findings import UNBUILT, AnomalyCode, Grade, Signal
from graph.state.health import Condition
from graph.walk.changes import PathChange, changes_on
from graph.walk.hops import conditions_on
from graph.walk.moments import WalkContext

_HELD_UP = {*UNBUILT, Signal.LATE, Signal.STALE}


class Pruned(NamedTuple):
    traced: WalkContext
    conditions: dict[str, Condition]
    changes: list[PathChange]
    left_out: list[LeftOut]


def pruned(
    traced: WalkContext,
    symptom: Symptom | None = None,
    changes: Sequence[PathChange] | None = None,
    experiments: Experiments | None = None,
    judged: Collection[str] = (),
    conditions: Mapping[str, Condition] | None = None,
) -> Pruned:
    """`judged` has the references of hops that stay regardless. What is not given is read here."""
    whole, conditions = traced.path, dict(conditions or conditions_on(traced))
    blamed = {each.key for each in experiments.causes} if experiments else set()
    changes = changes_on(traced) if changes is None else changes
    needs = needs_of(traced.graph, traced.target)
    needed = needs.nodes | {whole.start}
    every = flows(whole)
    suspected = {key for key, spec in whole.nodes.items() if key in blamed or spec.ref in judged} - needed
    suspected |= _once_needed(traced, needs, changes) - needed
    suspected |= {key for key in needs.relied_on if key in conditions and _is_not_as_built(conditions[key])}
    edited = {each.key for each in changes if each.change.kind != ChangeKind.FORMATTING} - needed
    suspected.update(_blocking(whole, every, needed, conditions, edited, symptom))
    restored = suspected.union(*(nx.descendants(every, key) for key in suspected))

    def is_followed(edge: EdgeSpec, column: str) -> bool:
        if edge.source in restored and (edge.source in suspected or not needed >= {edge.source, edge.target}):
            return True
        return needs.includes(edge, column) or (edge.target not in needed and edge.source in needed)

    path = upstream(traced.graph, traced.target, is_followed)
    narrow = traced._replace(path=path)
    # A check on a column that no longer lies on the path stops counting, unless a proof needs that column.
    fewer = {
        key: spec
        for key, spec in path.nodes.items()
        if key not in restored and key not in needs.relied_on and path.visits[key] != whole.visits[key]
        if conditions[key].state.checks or conditions[key].findings
    }
    if fewer:
        conditions |= conditions_on(traced._replace(path=replace(path, nodes=fewer)))
    return Pruned(
        narrow,
        {key: conditions[key] for key in path.nodes},
        [each for each in changes if each.key in path.nodes],
        left_out(whole, path, needs),
    )


def _once_needed(traced: WalkContext, needs: Needs, changes: Sequence[PathChange]) -> set[str]:
    """The edited nodes that could move the number just before their edit, or just after it."""
    found, needed = set(), needs.nodes
    edits = [each for each in changes if each.change.kind in (ChangeKind.LOGIC, ChangeKind.SCHEMA)]
    # Only an edit to what is needed, or to what a proof rests on, can change what is needed.
    deciding = [each.change.at for each in edits if each.key in needed or each.key in needs.relied_on]
    by_moment = defaultdict(set)
    for each in edits:
        at, now = each.change.at, traced.graph.moment
        if each.key not in needed and any(min(at, now) <= other <= max(at, now) for other in deciding):
            by_moment[at - INSTANT].add(each.key)
            by_moment[at].add(each.key)
    for moment, keys in by_moment.items():
        then = traced.graph.at(moment)
        start = then.node(traced.target.spec.key)
        if start and len(then.nodes(keys)) == len(keys):
            keys &= needs_of(then, Target(start, traced.target.column)).nodes
        found |= keys
    return found


def _is_not_as_built(condition: Condition) -> bool:
    """A stored table may hold what its SQL cannot give, after a second load or a patch by hand."""
    return any(
        each.signal in (Signal.DUPLICATES, Signal.RERUN)
        or (each.signal is Signal.MORE_ROWS and each.grade >= Grade.WARNING)
        or each.anomaly == AnomalyCode.CHANGED_IN_PLACE
        for each in (*condition.findings, *condition.off_path)
    )


def _blocking(
    whole: LineagePath,
    every: "nx.DiGraph[str]",
    needed: set[str],
    conditions: Mapping[str, Condition],
    edited: set[str],
    symptom: Symptom | None,
) -> Iterator[str]:
    """An input's failure or edit can keep a model from being built, whether or not its rows matter."""
    held_up = {
        key
        for key, condition in conditions.items()
        if any(each.signal in _HELD_UP and each.grade >= Grade.WARNING for each in condition.findings)
    }
    for key, condition in conditions.items():
        findings = (*condition.findings, *condition.off_path)
        has_failed = any(each.anomaly == AnomalyCode.CHECK_FAILED for each in findings)
        if not (key in held_up or key in edited or has_failed):
            continue
        below = [
            each for each in nx.descendants(every, key) & needed if not whole.nodes[each].acts_on_reading
        ]
        may_have_waited = key in held_up and any(not conditions[each].state.loads for each in below)
        if not held_up.isdisjoint(below) or (
            key not in needed and below and (may_have_waited or symptom == Symptom.STALE)
        ):
            yield key
