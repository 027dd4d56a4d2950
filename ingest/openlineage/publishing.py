"""Turns a namespace's tracks into the snapshots of one source, and derives the graph from them."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

import msgspec

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.facts import Fact
from graph.models import Build
from graph.project.engine import Engine
from ingest.common.progress import Progress
from ingest.models import events as models
from ingest.openlineage.lineage_versions import Turn, decode_turns
from ingest.parsing.engine_version import interrupted_version
from ingest.readers.openlineage import source_of
from ingest.store.writer import History, Past, Written, rewrite

# The graph is derived once for each snapshot, and a deploy changes many jobs within minutes.
ONE_DEPLOY = timedelta(minutes=10)

_decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode


def publish(engine: Engine, progress: Progress, report_on: Collection[str] = ()) -> Written | None:
    namespaces = sorted({*models.Unpublished.objects.values_list("namespace", flat=True), *report_on})
    if not namespaces:
        return None
    was_interrupted = _last_build_interrupted()
    written = rewrite([History(*source_of(each), _pasts(each)) for each in namespaces], engine, progress)
    # Left for one more try if workers died: no job may change again for weeks.
    if was_interrupted or not _last_build_interrupted():
        models.Unpublished.objects.all().delete()
    return written


def _last_build_interrupted() -> bool:
    return Build.objects.order_by("-number").values_list("engine", flat=True).first() == interrupted_version()


def _pasts(namespace: str) -> Iterator[Past]:
    stored = models.Track.objects.filter(namespace=namespace).values_list("id", "turns")
    tracks = {id: decode_turns(bytes(turns)) for id, turns in stored}
    facts: dict[str, dict[str, Fact]] = {}
    for ids in chunks({turn.facts for turns in tracks.values() for turn in turns}):
        for id, body in models.Facts.objects.filter(id__in=ids).values_list("id", "body"):
            facts[id] = {digest(fact): fact for fact in _decode_facts(bytes(body))}
    holding: dict[str, str] = {}
    for at, version, turned in _cuts(tracks):
        holding |= turned
        yield Past(at, {id: fact for each in holding.values() for id, fact in facts[each].items()}, version)


def _cuts(tracks: Mapping[str, list[Turn]]) -> list[tuple[datetime, str, dict[str, str]]]:
    """When the source says something else, at which code version, and each track's new facts.

    A track's first claim is no change, so it joins the snapshot in force.
    """
    cuts: list[tuple[datetime, str, dict[str, str]]] = []
    timed = sorted((turn.at, id, n, turn) for id, turns in tracks.items() for n, turn in enumerate(turns))
    for at, id, position, turn in timed:
        if cuts:
            since, version, turned = cuts[-1]
            same_deploy = at - since <= ONE_DEPLOY and version == turn.version and id not in turned
            if position == 0 or at == since or (same_deploy and len(cuts) > 1):
                turned[id] = turn.facts
                continue
        cuts.append((at, turn.version, {id: turn.facts}))
    return cuts
