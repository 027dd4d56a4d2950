"""The one exception to facts being immutable: taking out what should never have been stored.

Call these under the upgrade's lock and the writer's. The graph is then derived again, and `drop_unused`
ends the work.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.db import transaction
from django.db.models import Exists, Model, OuterRef, QuerySet

from graph import models
from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import Fact
from graph.project.engine import Engine
from ingest.store.builds import OUTDATED
from ingest.store.facts import FactStore
from ingest.store.timeline import Timeline


def replace_facts(change: Callable[[Fact], Fact]) -> None:
    """Changes each fact in all snapshots alike, so that history shows no edit where there was none."""
    store = FactStore()
    changed = {id: new for id, fact in store.load(_in_use()).items() if (new := change(fact)) != fact}
    renamed = {id: digest(fact) for id, fact in changed.items()}
    moved = {}
    for contents in set(models.Snapshot.objects.values_list("contents_id", flat=True)):
        if not changed.keys().isdisjoint(ids := store.ids(contents)):
            facts = {renamed.get(id, id): changed.get(id, fact) for id, fact in store.load(ids).items()}
            moved[contents] = store.save_by_id(facts, contents)
    with transaction.atomic():
        for snapshot in models.Snapshot.objects.defer("edits") if changed else ():
            snapshot.contents_id = moved.get(snapshot.contents_id, snapshot.contents_id)
            snapshot.carried = {renamed.get(id, id): cause for id, cause in snapshot.carried.items()}
            snapshot.hidden = [renamed.get(id, id) for id in snapshot.hidden]
            snapshot.save(update_fields=["contents", "carried", "hidden"])
        _outdate_the_graph()


def facts_only_in(snapshots: Collection[int]) -> list[Fact]:
    store = FactStore()
    own = _said(models.Snapshot.objects.filter(id__in=snapshots), store)
    return list(store.load(own - _said(models.Snapshot.objects.exclude(id__in=snapshots), store)).values())


def remove_snapshots(ids: Collection[int], engine: Engine) -> None:
    """The snapshot before each then holds until the one after it."""
    timeline = Timeline(FactStore(), engine)
    sources = list(models.Source.objects.filter(snapshots__id__in=ids).distinct())
    for source in sources:
        kept = [each for each in timeline.of(source.key) if each.id not in ids]
        # Adding them anew works out again what each inherits in place of a broken file.
        timeline.replace(source.key, [])
        for snapshot in kept:
            snapshot.carried, snapshot.hidden = {}, []
            timeline.add(snapshot)
    with transaction.atomic():
        kept_ids = {each.id for each in timeline.unsaved}
        for chunk in chunks(each.id for each in timeline.withdrawn if each.id not in kept_ids):
            models.Snapshot.objects.filter(id__in=chunk).delete()
        for snapshot in timeline.unsaved:
            snapshot.save(update_fields=["carried", "hidden"])
        models.Source.objects.filter(id__in=[each.id for each in sources], snapshots=None).delete()
        _outdate_the_graph()


def drop_unused() -> None:
    """Unlike retention, this does not wait for the questions that began on an earlier build."""
    models.Span.objects.exclude(removed_in=models.NEVER).delete()
    _delete(models.NodeVersion, _unreferenced(models.NodeVersion, (models.Span, "version")))
    _delete(models.Node, _unreferenced(models.Node, (models.NodeVersion, "node"), (models.Edge, "source")))
    _delete(models.Contents, _unreferenced(models.Contents, (models.Snapshot, "contents")))
    in_use = _in_use()
    for table in (models.StoredStatement, models.Declaration):
        _delete(table, set(table.objects.values_list("id", flat=True)) - in_use)


def _outdate_the_graph() -> None:
    """All of history is then derived again, as after an upgrade. So a crash from here on loses nothing."""
    models.Build.objects.update(engine=OUTDATED)


def _in_use() -> set[str]:
    """The ids of the facts that snapshots hold. A carried fact is in an earlier snapshot too."""
    return _said(models.Snapshot.objects.all(), FactStore())


def _said(snapshots: QuerySet[models.Snapshot], store: FactStore) -> set[str]:
    return {
        id for contents in set(snapshots.values_list("contents_id", flat=True)) for id in store.ids(contents)
    }


def _unreferenced(table: type[Model], *referrers: tuple[type[Model], str]) -> list[Any]:
    unused = (~Exists(other._base_manager.filter(**{field: OuterRef("pk")})) for other, field in referrers)
    return list(table._base_manager.filter(*unused).values_list("pk", flat=True))


def _delete(table: type[Model], keys: Iterable[Any]) -> None:
    for chunk in chunks(keys):
        table._base_manager.filter(pk__in=chunk).delete()
