"""Paginated, filterable lists of what is stored."""

from typing import Any

from django.db.models import Count, F, Max, OuterRef, QuerySet, Subquery
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.request import Request

from graph import models
from graph.core.periods import parse_time
from graph.lookup.stored_graph import StoredGraph
from lineage_web.api import filtersets, serializers


@extend_schema(tags=["history"])
class Sources(ListAPIView):
    queryset = models.Source.objects.annotate(
        snapshot_count=Count("snapshots"),
        last_snapshot_at=Max("snapshots__effective_at"),
        last_contents=Subquery(
            models.Snapshot.objects.filter(source=OuterRef("id"))
            .order_by("-effective_at", "-id")
            .values("contents_id")[:1]
        ),
    ).order_by("label", "id")
    serializer_class = serializers.SourceSerializer
    filterset_class = filtersets.SourceFilterSet


@extend_schema(tags=["history"])
class Snapshots(ListAPIView):
    queryset = models.Snapshot.objects.order_by("-effective_at", "-id")
    serializer_class = serializers.SnapshotSerializer
    filterset_class = filtersets.SnapshotFilterSet


@extend_schema(tags=["state"])
class Checks(ListAPIView):
    queryset = models.Check.objects.select_related("dataset").order_by("-period_start", "id")
    serializer_class = serializers.CheckSerializer
    filterset_class = filtersets.CheckFilterSet


@extend_schema(tags=["state"])
class Loads(ListAPIView):
    queryset = models.Load.objects.select_related("dataset").order_by("-period_start", "id")
    serializer_class = serializers.LoadSerializer
    filterset_class = filtersets.ObservationFilterSet


@extend_schema(tags=["graph"], parameters=[OpenApiParameter("as_of", description="The graph at this time.")])
class GraphList(ListAPIView):
    """Rows of the graph at one moment."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        as_of = request.query_params.get("as_of")
        self.graph = StoredGraph(parse_time(as_of, timezone.get_default_timezone()) if as_of else None)
        # The filters resolve references in the same graph.
        request.graph = self.graph  # type: ignore[attr-defined]


class Nodes(GraphList):
    queryset = models.NodeVersion.objects.none()
    serializer_class = serializers.NodeSerializer
    filterset_class = filtersets.NodeFilterSet

    def get_queryset(self) -> QuerySet[Any]:
        return self.graph.versions().defer("spec").order_by("ref", "id")


class Statements(GraphList):
    queryset = models.StoredStatement.objects.none()
    serializer_class = serializers.StatementSerializer
    filterset_class = filtersets.StatementFilterSet

    def get_queryset(self) -> QuerySet[Any]:
        used = models.NodeVersion.statements.through.objects.filter(**self.graph.live("nodeversion__spans__"))
        return models.StoredStatement.objects.filter(id__in=used.values("storedstatement_id")).order_by(
            "file", "line", "id"
        )


class Columns(GraphList):
    queryset = models.Column.objects.none()
    serializer_class = serializers.ColumnSerializer
    filterset_class = filtersets.ColumnFilterSet

    def get_queryset(self) -> QuerySet[Any]:
        columns = models.Column.objects.filter(**self.graph.live("version__spans__"))
        return columns.annotate(node_ref=F("version__ref")).order_by("id")


class Edges(GraphList):
    queryset = models.Edge.objects.none()
    serializer_class = serializers.EdgeSerializer
    filterset_class = filtersets.EdgeFilterSet

    def get_queryset(self) -> QuerySet[Any]:
        source_ref = self.graph.versions().filter(node=OuterRef("source")).values("ref")[:1]
        edges = models.Edge.objects.filter(**self.graph.live("version__spans__"))
        return edges.annotate(source_ref=Subquery(source_ref), target_ref=F("version__ref")).order_by("id")
