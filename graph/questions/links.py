"""Keeps old links working: a removed node is shown as it last was, under its last name."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from django.utils import timezone

from graph import models
from graph.core.local_time import when
from graph.core.periods import parse_time
from graph.core.results import Trace
from graph.lookup.references import UnknownReference, column_ref, find, former_meanings
from graph.lookup.renames import INSTANT, successor
from graph.lookup.stored_graph import Era, StoredGraph
from graph.project.specs import NodeSpec
from graph.walk.moments import period_named

T = TypeVar("T")
Traced = TypeVar("Traced", bound=Trace)
MOST_RENAMES = 10


class Fate(NamedTuple):
    ref: str
    last_seen: datetime | None
    """None where it lives on as `ref`."""
    caveat: str


def page_path(ref: str, **query: str | None) -> str:
    """
    >>> page_path("tile:Sales/Net revenue", period="2024-03-21", symptom=None)
    '/n/tile:Sales%2FNet%20revenue?period=2024-03-21'
    """
    given = urlencode({key: value for key, value in query.items() if value}, safe=":", quote_via=quote)
    return f"/n/{quote(ref, safe=':')}{given and '?'}{given}"


def follow_link(
    ask: Callable[..., T], ref: str, period: str | None = None, as_of: str | None = None, **rest: Any
) -> tuple[T, list[str]]:
    """A question's answer, and what to say of the detour. A reference that is still good costs no more."""
    try:
        return ask(ref, period=period, as_of=as_of, **rest), []
    except UnknownReference:
        fate = fate_of(
            StoredGraph(parse_time(as_of, timezone.get_default_timezone()) if as_of else None), ref
        )
        if fate is None:
            raise
    if fate.last_seen:
        as_of, period = fate.last_seen.isoformat(), period or period_named(None, fate.last_seen).label
    return ask(fate.ref, period=period, as_of=as_of, **rest), [fate.caveat]


def for_links(ask: Callable[..., Traced]) -> Callable[..., Traced]:
    def answer(**asked: Any) -> Traced:
        found, caveats = follow_link(ask, **asked)
        found.caveats[:0] = caveats
        return found

    return answer


def fate_of(graph: StoredGraph, ref: str) -> Fate | None:
    """What became of a node or a column that is no longer in the graph."""
    try:
        find(graph, ref)
        return None
    except UnknownReference:
        pass
    for keys, column in former_meanings(graph, ref):
        last = [era for key in keys if (era := _last_era(graph, key, column)) and era.end <= graph.moment]
        # The metric hop derived from a tile never competes with it.
        last = [era for era in last if not era.spec.tile] or last
        # One dbt model may have filled several tables in turn.
        if len(last) == 1 or (last and set.intersection(*(set(era.spec.handles) for era in last))):
            return _followed(graph, max(last, key=lambda era: era.end), column)
    return None


def _followed(graph: StoredGraph, era: Era, column: str | None) -> Fate:
    def called(spec: NodeSpec) -> str:
        return column_ref(spec, column) if column else spec.ref

    renamed, asked = "", called(era.spec)
    for _ in range(MOST_RENAMES):
        lost_only_the_column = graph.at(era.end).node(era.spec.key)
        heir = None if lost_only_the_column else successor(graph, era.spec, era.end)
        later = _last_era(graph, heir.key, column) if heir else None
        if later is None:
            break
        renamed = f"{asked} became {called(later.spec)} on {when(era.end)}. "
        if later.end > graph.moment:
            return Fate(called(later.spec), None, renamed.strip())
        era = later
    caveat = f"{renamed}{called(era.spec)} was removed on {when(era.end)}. It is shown as it last was."
    return Fate(called(era.spec), era.end - INSTANT, caveat)


def _last_era(graph: StoredGraph, key: str, column: str | None) -> Era | None:
    eras = reversed(graph.eras([key], models.BEGINNING)[key])
    return next(
        (era for era in eras if era.start <= graph.moment and (not column or era.spec.column(column))), None
    )
