"""Where tagged data goes, and tagging a column."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.questions.references import find
from graph.questions.tagged import Tags, tags
from graph.views import StoredGraph
from ingest.page_tags import set_tag
from lineage_web.api.errors import Refusal

_REFUSALS = dict.fromkeys((400, 404, 409), Refusal)


class TagsQuery(serializers.Serializer):
    tag = serializers.CharField(required=False)
    ref = serializers.CharField(required=False, help_text="Follow only this table's tags, or this column.")


class TaggingSerializer(serializers.Serializer):
    ref = serializers.CharField(help_text="A column.")
    tag = serializers.RegexField(r"^[\w][\w .:-]*$", max_length=50)
    present = serializers.BooleanField(default=True, help_text="False takes the tag off again.")


@extend_schema(tags=["tags"])
class TagsView(APIView):
    @extend_schema(
        operation_id="tags",
        summary="Where tagged data goes",
        parameters=[TagsQuery],
        responses={200: Tags, **_REFUSALS},
    )
    def get(self, request: Request) -> Response:
        asked = TagsQuery(data=request.query_params)
        asked.is_valid(raise_exception=True)
        return Response(tags(**asked.validated_data))

    @extend_schema(
        operation_id="tag",
        summary="Tag a column",
        request=TaggingSerializer,
        responses={204: None, **_REFUSALS},
    )
    def post(self, request: Request) -> Response:
        asked = TaggingSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        ref, tag, present = (asked.validated_data[field] for field in ("ref", "tag", "present"))
        spec, column = find(StoredGraph(), ref)
        if column is None or spec.tile:
            raise serializers.ValidationError({"ref": ["Name a column of a table or a tile."]})
        set_tag(spec.key, column, tag, present, request.user.get_username())
        now = StoredGraph().node(spec.key)
        if not present and now and (still := now.column(column)) and tag in still.tags:
            return Response(Refusal(f"{tag} comes from an ingested file, so take it off there.", []), 409)
        return Response(status=204)
