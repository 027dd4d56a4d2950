"""All that is known of one node: what the inspector shows beside a hop."""

from django.utils import timezone

from graph import models
from graph.core.names import tail
from graph.core.periods import parse_time
from graph.core.results import ColumnDetail, NodeDetail, StatementDetail
from graph.coverage.conflicting_metrics import conflicting_with
from graph.lookup.briefs import brief, brief_fields
from graph.lookup.references import column_ref, find
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.state.records import records_for
from graph.state.strips import strips_of
from graph.state.usage import last_used
from graph.tags.page_tags import page_tags
from graph.tags.spread import inherited_tags
from graph.tags.stored import own_tags, with_tags
from graph.walk.moments import period_named


def detail(ref: str, period: str | None = None, as_of: str | None = None) -> NodeDetail:
    graph = StoredGraph(parse_time(as_of, timezone.get_default_timezone()) if as_of else None)
    spec = find(graph, ref).spec
    shown = period_named(period)
    labels = dict(models.Source.objects.filter(key__in=spec.sources).values_list("key", "label"))
    statements = graph.statements(each.id for each in spec.statements)
    dashboards = graph.nodes({place.dashboard for place in spec.placements} - {spec.key})
    from_page = [each for tag in page_tags(graph) for each in tag.places]
    inherited = inherited_tags(graph, spec, from_page) if from_page or with_tags(graph).exists() else {}
    return NodeDetail(
        **brief_fields(spec),
        description=spec.description,
        url=spec.url,
        tags=list(spec.tags),
        names=[*spec.names, *spec.handles],
        similar=_similar(graph, spec),
        sources=sorted(labels.values()),
        properties=dict(spec.properties),
        dashboards=sorted(map(brief, dashboards.values()), key=lambda each: each.title),
        columns=[
            ColumnDetail(
                c.name,
                column_ref(spec, c.name),
                c.type,
                c.description,
                own_tags(spec, c, from_page),
                inherited.get(c.name, []),
                c.gap,
            )
            for c in spec.columns
        ],
        columns_complete=spec.complete,
        statements=[
            StatementDetail(
                each.id,
                row.shown,
                "python" if row.python else row.sql.dialect,
                row.file,
                row.line,
                row.label,
                labels[each.source],
                each.out_of_date,
                row.rendered,
                bool(row.python),
            )
            for each in spec.statements
            if (row := statements[each.id])
        ],
        formulas=list(spec.formulas),
        unread=list(spec.unread),
        approximate=spec.approximate,
        rivals=conflicting_with(graph, spec),
        last_used=last_used([spec]).get(spec.key),
        strips=strips_of(spec, records_for(graph, {spec.key: spec}, shown)[spec.key], shown),
    )


def _similar(graph: StoredGraph, spec: NodeSpec) -> list[str]:
    if spec.defined:
        return []
    others = graph.nodes({key for _, key in graph.named([tail(spec.key)])})
    return sorted(other.ref for other in others.values() if other.defined and not other.tile)[:10]
