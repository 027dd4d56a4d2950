"""The home page's questions: which dashboards there are, and how each tile looks for a period."""

from django.conf import settings
from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, When

from graph import models
from graph.core.facts import Layer, Placement
from graph.core.names import Kind
from graph.core.results import Dashboard, Health, Overview, Tile
from graph.core.words import counted
from graph.lookup.briefs import brief, brief_fields
from graph.lookup.paths import upstream
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.project.specs import NodeSpec
from graph.questions.next_steps import next_steps
from graph.replay.kept import recall
from graph.replay.withholding import without_messages
from graph.state.findings import Grade
from graph.suspects.ranking import rank
from graph.suspects.renamed import on_the_walk
from graph.suspects.verdicts import verdicts_on
from graph.walk.dashboard_layout import DBT_METRICS, LOOSE_TILES, dashboard_layout, dbt_metrics
from graph.walk.hops import hops_of
from graph.walk.moments import Tracer, WalkContext, period_named
from graph.walk.pruning import pruned

ENDS_SHOWN = 60
ENDS_SORTED = 500
"""Sorting by layer reads each spec, which would slow the home page of a large graph."""


def overview() -> Overview:
    graph = StoredGraph()
    versions = graph.versions()
    dashboards = list(
        map(
            decode_spec, versions.filter(kind=Kind.DASHBOARD).order_by("title").values_list("spec", flat=True)
        )
    )
    counts = versions.aggregate(
        models=Count("id", filter=Q(is_model=True)),
        models_traced=Count("id", filter=Q(is_model=True, traced=True)),
        tiles=Count("id", filter=Q(kind=Kind.TILE)),
        tiles_traced=Count("id", filter=Q(kind=Kind.TILE, traced=True)),
    )
    dashboards.sort(key=lambda each: (each.tier or 9, each.title))
    placed = {place.tile for dashboard in dashboards for place in dashboard.placements}
    if counts["tiles"] > len(placed):
        dashboards.append(LOOSE_TILES)
    if dbt_metrics(graph):
        dashboards.append(DBT_METRICS)
    known = Overview(
        period=period_named(None),
        time_zone=settings.TIME_ZONE,
        dashboards=list(map(brief, dashboards)),
        ends=list(map(brief, _ends(graph))),
        next_steps=[],
        cases=[],
        user="",
        **counts,
    )
    known.next_steps = next_steps(known)
    return known


def _ends(graph: StoredGraph) -> list[NodeSpec]:
    """The tables that people are likeliest to have looked at, those first."""
    tables = graph.versions().filter(kind__in=[Kind.TABLE, Kind.VIEW])
    edges = models.Edge.objects.filter(**graph.live("version__spans__"))
    consumed = tables.filter(node__in=edges.filter(version__kind=Kind.EXTERNAL).values("source"))
    unread = tables.filter(~Exists(edges.filter(source=OuterRef("node")).exclude(version=OuterRef("id"))))
    stage = Case(
        When(spec__contains=f'"layer":"{Layer.MART}"', then=0),
        When(spec__contains=f'"layer":"{Layer.STAGING}"', then=2),
        default=1,
    )

    def first_of(found: QuerySet[models.NodeVersion]) -> list[NodeSpec]:
        ids = list(found.order_by("-is_model", "ref").values_list("id", flat=True)[:ENDS_SORTED])
        ordered = models.NodeVersion.objects.filter(id__in=ids).order_by("-is_model", stage, "ref")
        return list(map(decode_spec, ordered.values_list("spec", flat=True)[:ENDS_SHOWN]))

    read, rest = first_of(consumed), first_of(unread)
    return [*read, *([spec for spec in rest if spec.is_model] or ([] if read else rest))][:ENDS_SHOWN]


def dashboard(ref: str, period: str | None = None) -> Dashboard:
    graph, spec, places, shown = dashboard_layout(ref, period)
    tiles = graph.nodes([place.tile for place in places])
    tracer = Tracer(period)
    return Dashboard(
        **brief_fields(spec),
        description=spec.description,
        url=spec.url,
        period=shown,
        tiles=[
            _tile(place, tracer.trace(tiles[place.tile].ref, upstream))
            for place in sorted(places, key=lambda place: (place.row, place.column))
            if place.tile in tiles
        ],
    )


def _tile(place: Placement, traced: WalkContext) -> Tile:
    spec = traced.target.spec
    status, summary = _health(traced)
    # A derived metric's aggregates are those of the metrics that it is built from.
    formula = next((each.text for each in spec.formulas if each.column and spec.kind == Kind.METRIC), "")
    return Tile(
        **brief_fields(spec),
        metric=formula or (", ".join(spec.shape.aggregates) if spec.shape else ""),
        display=dict(spec.properties).get("display", ""),
        traced=spec.traced,
        status=status,
        summary=summary,
        tab=place.tab,
        row=place.row,
        column=place.column,
        width=place.width,
        height=place.height,
    )


def _health(traced: WalkContext) -> tuple[Health, str]:
    """A tile's health, naming the suspect that its walk would."""
    kept = recall(traced)
    replay = on_the_walk(without_messages(kept.experiments), traced) if kept else None
    traced, conditions, changes, _ = pruned(traced, experiments=replay)
    troubled = [
        each.state.status
        for each in conditions.values()
        if each.findings and each.findings[0].grade >= Grade.WARNING
    ]
    top = rank(traced, hops_of(traced, conditions), conditions, changes, None, experiments=replay).alarm
    if top:
        top = next((each for each in verdicts_on(traced).applied([top]) if not each.ruled_out), None)
    failed = [key for key, each in conditions.items() if each.state.status == Health.FAILED]
    if top:
        title = next((spec.title for spec in traced.path.nodes.values() if spec.ref == top.node), top.node)
        status = Health.FAILED if top.confident and Health.FAILED in troubled else Health.WARN
        return status, top.headline if top.node == traced.target.spec.ref else f"{title}: {top.headline}"
    if failed:
        return Health.WARN, f"{counted(len(failed), 'failed hop')}, which may not affect it"
    if troubled:
        return Health.WARN, f"{counted(len(troubled), 'hop')} a little off"
    hops = [key for key, spec in traced.path.nodes.items() if spec.kind not in (Kind.TILE, Kind.METRIC)]
    seen = sum(conditions[key].state.status != Health.UNKNOWN for key in hops)
    if not seen:
        return Health.UNKNOWN, "no checks or loads upstream"
    return Health.OK, "nothing unusual upstream" + (
        f"; {len(hops) - seen} unchecked" if seen < len(hops) else ""
    )
