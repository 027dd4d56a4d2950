"""What an existing database knows, read without writing to it or making it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import connection
from django.utils import timezone

from graph.diff.pairing import hold
from graph.lookup.stored_graph import StoredGraph
from graph.models import Snapshot
from graph.project.engine import Engine
from graph.tags.page_tags import PAGE_TAGS, renamed_declarations
from ingest.diff.facts import FactSet
from ingest.store.facts import FactStore
from ingest.store.timeline import Timeline

Stored = tuple[FactSet, dict[str, datetime]]


def read_stored(engine: Engine) -> Stored | None:
    """Today's facts, and when each source last sent any. None where there is no database yet."""
    if connection.vendor == "sqlite" and not _file_exists():
        return None
    with _read_only():
        if Snapshot._meta.db_table not in connection.introspection.table_names():
            return None
        now = timezone.now()
        timeline = Timeline(FactStore(), engine)
        facts = timeline.facts_at(now)
        facts += [hold(each, PAGE_TAGS) for each in renamed_declarations(StoredGraph(now))]
        snapshots = [
            each for source in {held.source for held in facts} if (each := timeline.in_force(source, now))
        ]
    labels = {each.source.key: each.source.label for each in snapshots}
    return FactSet(facts, labels, []), {each.source.key: each.effective_at for each in snapshots}


def _file_exists() -> bool:
    name = str(connection.settings_dict["NAME"])
    return os.path.exists(name) or "mode=memory" in name


@contextmanager
def _read_only() -> Iterator[None]:
    setting = (
        "PRAGMA query_only = {}"
        if connection.vendor == "sqlite"
        else "SET default_transaction_read_only = {}"
    )
    with connection.cursor() as cursor:
        cursor.execute(setting.format("on"))
        try:
            yield
        finally:
            cursor.execute(setting.format("off"))
