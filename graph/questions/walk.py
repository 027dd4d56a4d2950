"""Upstream, in an incident: where did this number come from, and which hop broke it?"""

from graph.core.results import Symptom, Walk
from graph.lookup.paths import upstream
from graph.lookup.references import find
from graph.suspects.ranking import rank
from graph.walk.changes import changes_on
from graph.walk.comparison import compare
from graph.walk.hops import conditions_on, hops_of, links_of
from graph.walk.moments import WalkContext, trace
from graph.walk.probed_hazards import mark_settled


def walk(
    ref: str,
    period: str | None = None,
    symptom: Symptom | None = None,
    as_of: str | None = None,
    versus: str | None = None,
) -> Walk:
    return walk_along(trace(ref, period, as_of, upstream), symptom, versus)


def walk_along(traced: WalkContext, symptom: Symptom | None = None, versus: str | None = None) -> Walk:
    other = upstream(traced.graph, find(traced.graph, versus)) if versus else None
    conditions = conditions_on(traced)
    hops = hops_of(traced, conditions, symptom)
    mark_settled(hops.values(), traced.period)
    changes = changes_on(traced)
    ranking = rank(traced, hops, conditions, changes, symptom, frozenset(other.nodes if other else ()))
    return Walk(
        node=traced.target.spec.ref,
        column=traced.target.column,
        period=traced.period,
        as_of=traced.as_of,
        caveats=traced.caveats,
        hops=list(hops.values()),
        links=links_of(traced.graph, traced.path),
        symptom=symptom,
        suspects=ranking.suspects,
        verdict=ranking.verdict,
        unchecked=ranking.unchecked,
        changes=[each.change for each in changes],
        comparison=compare(traced.path, other) if other else None,
    )
