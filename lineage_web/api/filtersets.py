"""How the lists can be narrowed. A node is given as any reference to it."""

from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.utils import timezone

from graph import models
from graph.core.periods import parse_period
from graph.lookup.references import find
from graph.lookup.stored_graph import StoredGraph
from graph.lookup.text_lookups import text_filter
from graph.models.periods import overlapping
from graph.state.records import datasets_of
from lineage_web.api.limits import TimeRangeFilter


class TextFilter(filters.CharFilter):
    def filter(self, queryset: QuerySet[Any], value: str) -> QuerySet[Any]:
        return queryset.filter(text_filter(self.field_name, self.lookup_expr, value)) if value else queryset


class NodeFilter(filters.CharFilter):
    def filter(self, queryset: QuerySet[Any], value: str) -> QuerySet[Any]:
        if not value:
            return queryset
        return queryset.filter(**{self.field_name: find(self.parent.request.graph, value).spec.key})


class SourceFilterSet(filters.FilterSet):
    q = TextFilter("label", "icontains")


class SnapshotFilterSet(filters.FilterSet):
    source = filters.CharFilter("source__key", label="The source's key")
    effective_at = TimeRangeFilter()
    commit = filters.CharFilter(lookup_expr="startswith")


class StatementFilterSet(filters.FilterSet):
    node = filters.CharFilter(method="of_node")
    file = TextFilter(lookup_expr="icontains")
    dialect = filters.CharFilter()
    q = TextFilter("text", "icontains")

    def of_node(self, queryset: QuerySet[Any], name: str, ref: str) -> QuerySet[Any]:
        return queryset.filter(id__in=[each.id for each in find(self.request.graph, ref).spec.statements])


class NodeFilterSet(filters.FilterSet):
    q = TextFilter("ref", "icontains")

    class Meta:
        model = models.NodeVersion
        fields = ["kind", "layer", "is_model", "traced"]


class ColumnFilterSet(filters.FilterSet):
    node = NodeFilter("version__node__key")
    name = TextFilter(lookup_expr="iexact")
    q = TextFilter("name", "icontains")


class EdgeFilterSet(filters.FilterSet):
    source = NodeFilter("source__key")
    target = NodeFilter("version__node__key")

    class Meta:
        model = models.Edge
        fields = ["source_column", "target_column", "role", "origin", "ambiguous"]


class ObservationFilterSet(filters.FilterSet):
    node = filters.CharFilter(method="of_node")
    dataset = TextFilter(method="spelled", label="The name as the file spelled it")
    period = filters.CharFilter(method="in_period")
    status = filters.CharFilter()

    def of_node(self, queryset: QuerySet[Any], name: str, ref: str) -> QuerySet[Any]:
        graph = StoredGraph()
        spec = find(graph, ref).spec
        return queryset.filter(dataset_id__in=list(datasets_of(graph, {spec.key: spec})))

    def spelled(self, queryset: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        # A dbt result's dataset has its target and tables before its unique id.
        datasets = models.Dataset.objects.filter(
            text_filter("name", "iexact", text) | text_filter("name", "iendswith", f"|{text}")
        )
        return queryset.filter(dataset__in=datasets)

    def in_period(self, queryset: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        period = parse_period(text, timezone.get_default_timezone())
        return overlapping(queryset, period)


class CheckFilterSet(ObservationFilterSet):
    check = TextFilter("name", "iexact")
    column = TextFilter(lookup_expr="iexact")
