"""Works out which spans a build ends and begins, and publishes it in one short transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Max

from graph.core.chunks import chunks
from graph.models import NEVER, Build, Snapshot, Span
from ingest.common.bulk import insert
from ingest.store.versions import Stored


class Piece(NamedTuple):
    start: datetime
    end: datetime
    version: int


class SpanEdit:
    """Replaces the graph between two moments, epoch by epoch."""

    def __init__(self, start: datetime, end: datetime) -> None:
        self._start, self._end = start, end
        self._pieces: dict[int, list[Piece]] = defaultdict(list)

    def add_epoch(self, start: datetime, end: datetime, graph: Mapping[str, Stored]) -> None:
        for stored in graph.values():
            _extend(self._pieces[stored.node], Piece(start, end, stored.version))

    def publish(
        self,
        snapshots: Iterable[Snapshot],
        withdrawn: Iterable[Snapshot],
        alongside: Callable[[], None],
        engine: str,
    ) -> None:
        ended, begun = self._difference()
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
                (
                    (node, each.version, adapt(each.start), adapt(each.end), number, NEVER)
                    for node, each in begun
                ),
            )

    def _difference(self) -> tuple[list[int], list[tuple[int, Piece]]]:
        touching = Span.objects.filter(removed_in=NEVER, valid_from__lte=self._end, valid_to__gte=self._start)
        stored: dict[int, dict[Piece, int]] = defaultdict(dict)
        for id, node, start, end, version in touching.values_list(
            "id", "node_id", "valid_from", "valid_to", "version_id"
        ):
            stored[node][Piece(start, end, version)] = id
        ended, begun = [], []
        for node in stored.keys() | self._pieces.keys():
            wanted = self._spliced(stored[node], self._pieces[node])
            ended += [id for piece, id in stored[node].items() if piece not in wanted]
            begun += [(node, piece) for piece in wanted if piece not in stored[node]]
        return ended, begun

    def _spliced(self, old: Iterable[Piece], new: list[Piece]) -> list[Piece]:
        before = [Piece(each.start, self._start, each.version) for each in old if each.start < self._start]
        after = [Piece(self._end, each.end, each.version) for each in old if each.end > self._end]
        merged: list[Piece] = []
        for piece in (*before, *new, *after):
            _extend(merged, piece)
        return merged


def _extend(pieces: list[Piece], piece: Piece) -> None:
    if pieces and pieces[-1].version == piece.version and pieces[-1].end == piece.start:
        piece = Piece(pieces.pop().start, piece.end, piece.version)
    pieces.append(piece)
