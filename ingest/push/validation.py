"""Checks the values in a push, whose facts come from the sender and not from this server's readers."""

import math
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from msgspec import Struct

from graph.core.facts import Alias, Declaration, DeclaredEdge, Placement, Said, State, Unreadable
from graph.core.names import split_name
from graph.sql import dialect_named
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.push.payloads import PushPayload
from ingest.readers.query_history.folding import Folded
from ingest.readers.shared.events import Facets
from ingest.readers.shared.reading import Reading
from ingest.sources.stored import SERVERS_OWN

_YEARS = range(1899, 3001)
_DAYS = range(date(_YEARS.start, 1, 1).toordinal(), date(_YEARS.stop, 1, 1).toordinal())
_LARGEST = {"rows": 2**63 - 1, "duration_seconds": 1e12, "lag_seconds": 1e12}
_USUALLY_LARGEST = 2**31 - 1
_NAMES = {
    Declaration: ("name",),
    DeclaredEdge: ("source", "target"),
    Alias: ("name", "means"),
    Placement: ("dashboard", "tile"),
}


def validated_readings(payload: PushPayload) -> list[Reading]:
    """Whatever could not be stored, or would break later questions, is left out as a problem."""
    if payload.at and payload.at.year not in _YEARS:
        raise UnusableInput("The time of the push is out of range.")
    readings = [each.reading() for each in payload.readings]
    for reading in readings:
        for part in ("facts", "checks", "loads", "events", "queries"):
            setattr(reading, part, list(_valid_items(getattr(reading, part), part, reading)))
        for key in (reading.source, reading.root.key) if reading.facts and not payload.source else ():
            if key.startswith(SERVERS_OWN):
                raise UnusableInput(f"The source {key[:100]} is the server's own. A push cannot replace it.")
    return readings


def _valid_items(items: list[Struct], part: str, reading: Reading) -> Iterator[Struct]:
    for item in items:
        if not (fault := _fault(item, "")):
            yield item
        elif isinstance(item, Said):
            reading.problem(item.file, 1, reason := f"Left out, since {fault}.")
            yield Unreadable(file=item.file, reason=reason)
        else:
            reading.problem(cleaned(reading.root.label), 1, f"Left out one of the {part}, since {fault}.")


def _fault(value: Any, field: str) -> str:
    if isinstance(value, str):
        return "its dialect is unknown" if field == "dialect" and value and not _is_dialect(value) else ""
    if isinstance(value, tuple):
        return next(filter(None, (_fault(each, field) for each in value)), "")
    if isinstance(value, Struct):
        inside = (_fault(each, name) for name in value.__struct_fields__ if (each := getattr(value, name)))
        return next(filter(None, inside), "") or _fault_of_the_whole(value)
    if isinstance(value, datetime):
        return "" if value.tzinfo and value.year in _YEARS else f"its {field} is out of range, or has no zone"
    fits = math.isfinite(value) and abs(value) <= _LARGEST.get(field, _USUALLY_LARGEST)
    return "" if fits else f"its {field} is out of range"


def _fault_of_the_whole(item: Struct) -> str:
    if not all(split_name(getattr(item, field)) for field in _NAMES.get(type(item), ())):
        return "it has an empty name"
    if isinstance(item, State) and item.period_end <= item.period_start:
        return "its period does not end after it begins"
    if isinstance(item, Facets) and item.nominal and len(item.nominal) != 2:
        return "its period is not a start and an end"
    if isinstance(item, Folded) and not (item.days and all(day in _DAYS for day in item.days)):
        return "its days are out of range"
    return ""


def _is_dialect(name: str) -> bool:
    """sqlglot takes settings after a comma."""
    return dialect_named(name.partition(",")[0]) is not None
