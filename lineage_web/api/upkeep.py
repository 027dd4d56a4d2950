"""Routes for keeping the graph honest, and for the tools around it: coverage, names, the gate and export."""

from collections.abc import Callable

from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.core.names import normalize
from graph.coverage import results
from graph.coverage.conflicting_metrics import conflicts
from graph.coverage.names import names, objection_to
from graph.coverage.reconcile import STALE_DAYS, reconcile
from graph.coverage.report import coverage
from graph.export import FORMATS
from graph.export.extract import extract
from graph.questions.gate import Gate, gate
from graph.questions.run_times import Durations, durations
from ingest.page_edits.aliases import set_alias
from lineage_web.api.errors import Refusal
from lineage_web.api.questions import MomentQuery, PeriodQuery, question


class ReconcileQuery(serializers.Serializer):
    stale_days = serializers.IntegerField(min_value=1, max_value=3650, default=STALE_DAYS)


class GateQuery(PeriodQuery):
    period = serializers.CharField(help_text="A day, an hour or FROM..TO.")
    strict = serializers.BooleanField(default=False, help_text="Also hold for a model with no evidence.")


class ExportQuery(MomentQuery):
    ref = serializers.CharField(required=False, help_text="Export this walk, and not the whole graph.")
    forward = serializers.BooleanField(default=False, help_text="Follow it downstream.")
    to = serializers.ChoiceField(list(FORMATS), default="json")


class AliasSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=1000, help_text="A name, or `schema.*`.")
    means = serializers.CharField(max_length=1000, allow_null=True, help_text="Null takes the alias off.")


@extend_schema(tags=["questions"])
class ExportView(APIView):
    audited = True

    @extend_schema(
        operation_id="export",
        summary="The graph, or one walk, as a file",
        parameters=[ExportQuery],
        responses={200: OpenApiTypes.BINARY, 400: Refusal, 404: Refusal, 409: Refusal},
    )
    def get(self, request: Request) -> HttpResponse:
        asked = ExportQuery(data=request.query_params)
        asked.is_valid(raise_exception=True)
        wanted = FORMATS[asked.validated_data.pop("to")]
        return HttpResponse(
            wanted.render(extract(**asked.validated_data)),
            content_type=f"{wanted.media_type}; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="lineage.{wanted.suffix}"'},
        )


@extend_schema(tags=["names"])
class NamesView(APIView):
    @extend_schema(operation_id="names", summary="Names that nothing defines", responses=results.Names)
    def get(self, request: Request) -> Response:
        return Response(names())

    @extend_schema(
        operation_id="alias",
        summary="Join two spellings",
        request=AliasSerializer,
        responses={204: None, 400: Refusal, 409: Refusal},
    )
    def post(self, request: Request) -> Response:
        asked = AliasSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        name, means = (normalize(asked.validated_data[field] or "") for field in ("name", "means"))
        if not name:
            raise serializers.ValidationError({"name": ["That is not a name."]})
        if means and (objection := objection_to(name, means)):
            return Response(Refusal(objection, []), 409)
        set_alias(name, means, request.user.get_username())
        return Response(status=204)


ROUTES: dict[str, Callable[..., HttpResponseBase]] = {
    "coverage": question("coverage", coverage, None, results.Coverage, "Where the graph is blind"),
    "reconcile": question(
        "reconcile", reconcile, ReconcileQuery, results.Reconciliation, "What is written against what ran"
    ),
    "conflicts": question(
        "conflicts", conflicts, None, results.Conflicts, "Metrics of one name with different definitions"
    ),
    "gate": question("gate", gate, GateQuery, Gate, "Whether anything upstream is failing or late"),
    "durations": question("durations", durations, MomentQuery, Durations, "Run times and the critical path"),
    "names": NamesView.as_view(),
    "export": ExportView.as_view(),
}
