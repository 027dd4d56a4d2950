"""The latest that events say of each job and dataset, under the name that they sent.

The graph joins and respells names, and keeps no jobs. Marquez's routes answer from these instead.
"""

import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from django.db import transaction
from msgspec import Struct
from msgspec.structs import replace

from graph.core.chunks import chunks
from graph.core.digests import digest
from ingest.common.bulk import insert
from ingest.models.events import SentName, StoredRunAggregate
from ingest.openlineage.naming import Names
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.readers.shared.events import Event, Name


class JobDatasets(Struct, order=True):
    """One run's. The greatest holds, since a run that has not succeeded may have named only some."""

    names_any: bool
    firm: bool
    at: datetime
    inputs: list[Name]
    outputs: list[Name]


class SentJob(Struct, tag="job"):
    first_at: datetime
    latest: RunAggregate
    """Without its datasets."""
    datasets: JobDatasets


class SentDataset(Struct, tag="dataset"):
    node: str
    """A name that it has in the graph."""
    said: RunAggregate
    """The sum of what runs said, as if one run had said it all. Its `job` is the dataset's name."""
    written_at: datetime | None = None


Sent = SentJob | SentDataset
_decode = msgspec.msgpack.Decoder(Sent).decode


def every_sent() -> Iterator[Sent]:
    return map(_decode, SentName.objects.values_list("body", flat=True))


def save_names(runs: Iterable[RunAggregate]) -> None:
    """The order of runs does not matter, nor does saving one again when it has more events."""
    found: dict[str, Sent] = {}
    for id, sent in (each for run in runs for each in _said_by(run)):
        found[id] = _merged(found.get(id), sent)
    with transaction.atomic():
        for ids in chunks(list(found)):
            stored = SentName.objects.filter(id__in=ids)
            for id, body in stored.values_list("id", "body"):
                found[id] = _merged(_decode(body), found[id])
            stored.delete()
        insert(SentName, ["id", "body"], ((id, msgspec.msgpack.encode(each)) for id, each in found.items()))


def forget_jobs(jobs: Iterable[Name]) -> None:
    for ids in chunks(digest(["job", job]) for job in jobs):
        SentName.objects.filter(id__in=ids).delete()


def save_stored_runs() -> None:
    bodies = StoredRunAggregate.objects.filter(problem="").values_list("body", flat=True).iterator()
    save_names(msgspec.msgpack.decode(zlib.decompress(body), type=RunAggregate) for body in bodies)


def _said_by(run: RunAggregate) -> Iterator[tuple[str, Sent]]:
    names, datasets = Names(run), list(run.datasets.values())
    firm = run.moved_data or not run.run_id
    if run.job.name:
        inputs, outputs = (sorted(d.name for d in datasets if d.written == side) for side in (False, True))
        own = JobDatasets(bool(datasets), firm, run.last_at, inputs, outputs)
        # A run's error and results must go when it is purged, so they are not copied here.
        facets = replace(run.facets, query=None, tests=None, error=None, url=None)
        bare = replace(run, datasets={}, stamps={}, facets=facets)
        yield digest(["job", run.job]), SentJob(run.first_at, bare, own)
    for each in datasets:
        # An empty lifecycle replaces DROP when the table is written again.
        kept = replace(each, assertions=None, measures=None, rows=None, lifecycle=each.lifecycle or "")
        if not (firm or run.job_type.streaming):
            # A run that has not succeeded has neither dropped the table nor changed what it is made of.
            kept = replace(kept, lifecycle=None, lineage=None, column_lineage=None, spelled_inputs=None)
        said = RunAggregate(each.name, "", run.first_at, run.last_at)
        said.add(Event(run.last_at, each.name, datasets=(kept,)))
        written_at = run.last_at if each.written and run.moved_data else None
        yield digest(["dataset", each.name]), SentDataset(names.of(each.name), said, written_at)


def _merged(old: Sent | None, new: Sent) -> Sent:
    if isinstance(old, SentJob) and isinstance(new, SentJob):
        latest = max(new.latest, old.latest, key=lambda run: (run.last_at, run.run_id))
        return SentJob(min(old.first_at, new.first_at), latest, max(old.datasets, new.datasets))
    if isinstance(old, SentDataset) and isinstance(new, SentDataset):
        node = max((old.said.last_at, old.node), (new.said.last_at, new.node))[1]
        old.said.absorb_datasets(new.said)
        return SentDataset(node, old.said, max(filter(None, (old.written_at, new.written_at)), default=None))
    return new
