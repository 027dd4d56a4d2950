"""Stores each run's lineage, and keeps its history: a new version whenever it differs from the run before."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import Confirmed
from graph.models import Confirmation
from ingest.common.bulk import insert, insert_new
from ingest.models import events as models
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.openlineage.run_lineage import RunLineage
from ingest.store.confirmations import save_confirmations


class LineageVersion(NamedTuple):
    at: datetime
    shape: str
    facts: str
    version: str
    """Of the job's code."""
    firm: bool


class _Row(NamedTuple):
    run: str
    history: str
    at: datetime
    firm: bool
    shape: str
    facts: str
    version: str
    job: str
    dataset: str
    confirms: str
    confirmed_at: datetime | None


decode_versions = msgspec.msgpack.Decoder(list[LineageVersion]).decode


def save_lineage(
    aggregates: Mapping[str, RunAggregate], lineages: Mapping[str, Sequence[RunLineage]]
) -> None:
    old: list[_Row] = []
    for keys in chunks(lineages):
        stored = models.StoredRunLineage.objects.filter(run__in=keys)
        old += map(_Row._make, stored.values_list(*_Row._fields))
        stored.delete()
    bodies: dict[str, bytes] = {}
    new = [_row(key, aggregates[key], lineage, bodies) for key, own in lineages.items() for lineage in own]
    insert_new(models.Facts, ["id", "body"], bodies.items())
    adapt = connection.ops.adapt_datetimefield_value
    rows = ([adapt(value) if isinstance(value, datetime) else value for value in row] for row in new)
    insert(models.StoredRunLineage, _Row._fields, rows)
    if changed := set(old) ^ set(new):
        namespaces = {row.history: aggregates[row.run].job.namespace for row in changed}
        _update_histories(namespaces, min(row.at for row in changed))
        _confirm(old, new)


@transaction.atomic
def end_histories(namespaces: Mapping[str, str]) -> None:
    """Takes namespaces by history id. The end is stored as empty lineage, so a late run cannot undo it."""
    lineages = (models.StoredRunLineage.objects.filter(history__in=ids) for ids in chunks(namespaces))
    latest = filter(None, (each.aggregate(at=Max("at"))["at"] for each in lineages))
    at = max([timezone.now(), *(each + timedelta(microseconds=1) for each in latest)])
    nothing = digest([])
    insert_new(models.Facts, ["id", "body"], [(nothing, msgspec.msgpack.encode([]))])
    models.StoredRunLineage.objects.bulk_create(
        models.StoredRunLineage(history=id, at=at, firm=True, shape=nothing, facts=nothing)
        for id in namespaces
    )
    _update_histories(namespaces, at)


def _row(key: str, aggregate: RunAggregate, lineage: RunLineage, bodies: dict[str, bytes]) -> _Row:
    id = digest(lineage.facts)
    if id not in bodies:
        bodies[id] = msgspec.msgpack.encode(lineage.facts)
    confirms = "\n".join(lineage.sources) if aggregate.moved_data else ""
    history = digest([aggregate.job, lineage.dataset, lineage.aspect])
    return _Row(
        key, history, aggregate.first_at, lineage.firm, lineage.shape, id,
        aggregate.facets.version or "", aggregate.job.name, lineage.dataset,
        confirms, (aggregate.ended_at or aggregate.last_at) if confirms else None,
    )  # fmt: skip


def _update_histories(namespaces: Mapping[str, str], since: datetime) -> None:
    """Only runs from `since` on have changed, so a fold does not cost more as history grows."""
    for ids in chunks(namespaces):
        stored = models.LineageHistory.objects.filter(id__in=ids).values_list("id", "versions")
        before = {id: decode_versions(bytes(versions)) for id, versions in stored}
        recent = _reported(ids, firm=True, at__gte=since)
        now = {
            id: _distinct_versions([*(t for t in before.get(id, ()) if t.firm and t.at < since), *recent[id]])
            for id in ids
        }
        # Until a run succeeds, the best that is known is what the last attempt said.
        for id, attempts in _reported([id for id in ids if not now[id]]).items():
            now[id] = _distinct_versions(attempts)[-1:]
        changed = [id for id in ids if now[id] != before.get(id, [])]
        models.LineageHistory.objects.filter(id__in=changed).delete()
        rows = ((id, namespaces[id], msgspec.msgpack.encode(now[id])) for id in changed if now[id])
        insert(models.LineageHistory, ["id", "namespace", "versions"], rows)
        insert_new(models.Unpublished, ["namespace"], {(namespaces[id],) for id in changed})


def _reported(histories: Collection[str], **conditions: object) -> dict[str, list[LineageVersion]]:
    found = defaultdict(list)
    lineages = models.StoredRunLineage.objects.filter(history__in=histories, **conditions)
    for history, *fields in lineages.values_list("history", *LineageVersion._fields):
        found[history].append(LineageVersion(*fields))
    return found


def _distinct_versions(lineages: Iterable[LineageVersion]) -> list[LineageVersion]:
    versions: list[LineageVersion] = []
    for lineage in sorted(lineages):
        if not versions or versions[-1].shape != lineage.shape:
            versions.append(lineage)
    return versions


def _confirm(old: list[_Row], new: list[_Row]) -> None:
    confirmed = _confirmed(new)
    # A late event can take back what its run seemed to confirm; the other runs then decide.
    for job, target in {(each.by, each.target) for each in _confirmed(old) - confirmed}:
        Confirmation.objects.filter(by=job, target__name=target).delete()
        others = models.StoredRunLineage.objects.filter(dataset=target, job=job).exclude(confirms="")
        confirmed |= _confirmed(map(_Row._make, others.values_list(*_Row._fields)))
    latest = {(each.source, each.target, each.by): each for each in sorted(confirmed, key=lambda c: c.at)}
    save_confirmations(latest.values())


def _confirmed(rows: Iterable[_Row]) -> set[Confirmed]:
    return {
        Confirmed(source, row.dataset, row.job, row.confirmed_at)
        for row in rows
        if row.confirmed_at
        for source in row.confirms.split("\n")
    }
