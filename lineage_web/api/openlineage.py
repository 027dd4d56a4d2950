"""OpenLineage's two routes, and the runs that they record."""

import gzip
import io
import json
import zlib
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from graph.core import results
from graph.core.durations import parse_duration
from graph.questions.runs import MAX_RUNS, runs
from ingest.openlineage import inbox
from ingest.openlineage.background import background_folding
from ingest.pipeline import ingesting
from ingest.readers.openlineage.events import read_event
from ingest.readers.shared.events import Event
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.reading import Options
from lineage_web.api.access import BearerToken
from lineage_web.api.errors import Refusal
from lineage_web.api.questions import PeriodQuery, question
from lineage_web.models.rights import Right

MAX_BODY_BYTES = 32 * 2**20
"""Both as sent and unpacked."""
MAX_BATCH = 5000
RETRY_SECONDS = 5


class TooLarge(exceptions.APIException):
    status_code = 413


class Busy(exceptions.APIException):
    # Not 429, which the Python client does not retry.
    status_code = 503
    wait = RETRY_SECONDS


class BatchSummary(Struct):
    received: int
    successful: int
    failed: int


class FailedEvent(Struct):
    index: int
    reason: str
    retriable: bool


class BatchReceipt(Struct):
    status: str
    """success or partial_success"""
    summary: BatchSummary
    failed_events: list[FailedEvent]


class Receipt(Struct):
    status: str


class _Receiver(APIView):
    authentication_classes = [BearerToken]
    needs = Right.INGEST
    audited = False

    def body(self, request: Request) -> Any:
        # With no login, this is what stops other sites: a browser sends a preflight before any JSON.
        is_json = request.content_type.partition(";")[0].strip().lower() == "application/json"
        if not (is_json or request.user.is_authenticated):
            raise exceptions.UnsupportedMediaType("", "Send events with Content-Type: application/json.")
        encoding = request.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", "gzip", "x-gzip"):
            raise exceptions.UnsupportedMediaType("", "Content-Encoding may only be gzip.")
        # Django reads no body without a length. A server that undid the chunks marks where they end.
        chunked = not request.META.get("CONTENT_LENGTH") and request.META.get("wsgi.input_terminated")
        data = _bounded(request.META["wsgi.input"] if chunked else request._request)
        try:
            if encoding.endswith("gzip"):
                data = _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)))
            return json.loads(data)
        except (OSError, EOFError, zlib.error):
            raise exceptions.ParseError("The body is not valid gzip.") from None
        except json.JSONDecodeError as error:
            raise exceptions.ParseError(f"Not valid JSON, line {error.lineno}: {error.msg}.") from None
        except (ValueError, RecursionError):
            raise exceptions.ParseError(
                "The JSON is not UTF-8, is nested too deeply or holds too long a number."
            ) from None

    def reading_options(self, request: Request) -> Options:
        lag = parse_duration(request.query_params["lag"]) if "lag" in request.query_params else Options.lag
        if lag is None:
            raise exceptions.ParseError("lag must be a length of time, such as 0h or 2d.")
        return ingesting.Request(lag=lag).options()

    def keep(self, events: list[Event]) -> None:
        try:
            inbox.accept(events)
        except inbox.Overloaded as error:
            raise Busy(f"{error} Nothing was stored; send it again.") from None
        finally:
            background_folding.wake()


def _bounded(stream: Any) -> bytes:
    data: bytes = stream.read(MAX_BODY_BYTES + 1)
    if len(data) > MAX_BODY_BYTES:
        raise TooLarge(f"A request may hold {MAX_BODY_BYTES // 2**20} MB at most, packed or unpacked.")
    return data


def _documented(name: str, summary: str, result: type[Struct]) -> Any:
    lag = OpenApiParameter("lag", description="For runs with no nominal time: how far back their day lies.")
    return extend_schema(
        operation_id=name,
        summary=summary,
        tags=["ingest"],
        parameters=[lag],
        request={"application/json": OpenApiTypes.ANY},
        responses={200: result, **dict.fromkeys((400, 413, 415, 503), Refusal)},
    )


class OneEvent(_Receiver):
    @_documented("lineage_event", "Receive an OpenLineage event", Receipt)
    def post(self, request: Request) -> Response:
        try:
            event = read_event(self.body(request), self.reading_options(request))
        except BadInput as error:
            raise exceptions.ParseError(f"Not an OpenLineage event: {error.message}.") from None
        self.keep([event])
        return Response(Receipt("success"))


class ManyEvents(_Receiver):
    @_documented("lineage_batch", "Receive an array of OpenLineage events", BatchReceipt)
    def post(self, request: Request) -> Response:
        batch, options = self.body(request), self.reading_options(request)
        if not isinstance(batch, list):
            raise exceptions.ParseError("A batch must be a JSON array of events.")
        if len(batch) > MAX_BATCH:
            raise TooLarge(f"A batch may hold {MAX_BATCH:,} events at most.")
        events, failed = [], []
        for index, raw in enumerate(batch):
            try:
                events.append(read_event(raw, options))
            except BadInput as error:
                failed.append(FailedEvent(index, error.message, retriable=False))
        self.keep(events)
        summary = BatchSummary(len(batch), len(events), len(failed))
        return Response(BatchReceipt("partial_success" if failed else "success", summary, failed))


class RunsQuery(PeriodQuery):
    ref = serializers.CharField(help_text="A node, or a job's name.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=MAX_RUNS)


runs_view = question("runs", runs, RunsQuery, results.Runs, "The runs that wrote or checked a node")
