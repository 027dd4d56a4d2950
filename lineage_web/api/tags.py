"""Where tagged data goes, and tagging a column."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.lookup.references import find
from graph.lookup.stored_graph import StoredGraph
from graph.tags.page_tags import page_tags
from graph.tags.spread import tagged_in
from graph.tags.stored import Tags, tags
from ingest.page_edits.tags import forget_lost, put_on, take_off
from lineage_web.api.errors import Refusal

_REFUSALS = dict.fromkeys((400, 404, 409), Refusal)


class TagsQuery(serializers.Serializer):
    tag = serializers.CharField(required=False)
    ref = serializers.CharField(required=False, help_text="Follow only this table's tags, or this column.")


class TaggingSerializer(serializers.Serializer):
    ref = serializers.CharField(help_text="A column, or the `ref` of a lost tag to take off.")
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
        author, graph = request.user.get_username(), StoredGraph()
        lost = [each for each in page_tags(graph) if each.is_lost(graph) and each.goes_by(ref, tag)]
        if lost and not present:
            forget_lost(lost, author)
            return Response(status=204)
        spec, column = find(graph, ref)
        if column is None or spec.tile:
            raise serializers.ValidationError({"ref": ["Name a column of a table or a tile."]})
        (put_on if present else take_off)(spec.key, column, tag, author)
        left = tagged_in(StoredGraph().nodes([spec.key]).values())
        if not present and any((each.tag, each.column) == (tag.lower(), column) for each in left):
            return Response(Refusal(f"{tag} comes from an ingested file, so take it off there.", []), 409)
        return Response(status=204)
