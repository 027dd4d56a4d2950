"""The graph, or one walk, as a file."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from graph.export import FORMATS
from graph.export.extract import extract
from lineage_web.api.errors import Refusal
from lineage_web.api.questions import MomentQuery


class ExportQuery(MomentQuery):
    ref = serializers.CharField(required=False, help_text="Export this walk, and not the whole graph.")
    forward = serializers.BooleanField(default=False, help_text="Follow it downstream.")
    to = serializers.ChoiceField(list(FORMATS), default="json")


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
        content = wanted.render(extract(**asked.validated_data))
        return HttpResponse(
            content,
            content_type=wanted.media_type + ("; charset=utf-8" if isinstance(content, str) else ""),
            headers={"Content-Disposition": f'attachment; filename="lineage.{wanted.suffix}"'},
        )
