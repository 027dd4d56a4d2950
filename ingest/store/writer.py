"""Stores snapshots, and derives the graph again for the time that they affect."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec
from django.utils import timezone

from graph.core.facts import Edit, Fact, Provenance, Unreadable
from graph.models import BEGINNING, END, Snapshot, Source
from graph.project.engine import Engine
from graph.project.footprint import Footprint
from graph.project.nodes import drafts
from graph.project.resolving import Project
from ingest.common.lock import Busy, writer_lock
from ingest.common.progress import Progress
from ingest.parsing.engine_version import engine_version, interrupted_version
from ingest.store.backdating import Backdating
from ingest.store.builds import OUTDATED, UPGRADE_LOCK, last_engine
from ingest.store.facts import FactStore
from ingest.store.rederiving import derive_history
from ingest.store.spans import SpanEdit, publish
from ingest.store.timeline import Stretch, Timeline
from ingest.store.versions import Stored, VersionWriter

WORTH_PATCHING = 3
"""Epochs. Finding what a new source changes costs as much as deriving two."""


@dataclass
class NewSnapshot:
    source: str
    label: str
    commit: str = ""
    author: str = ""
    facts: list[Fact] = field(default_factory=list)
    amend: Callable[[list[Fact]], list[Fact]] | None = None
    """Makes the facts from the source's last, once no other writer can change those."""
    edits: tuple[Edit, ...] = ()
    provenance: Provenance | None = None


class Past(NamedTuple):
    at: datetime
    facts: Mapping[str, Fact]
    """By their digests."""
    commit: str


class History(NamedTuple):
    source: str
    label: str
    pasts: Iterable[Past]


@dataclass
class Written:
    """The graph at the snapshots' own moment."""

    project: Project
    nodes: dict[str, Stored]
    changed: set[str]
    """The sources that said something new."""


def write(
    snapshots: Sequence[NewSnapshot],
    at: datetime | None,
    engine: Engine,
    progress: Progress,
    alongside: Callable[[], None] = lambda: None,
) -> Written:
    """All of the snapshots, and what `alongside` stores, become visible at once, or none does."""
    progress("Waiting for any other ingest", 0, 0)
    with writer_lock():
        # Read under the lock, or a writer that waited would be older than the one that it amends.
        at = at or timezone.now()
        progress("Storing statements", 0, 0)
        store = FactStore()
        timeline = Timeline(store, engine)
        changed, first = set(), set()
        start = end = at
        for new in snapshots:
            in_force = timeline.in_force(new.source, at)
            previous = in_force.contents_id if in_force else None
            if new.amend:
                new.facts = new.amend(list(store.load(store.ids(previous)).values()) if previous else [])
            if in_force is None and all(isinstance(fact, Unreadable) for fact in new.facts):
                continue
            contents = store.save(new.facts, previous)
            source = in_force.source if in_force else Source(key=new.source)
            source.label = new.label
            if new.provenance and all(each.effective_at <= at for each in timeline.of(new.source)):
                source.provenance = msgspec.to_builtins(new.provenance)
            snapshot = Snapshot(
                source=source,
                effective_at=at,
                contents_id=contents,
                commit=new.commit,
                author=new.author,
                edits=msgspec.to_builtins(new.edits),
            )
            since, until = timeline.add(snapshot)
            if in_force is None:
                first.add(new.source)
            else:
                start, end = min(start, since), max(end, until)
            if contents != previous:
                changed.add(new.source)
        written = _derive(timeline, (start, end), first, at, changed, engine, progress, alongside)
    _make_up_for_lost_analyses(engine)
    return written


def rewrite(histories: Sequence[History], engine: Engine, progress: Progress) -> Written:
    """Replaces all the snapshots of sources whose history is derived from events. Gives today's graph."""
    with writer_lock():
        store = FactStore()
        timeline = Timeline(store, engine)
        start, changed = END, set()
        for key, label, pasts in histories:
            source = Source.objects.filter(key=key).first() or Source(key=key, label=label)
            stored = {each.effective_at: each.contents_id for each in timeline.of(key)}
            snapshots: list[Snapshot] = []
            for at, facts, commit in pasts:
                previous = stored.get(at) or (snapshots[-1].contents_id if snapshots else None)
                contents = store.save_by_id(facts, previous)
                snapshots.append(
                    Snapshot(source=source, effective_at=at, contents_id=contents, commit=commit)
                )
            if (since := timeline.replace(key, snapshots)) < END:
                start = min(start, since)
                changed.add(key)
        written = _derive(timeline, (start, END), (), timezone.now(), changed, engine, progress)
    _make_up_for_lost_analyses(engine)
    return written


def _derive(
    timeline: Timeline,
    stretch: Stretch,
    first: Collection[str],
    at: datetime,
    changed: set[str],
    engine: Engine,
    progress: Progress,
    alongside: Callable[[], None] = lambda: None,
) -> Written:
    """The sources that are `first` heard of apply to all time, and the other news to the `stretch`."""
    start, end = stretch
    versions = VersionWriter(progress)
    own: list[Written] = []

    def derive(moment: datetime) -> Written:
        project = Project(timeline.facts_at(moment), engine)
        return Written(project, versions.save(drafts(project)), changed)

    def keep_own(epoch: Stretch, footprint: Footprint) -> None:
        if epoch[0] <= at < epoch[1]:
            own.append(Written(footprint.project, versions.save(footprint.drafts), changed))

    patches = None
    if first:
        others = (
            timeline.epochs(BEGINNING, start) + timeline.epochs(end, END)
            if start < end
            else timeline.epochs(BEGINNING, END)
        )
        if (
            len(others) >= WORTH_PATCHING
            and (past := Backdating(timeline, first, others, engine)).is_possible
        ):
            patches = past.patches(versions, keep_own)
        else:
            start, end = BEGINNING, END
    edit = SpanEdit(start, end)
    for since, until in timeline.epochs(start, end):
        written = derive(since)
        edit.add_epoch(since, until, written.nodes)
        own += [written] if since <= at < until else []
    written = own[0] if own else derive(at)
    if timeline.unsaved or timeline.withdrawn or start < end:
        progress("Publishing", 0, 0)
        publish(edit, _engine_mark(engine), patches, timeline.unsaved, timeline.withdrawn, alongside)
    else:
        alongside()
    return written


def _engine_mark(engine: Engine) -> str:
    """A build speaks for all of history, so it stays marked until `derive_history` has been through that."""
    last = last_engine()
    if last not in (None, engine_version()):
        return last or OUTDATED
    return interrupted_version() if engine.interrupted else engine_version()


def _make_up_for_lost_analyses(engine: Engine) -> None:
    """History is redone only once today's SQL parses, or SQL that never does would redo it each time."""
    if last_engine() == interrupted_version() and not engine.interrupted:
        with suppress(Busy), writer_lock(UPGRADE_LOCK, wait=False):
            with writer_lock():
                today = Timeline(FactStore(), engine).facts_at(timezone.now())
            Project(today, engine)
            if not engine.interrupted:
                derive_history(engine, last_try=True)
