"""Queries accumulate by their latest time and their set of days, so sending one twice changes nothing."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from django.db import transaction
from msgspec.structs import asdict

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.models.usage import Use
from ingest.common.cleaning import cleaned
from ingest.models.queries import Query
from ingest.readers.query_history.folding import Asked, Folded


def save_queries(found: Iterable[Folded]) -> None:
    for chunk in chunks(found):
        by_id = {digest(each.asked): each for each in chunk}
        stored = Query.objects.in_bulk(by_id)
        news = []
        for id, each in by_id.items():
            row = stored.get(id) or Query(id=id, last_at=each.last_at, days=[], **asdict(cleaned(each.asked)))
            merged = max(row.last_at, each.last_at), sorted({*row.days, *each.days})
            if merged != (row.last_at, row.days):
                row.last_at, row.days = merged
                news.append(row)
        Query.objects.bulk_create(
            news, update_conflicts=True, unique_fields=["id"], update_fields=["last_at", "days"]
        )


def load_queries() -> list[Folded]:
    rows = Query.objects.order_by("id").values_list("last_at", "days", *Asked.__struct_fields__)
    return [Folded(Asked(*asked), last_at, tuple(days)) for last_at, days, *asked in rows.iterator()]


def replace_uses(uses: Mapping[str, datetime]) -> None:
    stored = dict(Use.objects.values_list("node", "last_at"))
    with transaction.atomic():
        for chunk in chunks(key for key, at in stored.items() if uses.get(key) != at):
            Use.objects.filter(node__in=chunk).delete()
        Use.objects.bulk_create(Use(key, at) for key, at in uses.items() if stored.get(key) != at)
