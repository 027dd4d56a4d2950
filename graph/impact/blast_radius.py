"""Downstream, before a change: who breaks, and who breaks silently?"""

from graph.core.collector import without_collections
from graph.impact import follow_up
from graph.impact.changes import tried
from graph.impact.radius import Radius, of_any_change, of_change
from graph.impact.results import Affected, ChangeType, Effect, Impact, QuietCheck
from graph.impact.unnamed_readers import unnamed_readers
from graph.impact.verdicts import Verdict
from graph.lookup.briefs import brief_fields
from graph.lookup.graph_view import Target
from graph.lookup.paths import LineagePath
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.state.records import records_for
from graph.walk.hops import conditions_on, hops_of, links_of
from graph.walk.moments import WalkContext, trace

_NO_TIER = 10
_BY_URGENCY = (Effect.SILENT, Effect.LOUD, Effect.UNKNOWN, Effect.BLOCKED)


@without_collections()
def impact(
    ref: str,
    period: str | None = None,
    as_of: str | None = None,
    change: ChangeType | None = None,
    to: str = "",
) -> Impact:
    radii: dict[StoredGraph, Radius] = {}

    def follow(graph: StoredGraph, target: Target) -> LineagePath:
        radius = (
            of_change(graph, target, tried(graph, target, change, to))
            if change
            else of_any_change(graph, target)
        )
        radius.verdicts.sort(key=lambda each: _rank(each, radius.nodes[each.key]))
        radii[graph] = radius
        return radius.picture(graph, (verdict.key for verdict in radius.verdicts))

    change = change and ChangeType(change)
    traced = trace(ref, period, as_of, follow)
    radius = radii[traced.graph]
    affected = [as_affected(verdict, radius.nodes[verdict.key]) for verdict in radius.verdicts]
    affected += radius.dependents
    affected.sort(key=lambda each: each.effect != Effect.SILENT)
    rebuilt = follow_up.rebuild_order(radius, with_views=change not in (None, ChangeType.MEANING))
    return Impact(
        node=traced.target.spec.ref,
        column=traced.target.column,
        period=traced.period,
        as_of=traced.as_of,
        caveats=[*traced.caveats, *_caveats(traced, radius, change, to)],
        hops=list(hops_of(traced, conditions_on(traced)).values()),
        links=links_of(traced.graph, traced.path),
        change=change,
        to=to,
        affected=affected,
        checks=_quiet_checks(traced, radius),
        blind_spots=[*follow_up.blind_spots(radius), *unnamed_readers(traced.graph, radius)],
        rebuild_order=[spec.ref for spec in rebuilt],
        selector=follow_up.selector(rebuilt),
        rebuild=follow_up.rebuild(traced.graph, radius),
        notify=sorted({owner for each in affected for owner in each.owners}),
    )


def _rank(verdict: Verdict, spec: NodeSpec) -> tuple[bool, int, int, int]:
    effect = verdict.effect
    return effect != Effect.SILENT, spec.tier or _NO_TIER, -(spec.views or 0), _BY_URGENCY.index(effect)


def as_affected(verdict: Verdict, spec: NodeSpec) -> Affected:
    return Affected(
        **brief_fields(spec),
        effect=verdict.effect,
        why=verdict.why,
        file=verdict.file or next((each.file for each in spec.statements), ""),
        line=verdict.line,
        views=spec.views,
        rendered=spec.is_rendered(verdict.file),
    )


def _quiet_checks(traced: WalkContext, radius: Radius) -> list[QuietCheck]:
    losing = {
        key: radius.nodes[key] for key, delta in radius.deltas.items() if follow_up.loses_columns(delta)
    }
    unread = {key: spec for key, spec in losing.items() if key not in traced.records}
    records = traced.records | records_for(traced.graph, unread, traced.period)
    return [
        quiet
        for key, spec in losing.items()
        for quiet in follow_up.quiet_checks(
            spec,
            radius.deltas[key],
            {follow_up.Check(c.name, c.column, c.sql): None for c in records[key].checks},
        )
    ]


def _caveats(traced: WalkContext, radius: Radius, change: ChangeType | None, to: str) -> list[str]:
    spec, column = traced.target
    known = spec.column(column) if column else None
    caveats = []
    if column and known is None:
        caveats.append(
            f"Nothing shows that {spec.title} has a column {column}: not all of its columns are known."
        )
    if change == ChangeType.RETYPE and not to.strip():
        caveats.append("No new type was given, so most verdicts are unknown.")
    elif change == ChangeType.RETYPE and not (known and known.type):
        caveats.append(f"The present type of {column} is not known, so some verdicts may be unknown.")
    elif change == ChangeType.RETYPE and spec.key not in radius.deltas:
        caveats.append(f"{column} has that type already.")
    if left_out := sum(verdict.key not in traced.path.nodes for verdict in radius.verdicts):
        caveats.append(f"The list is complete; the picture leaves out {left_out:,} of its consumers.")
    return caveats
