"""The routes behind `walkback ingest --server` and `walkback diff --server`."""

from collections import defaultdict
from contextlib import closing
from importlib.metadata import version

from django.conf import settings
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.core.facts import Fact
from ingest.common.errors import UnusableInput
from ingest.diff.engine import MemoryEngine
from ingest.diff.stored import read_stored
from ingest.push.payloads import MEDIA_TYPE, PushHeader, StoredSource, Terms, pack, unpack
from lineage_web.api.access import BearerToken, rights_of
from lineage_web.api.errors import Refusal
from lineage_web.api.jobs import JobSerializer, sender_of
from lineage_web.jobs import uploads
from lineage_web.models.rights import Right


@extend_schema(tags=["ingest"])
class PushView(APIView):
    needs = Right.INGEST

    def get_authenticators(self) -> list[BaseAuthentication]:
        # No CSRF token is needed: another site cannot send this type without a preflight, which is refused.
        is_push = getattr(self.request, "content_type", "") == MEDIA_TYPE
        return [BearerToken()] if is_push else super().get_authenticators()

    @extend_schema(operation_id="push_terms", summary="What `ingest --server` asks first", responses=Terms)
    def get(self, request: Request) -> Response:
        return Response(Terms(version("walkback"), settings.TIME_ZONE, settings.WALKBACK_MAX_UPLOAD_BYTES))

    @extend_schema(
        operation_id="push",
        summary="What `ingest --server` read. Other clients upload files to /api/jobs.",
        request={MEDIA_TYPE: OpenApiTypes.BINARY},
        responses={202: JobSerializer, 400: Refusal, 413: Refusal},
    )
    def post(self, request: Request) -> Response:
        limit = settings.WALKBACK_MAX_UPLOAD_BYTES
        data = request.stream.read(limit + 1) if request.stream else b""
        if len(data) > limit:
            return Response(Refusal(f"A push may be {limit // 2**20} MB at most.", []), 413)
        try:
            name = unpack(data, PushHeader).name
        except UnusableInput as error:
            return Response(Refusal(str(error), []), 400)
        job = uploads.submit_push(name, data, sender_of(request), Right.READ not in rights_of(request))
        return Response(JobSerializer(job).data, 202)


@extend_schema(tags=["ingest"])
class FactsView(APIView):
    audited = True

    @extend_schema(
        operation_id="facts",
        summary="Today's facts, for `diff --server`",
        responses={(200, MEDIA_TYPE): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(pack(_stored_sources()), content_type=MEDIA_TYPE)


def _stored_sources() -> list[StoredSource]:
    with closing(MemoryEngine()) as engine:
        if not (stored := read_stored(engine)):
            return []
    said, ages = stored
    facts: dict[str, list[tuple[str, Fact, str]]] = defaultdict(list)
    for held in said.facts:
        facts[held.source].append((held.id, held.fact, held.out_of_date))
    return [StoredSource(key, said.labels[key], ages[key], each) for key, each in facts.items()]
