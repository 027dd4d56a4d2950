"""Every refusal has one shape."""

import logging
from typing import Any

import msgspec
from django.db import InterfaceError, OperationalError
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from graph.core.periods import BadPeriod
from graph.core.results import NodeBrief
from graph.impact.changes import BadChange
from graph.incidents.lifecycle import BadIncident, NoSuchIncident
from graph.lookup.references import AmbiguousReference, BadReference
from graph.probes.drivers import BadWarehouse
from graph.probes.rows import BadProbe
from lineage_web.access.accounts import BadAccount

OUTAGES = (OperationalError, InterfaceError)
UNAVAILABLE = "The database is busy or cannot be reached. Try again shortly."
RETRY_SOON = {"Retry-After": "5"}

logger = logging.getLogger(__name__)


class Refusal(msgspec.Struct):
    detail: str
    candidates: list[NodeBrief]


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, (BadAccount, BadPeriod, BadProbe, BadWarehouse, BadChange)):
        return Response(Refusal(str(error), []), 400)
    if isinstance(error, OUTAGES):
        logger.error("The database failed: %s", error)
        return Response(Refusal(UNAVAILABLE, []), 503, headers=RETRY_SOON)
    if isinstance(error, BadIncident):
        return Response(Refusal(str(error), []), 404 if isinstance(error, NoSuchIncident) else 400)
    if isinstance(error, BadReference):
        status = 409 if isinstance(error, AmbiguousReference) else 404
        return Response(Refusal(str(error), error.candidates), status)
    response = exception_handler(error, context)
    if response is not None:
        detail = _in_words(error) if isinstance(error, ValidationError) else str(response.data["detail"])
        # The message may quote the request, and a form in some encodings can hold half a surrogate pair.
        detail = detail.encode(errors="replace").decode()
        # Plain values, since the schema's route has renderers of its own.
        response.data = msgspec.to_builtins(Refusal(detail, []), enc_hook=str)
    return response


def _in_words(error: ValidationError) -> str:
    fields = error.detail if isinstance(error.detail, dict) else {"request": error.detail}
    return " ".join(f"{field}: {' '.join(map(str, messages))}" for field, messages in fields.items())
