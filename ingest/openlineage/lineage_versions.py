"""Stores claims, and works out where each track turns: the claims that differ from the one before."""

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
from ingest.openlineage.run_aggregation import Story
from ingest.openlineage.run_lineage import Claim
from ingest.store.confirmations import save_confirmations


class Turn(NamedTuple):
    at: datetime
    shape: str
    facts: str
    version: str
    firm: bool


class _Row(NamedTuple):
    story: str
    track: str
    at: datetime
    firm: bool
    shape: str
    facts: str
    version: str
    job: str
    dataset: str
    confirms: str
    confirmed_at: datetime | None


decode_turns = msgspec.msgpack.Decoder(list[Turn]).decode


def save_claims(stories: Mapping[str, Story], claims: Mapping[str, Sequence[Claim]]) -> None:
    old: list[_Row] = []
    for keys in chunks(claims):
        stored = models.Claim.objects.filter(story__in=keys)
        old += map(_Row._make, stored.values_list(*_Row._fields))
        stored.delete()
    bodies: dict[str, bytes] = {}
    new = [_row(key, stories[key], claim, bodies) for key, own in claims.items() for claim in own]
    insert_new(models.Facts, ["id", "body"], bodies.items())
    adapt = connection.ops.adapt_datetimefield_value
    rows = ([adapt(value) if isinstance(value, datetime) else value for value in row] for row in new)
    insert(models.Claim, _Row._fields, rows)
    if changed := set(old) ^ set(new):
        namespaces = {row.track: stories[row.story].job.namespace for row in changed}
        _turn(namespaces, min(row.at for row in changed))
        _confirm(old, new)


@transaction.atomic
def end_tracks(namespaces: Mapping[str, str]) -> None:
    """By track. The end is a claim of no facts, so that a run which arrives late does not undo it."""
    claims = (models.Claim.objects.filter(track__in=ids) for ids in chunks(namespaces))
    latest = filter(None, (each.aggregate(at=Max("at"))["at"] for each in claims))
    at = max([timezone.now(), *(each + timedelta(microseconds=1) for each in latest)])
    nothing = digest([])
    insert_new(models.Facts, ["id", "body"], [(nothing, msgspec.msgpack.encode([]))])
    models.Claim.objects.bulk_create(
        models.Claim(track=id, at=at, firm=True, shape=nothing, facts=nothing) for id in namespaces
    )
    _turn(namespaces, at)


def _row(key: str, story: Story, claim: Claim, bodies: dict[str, bytes]) -> _Row:
    id = digest(claim.facts)
    if id not in bodies:
        bodies[id] = msgspec.msgpack.encode(claim.facts)
    confirms = "\n".join(claim.sources) if story.moved_data else ""
    return _Row(
        key, digest([story.job, claim.dataset, claim.aspect]), story.first_at, claim.firm, claim.shape, id,
        story.facets.version or "", story.job.name, claim.dataset,
        confirms, (story.ended_at or story.last_at) if confirms else None,
    )  # fmt: skip


def _turn(namespaces: Mapping[str, str], since: datetime) -> None:
    """Only claims from `since` on have changed, so a fold does not cost more as history grows."""
    for ids in chunks(namespaces):
        stored = models.Track.objects.filter(id__in=ids).values_list("id", "turns")
        before = {id: decode_turns(bytes(turns)) for id, turns in stored}
        recent = _claims(ids, firm=True, at__gte=since)
        now = {
            id: _turns([*(t for t in before.get(id, ()) if t.firm and t.at < since), *recent[id]])
            for id in ids
        }
        # Until a run succeeds, the best that is known is what the last attempt said.
        for id, attempts in _claims([id for id in ids if not now[id]]).items():
            now[id] = _turns(attempts)[-1:]
        changed = [id for id in ids if now[id] != before.get(id, [])]
        models.Track.objects.filter(id__in=changed).delete()
        rows = ((id, namespaces[id], msgspec.msgpack.encode(now[id])) for id in changed if now[id])
        insert(models.Track, ["id", "namespace", "turns"], rows)
        insert_new(models.Unpublished, ["namespace"], {(namespaces[id],) for id in changed})


def _claims(tracks: Collection[str], **conditions: object) -> dict[str, list[Turn]]:
    found = defaultdict(list)
    claims = models.Claim.objects.filter(track__in=tracks, **conditions)
    for track, *turn in claims.values_list("track", *Turn._fields):
        found[track].append(Turn(*turn))
    return found


def _turns(claims: Iterable[Turn]) -> list[Turn]:
    turns: list[Turn] = []
    for claim in sorted(claims):
        if not turns or turns[-1].shape != claim.shape:
            turns.append(claim)
    return turns


def _confirm(old: list[_Row], new: list[_Row]) -> None:
    confirmed = _confirmed(new)
    # A late event can take back what its run seemed to confirm; the other runs then decide.
    for job, target in {(each.by, each.target) for each in _confirmed(old) - confirmed}:
        Confirmation.objects.filter(by=job, target__name=target).delete()
        others = models.Claim.objects.filter(dataset=target, job=job).exclude(confirms="")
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
