"""Makes a namespace's lineage histories into the snapshots of one source, and derives the graph from them."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

import msgspec

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import Fact
from graph.project.engine import Engine
from ingest.common.progress import Progress
from ingest.models import events as models
from ingest.openlineage.lineage_versions import LineageVersion, decode_versions
from ingest.parsing.engine_version import interrupted_version
from ingest.readers.openlineage import source_of
from ingest.store.builds import last_engine
from ingest.store.writer import History, Past, Written, rewrite

# The graph is derived once for each snapshot, and a deploy changes many jobs within minutes.
ONE_DEPLOY = timedelta(minutes=10)

_decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode


def publish(engine: Engine, progress: Progress, report_on: Collection[str] = ()) -> Written | None:
    namespaces = sorted({*models.Unpublished.objects.values_list("namespace", flat=True), *report_on})
    if not namespaces:
        return None
    was_interrupted = _last_build_interrupted()
    written = rewrite([History(*source_of(each), _snapshots(each)) for each in namespaces], engine, progress)
    # Left for one more try if workers died: no job may change again for weeks.
    if was_interrupted or not _last_build_interrupted():
        models.Unpublished.objects.all().delete()
    return written


def _last_build_interrupted() -> bool:
    return last_engine() == interrupted_version()


def _snapshots(namespace: str) -> Iterator[Past]:
    stored = models.LineageHistory.objects.filter(namespace=namespace).values_list("id", "versions")
    histories = {id: decode_versions(bytes(encoded)) for id, encoded in stored}
    facts: dict[str, dict[str, Fact]] = {}
    for ids in chunks({version.facts for versions in histories.values() for version in versions}):
        for id, body in models.Facts.objects.filter(id__in=ids).values_list("id", "body"):
            facts[id] = {digest(fact): fact for fact in _decode_facts(bytes(body))}
    current: dict[str, str] = {}
    for at, code_version, changed in _changes(histories):
        current |= changed
        yield Past(
            at, {id: fact for each in current.values() for id, fact in facts[each].items()}, code_version
        )


def _changes(histories: Mapping[str, list[LineageVersion]]) -> list[tuple[datetime, str, dict[str, str]]]:
    """Each time that the source's lineage changes, with the code's version and each history's new facts.

    A history's first version is no change, so it joins the snapshot in force.
    """
    changes: list[tuple[datetime, str, dict[str, str]]] = []
    timed = sorted(
        (new.at, id, n, new) for id, versions in histories.items() for n, new in enumerate(versions)
    )
    for at, id, position, new in timed:
        if changes:
            since, code_version, changed = changes[-1]
            same_deploy = at - since <= ONE_DEPLOY and code_version == new.version and id not in changed
            if position == 0 or at == since or (same_deploy and len(changes) > 1):
                changed[id] = new.facts
                continue
        changes.append((at, new.version, {id: new.facts}))
    return changes
