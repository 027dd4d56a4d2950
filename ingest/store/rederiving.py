"""Derives all of history again while other writers go on, and publishes it as one build.

The writer's lock is held to read the snapshots, to store each batch of versions, and to publish. Analyses
and versions are kept as they are made, so after a crash the next try builds none of them again.
"""

from contextlib import nullcontext
from datetime import datetime
from itertools import count
from typing import NamedTuple

from graph.models import BEGINNING, END
from graph.project.engine import Engine
from graph.project.nodes import drafts
from graph.project.resolving import Project
from ingest.common.lock import writer_lock
from ingest.common.progress import silent
from ingest.parsing.engine_version import engine_version, interrupted_version
from ingest.store.facts import FactStore
from ingest.store.spans import SpanEdit, publish
from ingest.store.timeline import Timeline
from ingest.store.versions import VersionWriter


class _Epoch(NamedTuple):
    start: datetime
    said: str


def derive_history(engine: Engine, last_try: bool = False) -> None:
    """Call it under `UPGRADE_LOCK`. After a `last_try`, SQL that no worker got through is given up on."""
    store, edit = FactStore(), SpanEdit(BEGINNING, END)
    versions = VersionWriter(silent, writer_lock)
    derived: list[_Epoch] = []

    def derive(timeline: Timeline, epochs: list[_Epoch]) -> None:
        """Those that are not derived yet, or that another writer has changed since."""
        same = _shared(derived, epochs)
        starts = [*(each.start for each in epochs), END]
        edit.go_back_to(starts[same])
        for start, end in zip(starts[same:], starts[same + 1 :], strict=False):
            edit.add_epoch(start, end, versions.save(drafts(Project(timeline.facts_at(start), engine))))
        derived[:] = epochs

    # Ever more epochs may be left for the last step, so that even writers who never pause let it end.
    for allowed in count():
        with writer_lock():
            timeline = Timeline(store, engine)
            epochs = [_Epoch(at, timeline.said_at(at)) for at, _ in timeline.epochs(BEGINNING, END)]
            if derived and len(epochs) - _shared(derived, epochs) < allowed:
                versions.lock = nullcontext
                derive(timeline, epochs)
                version = interrupted_version() if engine.interrupted and not last_try else engine_version()
                publish(edit, version)
                return
        derive(timeline, epochs)


def _shared(derived: list[_Epoch], epochs: list[_Epoch]) -> int:
    """How many epochs need not be derived again. Where one has gone, the one before it is longer now."""
    same = next((n for n, pair in enumerate(zip(derived, epochs, strict=False)) if pair[0] != pair[1]), None)
    if same is None and len(derived) <= len(epochs):
        return len(derived)
    return max((len(epochs) if same is None else same) - 1, 0)
