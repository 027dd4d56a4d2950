"""Works out which spans a build ends and begins, and publishes it in one short transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Max

from graph.core.chunks import chunks
from graph.models import NEVER, Build, Snapshot, Span
from graph.models.readings import TableProfile, TileReading
from ingest.common.bulk import insert
from ingest.store.versions import Stored

ABSENT = 0
"""The version of a node that is not in the graph."""


class Piece(NamedTuple):
    start: datetime
    end: datetime
    version: int


class SpanEdit:
    """Replaces the whole graph between two moments, epoch by epoch."""

    def __init__(self, start: datetime, end: datetime) -> None:
        self.start, self.end = start, end
        self.pieces: dict[int, list[Piece]] = defaultdict(list)

    def add_epoch(self, start: datetime, end: datetime, graph: Mapping[str, Stored]) -> None:
        for stored in graph.values():
            _extend(self.pieces[stored.node], Piece(start, end, stored.version))

    def go_back_to(self, moment: datetime) -> None:
        for pieces in self.pieces.values():
            pieces[:] = (each._replace(end=min(each.end, moment)) for each in pieces if each.start < moment)


Patches = Mapping[int, list[Piece]]
"""For single nodes, the versions that they have for some time. At other times they stay as they are."""


def publish(
    edit: SpanEdit,
    engine: str,
    patches: Patches | None = None,
    snapshots: Iterable[Snapshot] = (),
    withdrawn: Iterable[Snapshot] = (),
    alongside: Callable[[], None] = lambda: None,
) -> None:
    ended, begun = _difference(edit, patches or {})
    with transaction.atomic():
        alongside()
        number = (Build.objects.aggregate(last=Max("number"))["last"] or 0) + 1
        Build.objects.create(number=number, engine=engine)
        for chunk in chunks(snapshot.id for snapshot in withdrawn):
            Snapshot.objects.filter(id__in=chunk).delete()
        for snapshot in snapshots:
            snapshot.source.save()
            snapshot.save()
        for chunk in chunks(ended):
            Span.objects.filter(id__in=chunk).update(removed_in=number)
        adapt = cache(connection.ops.adapt_datetimefield_value)
        insert(
            Span,
            ["node_id", "version_id", "valid_from", "valid_to", "added_in", "removed_in"],
            ((node, each.version, adapt(each.start), adapt(each.end), number, NEVER) for node, each in begun),
        )
    if TileReading.objects.exists() or TableProfile.objects.exists():
        # It imports much of replay, which an ingest has no other use for.
        from graph.replay.recorded.forgetting import forget_tagged

        forget_tagged()


def _difference(edit: SpanEdit, patches: Patches) -> tuple[list[int], list[tuple[int, Piece]]]:
    live = Span.objects.filter(removed_in=NEVER)
    wanted_rows = [live.filter(node_id__in=chunk) for chunk in chunks(patches)]
    whole = [Piece(edit.start, edit.end, ABSENT)] if edit.start < edit.end else []
    wanted_rows += [live.filter(valid_from__lte=edit.end, valid_to__gte=edit.start)] if whole else []
    stored: dict[int, dict[Piece, int]] = defaultdict(dict)
    for rows in wanted_rows:
        for id, node, start, end, version in rows.values_list(
            "id", "node_id", "valid_from", "valid_to", "version_id"
        ):
            stored[node][Piece(start, end, version)] = id
    ended, begun = [], []
    for node in stored.keys() | edit.pieces.keys() | patches.keys():
        old, new = stored[node], edit.pieces.get(node, [])
        if node not in patches and _says_the_same(old, new, edit):
            continue
        patch = patches.get(node, [])
        wanted: list[Piece] = []
        for piece in sorted([*_outside(old, sorted(whole + patch)), *new, *patch]):
            if piece.version != ABSENT:
                _extend(wanted, piece)
        ended += [id for piece, id in old.items() if piece not in wanted]
        begun += [(node, piece) for piece in wanted if piece not in old]
    return ended, begun


def _says_the_same(old: Iterable[Piece], new: list[Piece], edit: SpanEdit) -> bool:
    """True of nearly every node, and quick to see."""
    return (
        len(new) == 1
        and new[0][:2] == (edit.start, edit.end)
        and any(
            each.version == new[0].version and each.start <= edit.start and edit.end <= each.end
            for each in old
        )
    )


def _outside(pieces: Iterable[Piece], covered: Sequence[Piece]) -> Iterator[Piece]:
    for start, end, version in pieces:
        for cover in covered:
            if cover.start < end and start < cover.end:
                if start < cover.start:
                    yield Piece(start, cover.start, version)
                start = cover.end
        if start < end:
            yield Piece(start, end, version)


def _extend(pieces: list[Piece], piece: Piece) -> None:
    if pieces and pieces[-1].version == piece.version and pieces[-1].end == piece.start:
        piece = Piece(pieces.pop().start, piece.end, piece.version)
    pieces.append(piece)
