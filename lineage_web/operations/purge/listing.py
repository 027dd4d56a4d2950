"""Snapshots and results to choose from, the latest first."""

from datetime import datetime

from django.db.models import Q
from msgspec import Struct

from graph.models import Check, Load, Snapshot


class Listed(Struct):
    id: int
    name: str
    """The source's, or the dataset's."""
    at: datetime
    """From when a snapshot holds, or the start of a result's period."""
    detail: str


def snapshots(match: str, limit: int) -> list[Listed]:
    rows = Snapshot.objects.filter(Q(source__label__icontains=match) | Q(source__key__icontains=match))
    return [
        Listed(each.id, each.source.label, each.effective_at, _words(each.commit[:12], each.author))
        for each in rows.select_related("source").order_by("-effective_at", "-id")[:limit]
    ]


def checks(match: str, limit: int) -> list[Listed]:
    rows = Check.objects.filter(Q(dataset__name__icontains=match) | Q(name__icontains=match))
    return [
        Listed(
            each.id,
            each.dataset.name,
            each.period_start,
            _words(each.status, each.name, each.column, each.message),
        )
        for each in rows.select_related("dataset").order_by("-period_start", "-id")[:limit]
    ]


def loads(match: str, limit: int) -> list[Listed]:
    rows = Load.objects.filter(dataset__name__icontains=match)
    return [
        Listed(each.id, each.dataset.name, each.period_start, _words(each.status, each.partition, each.error))
        for each in rows.select_related("dataset").order_by("-period_start", "-id")[:limit]
    ]


def _words(*parts: str) -> str:
    return " ".join(" ".join(parts).split())[:200]
