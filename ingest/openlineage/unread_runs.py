"""Runs whose events are stored but could not be read in full: when to try again, and what to report."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from graph.core.chunks import chunks
from graph.core.words import counted
from ingest.common.cleaning import cleaned
from ingest.models.events import StoredRunAggregate

# Few, since SQL that is too hard keeps a worker until its time limit on every try.
RETRY_AFTER = (timedelta(), timedelta(minutes=5), timedelta(hours=1))
NOTED_FOR = timedelta(days=7)


def unread() -> QuerySet[StoredRunAggregate]:
    return StoredRunAggregate.objects.filter(failed_at__isnull=False)


def due() -> QuerySet[StoredRunAggregate]:
    return unread().filter(retry_at__lte=timezone.now())


def tries_of(keys: Iterable[str]) -> dict[str, int]:
    """For those of these runs that are unread."""
    return {
        key: tries
        for chunk in chunks(keys)
        for key, tries in unread().filter(key__in=chunk).values_list("key", "tries")
    }


def save_problems(problems: Mapping[str, str], earlier_tries: Mapping[str, int]) -> None:
    now = timezone.now()
    for key, problem in problems.items():
        tries = earlier_tries.get(key, 0)
        retry_at = now + RETRY_AFTER[tries] if tries < len(RETRY_AFTER) else None
        StoredRunAggregate.objects.filter(key=key).update(
            problem=cleaned(problem), failed_at=now, tries=tries + 1, retry_at=retry_at
        )


def problems_of(keys: Iterable[str]) -> Iterator[str]:
    for chunk in chunks(keys):
        yield from unread().filter(key__in=chunk).values_list("problem", flat=True)


def notes() -> list[str]:
    """For any ingest, since events that came over HTTP have no summary of their own."""
    recent = unread().filter(failed_at__gte=timezone.now() - NOTED_FOR).order_by("-failed_at")
    latest = recent.values_list("problem", flat=True).first()
    runs = counted(recent.count(), "OpenLineage run") if latest else ""
    return [f"{runs} could not be read in full this week. The latest: {latest}"] if latest else []
