"""The stored sources, as they stand at the moment of an ingest."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import msgspec
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce

from graph.core.digests import digest
from graph.core.facts import Fact, Provenance
from graph.models import Snapshot, Source
from graph.project.engine import Engine
from graph.project.last_good import Cause
from ingest.sources.definitions import Definitions, definitions_in
from ingest.store.facts import FactStore

SERVERS_OWN = ("page:", "openlineage:", "query-history")
"""What people set in the page, and what the server derives from events and queries."""
EMPTY = digest([])


@dataclass(eq=False)
class StoredSource:
    key: str
    label: str
    provenance: Provenance
    snapshot: Snapshot
    """The one in force, or the first where all are later."""
    store: FactStore
    engine: Engine

    @property
    def is_empty(self) -> bool:
        return self.snapshot.contents_id == EMPTY

    @property
    def carried(self) -> dict[str, Cause]:
        return {id: Cause(*cause) for id, cause in self.snapshot.carried.items()}

    @property
    def own_facts(self) -> list[Fact]:
        return list(self.store.load(self.store.ids(self.snapshot.contents_id)).values())

    @cached_property
    def facts(self) -> dict[str, Fact]:
        """By id, with the earlier ones that stand in for broken files."""
        return dict(self.store.load([*self.store.ids(self.snapshot.contents_id), *self.snapshot.carried]))

    @cached_property
    def definitions(self) -> Definitions:
        return definitions_in(self.facts.values(), self.engine)


def stored_sources(at: datetime, engine: Engine) -> dict[str, StoredSource]:
    own = Snapshot.objects.filter(source=OuterRef("id"))
    in_force = own.filter(effective_at__lte=at).order_by("-effective_at", "-id").values("id")[:1]
    first = own.order_by("effective_at", "-id").values("id")[:1]
    chosen = Source.objects.annotate(chosen=Coalesce(Subquery(in_force), Subquery(first))).values("chosen")
    store, found = FactStore(), {}
    for snapshot in Snapshot.objects.filter(id__in=chosen).select_related("source").defer("edits"):
        source = snapshot.source
        if not source.key.startswith(SERVERS_OWN):
            provenance = msgspec.convert(source.provenance, Provenance)
            found[source.key] = StoredSource(source.key, source.label, provenance, snapshot, store, engine)
    return found
