"""Names that nothing defines, and joining two spellings with an alias."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.core.names import normalize
from graph.coverage import results
from graph.coverage.names import names, objection_to
from ingest.page_edits.aliases import set_alias
from lineage_web.api.errors import Refusal


class AliasSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=1000, help_text="A name, or `schema.*`.")
    means = serializers.CharField(max_length=1000, allow_null=True, help_text="Null takes the alias off.")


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
