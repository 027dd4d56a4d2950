"""Which period a question is about, and which moment's graph made that period's numbers."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Min
from django.utils import timezone

from graph import models
from graph.core.local_time import when
from graph.core.periods import Period, day_period, parse_period, parse_time
from graph.lookup.graph_view import Target
from graph.lookup.paths import LineagePath
from graph.lookup.references import UnknownReference, find
from graph.lookup.stored_graph import StoredGraph
from graph.state.records import Records, records_for
from graph.walk.source_ages import old_sources


class WalkContext(NamedTuple):
    graph: StoredGraph
    target: Target
    path: LineagePath
    period: Period
    records: dict[str, Records]
    as_of: datetime | None
    caveats: list[str]
    pinned: bool = False
    """The user fixed the moment, so nothing after it counts."""


def period_named(text: str | None, until: datetime | None = None) -> Period:
    """With no name: the latest day that has a check or a load, else today."""
    zone = timezone.get_default_timezone()
    if text:
        return parse_period(text, zone)
    now = until or timezone.now()
    latest = (
        model.objects.filter(period_start__lte=now).order_by("-period_start").first()
        for model in (models.Check, models.Load)
    )
    start = max((min(each.period_start, now) for each in latest if each), default=now)
    return day_period(start.astimezone(zone).date(), zone)


def trace(
    ref: str, period_text: str | None, as_of: str | None, follow: Callable[[StoredGraph, Target], LineagePath]
) -> WalkContext:
    pinned = parse_time(as_of, timezone.get_default_timezone()) if as_of else None
    period = period_named(period_text, pinned)
    present = StoredGraph()
    caveats: list[str] = []
    if pinned:
        graph = present.at(pinned)
        target = find(graph, ref)
    elif period_text and period.end <= present.moment:
        graph, target = _found_at(present, period.end - timedelta(microseconds=1), ref, caveats)
    else:
        graph, target = present, find(present, ref)
    path = follow(graph, target)
    records = records_for(graph, path.nodes, period)

    # A day's numbers are usually built the next morning, by the SQL in force then.
    loads = [load.loaded_at for each in records.values() for load in each.loads_in(period)]
    if period_text and not as_of and loads and max(loads) > graph.moment:
        later = graph.at(max(loads))
        if spec := later.node(target.spec.key):
            graph, target = later, Target(spec, target.column)
            earlier, path = path, follow(graph, target)
            if path.nodes.keys() != earlier.nodes.keys():
                records = records_for(graph, path.nodes, period)
    if graph is not present:
        caveats += _before_first_snapshots(path, graph.moment)
    caveats += old_sources(path, min(graph.moment, present.moment))
    moment = None if graph is present else graph.moment
    return WalkContext(graph, target, path, period, records, moment, caveats, pinned=bool(as_of))


def _found_at(
    present: StoredGraph, moment: datetime, ref: str, caveats: list[str]
) -> tuple[StoredGraph, Target]:
    graph = present.at(moment)
    try:
        return graph, find(graph, ref)
    except UnknownReference:
        spec, column = find(present, ref)
    for era in present.eras([spec.key], moment)[spec.key]:
        if column is None or era.spec.may_have(column):
            caveats.append(
                f"This did not exist when the period ended. It is shown as it first was, {when(era.start)}."
            )
            return present.at(max(era.start, moment)), Target(era.spec, column)
    return present, Target(spec, column)


def _before_first_snapshots(path: LineagePath, moment: datetime) -> list[str]:
    keys = {source for spec in path.nodes.values() for source in spec.sources}
    sources = models.Source.objects.annotate(first=Min("snapshots__effective_at")).filter(first__gt=moment)
    late = sorted((source.first, source.label) for source in sources if source.key in keys)
    if not late:
        return []
    which = late[0][1] if len(late) == 1 else f"{len(late)} sources"
    return [f"This is before the first snapshot of {which} ({when(late[0][0])}), so that snapshot is shown."]
