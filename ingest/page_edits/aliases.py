"""Aliases that people set in the page. They are a source like any other."""

from contextlib import closing
from dataclasses import replace

from graph import models
from graph.core.facts import Alias, Fact
from graph.coverage.names import PAGE_ALIASES
from ingest.common.cleaning import cleaned
from ingest.common.lock import writer_lock
from ingest.common.progress import silent
from ingest.parsing.cached import CachedEngine
from ingest.parsing.pool import LocalPool
from ingest.store.writer import NewSnapshot, write


def set_alias(name: str, means: str | None, author: str) -> None:
    """With no meaning, the alias that was set here is taken off."""

    def amend(facts: list[Fact]) -> list[Fact]:
        kept = [each for each in facts if not (isinstance(each, Alias) and each.name == name)]
        return [*kept, cleaned(Alias(name=name, means=means))] if means else kept

    # Two spellings always meant one table, so each snapshot replaces the first, and holds for all history.
    # The lock keeps two first joins from each beginning a history. Where they did, both are replaced.
    with writer_lock("aliases"), closing(LocalPool()) as pool:
        engine = CachedEngine(pool)
        stored = models.Snapshot.objects.filter(source__key=PAGE_ALIASES).order_by("-effective_at")
        times = list(stored.values_list("effective_at", flat=True).distinct())
        snapshot = NewSnapshot(PAGE_ALIASES, "Names joined in the page", author=author, amend=amend)
        write([snapshot], max(times, default=None), engine, silent)
        for at in times[1:]:
            write([replace(snapshot, amend=None)], at, engine, silent)
