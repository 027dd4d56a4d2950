"""Aliases that people set in the page. They are a source like any other."""

from contextlib import closing
from datetime import datetime

from django.db.models import Min

from graph import models
from graph.coverage.names import PAGE_ALIASES
from graph.facts import Alias, Fact
from ingest.cleaning import cleaned
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.progress import silent
from ingest.store.writer import NewSnapshot, write


def set_alias(name: str, means: str | None, author: str) -> None:
    """With no meaning, the alias that was set here is taken off."""

    def amend(facts: list[Fact]) -> list[Fact]:
        kept = [each for each in facts if not (isinstance(each, Alias) and each.name == name)]
        return [*kept, cleaned(Alias(name=name, means=means))] if means else kept

    # Two spellings always meant one table, so each snapshot replaces the first, and holds for all history.
    first = models.Snapshot.objects.filter(source__key=PAGE_ALIASES).aggregate(at=Min("effective_at"))["at"]
    snapshot = NewSnapshot(PAGE_ALIASES, "Names joined in the page", author=author, amend=amend)
    _store(snapshot, first)


def _store(snapshot: NewSnapshot, at: datetime | None) -> None:
    with closing(LocalPool()) as pool:
        write([snapshot], at, CachedEngine(pool), silent)
