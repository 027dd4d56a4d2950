"""What is stored, as Marquez's namespaces, datasets and jobs."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Min

from graph.core.facts import DeclaredColumn, Origin
from graph.core.names import Kind, may_be_one
from graph.core.results import RunStatus
from graph.core.sql_types import ANY, ROWS, Role
from graph.lookup.stars import columns_through_stars
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.models import Edge, Snapshot
from graph.project.specs import ColumnSpec, EdgeSpec, NodeSpec
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.openlineage.sent_names import SentDataset, SentJob, every_sent
from ingest.readers.openlineage.names import spelled
from ingest.readers.shared.events import Dataset, Name

Json = dict[str, Any]

OWN_NAMESPACE = "walkback"
"""For the nodes that no event names, and the jobs that stand for SQL, dbt models and declared edges."""
_STATES = {RunStatus.RUNNING: "RUNNING", RunStatus.SUCCESS: "COMPLETED", RunStatus.FAILED: "FAILED"}


class Field(NamedTuple):
    dataset: Name
    column: str
    """Lower case."""


class Catalog:
    """Each dataset and job is held in the shape that Marquez gives it."""

    def __init__(self) -> None:
        self.datasets: dict[Name, Json] = {}
        self.jobs: dict[Name, Json] = {}
        self.symlinks: dict[Name, Name] = {}
        self._written: dict[Name, Dataset] = {}
        self._graph = StoredGraph()
        self._specs: dict[str, NodeSpec] = {}
        self._names: dict[str, Name] = {}
        self._keys: dict[str, str] = {}
        self._spellings: dict[Field, str] = {}
        sent = list(every_sent())
        self.jobs = {each.latest.job: _sent_job(each) for each in sent if isinstance(each, SentJob)}
        datasets = [each for each in sent if isinstance(each, SentDataset)]
        # Of several sent names for one node, as a path has for its partitions, SQL meets the latest.
        datasets.sort(key=lambda each: (each.said.last_at, each.said.job))
        self._nodes = {each.said.job: each.node for each in datasets}
        for each in datasets:
            self._add_sent(each)
        self._add_graph({each.node: (order, each.said.job) for order, each in enumerate(datasets)})

    def namespaces(self) -> dict[str, Json]:
        times: dict[str, list[datetime]] = defaultdict(list)
        for name, each in (*self.datasets.items(), *self.jobs.items()):
            times[name.namespace] += [each["createdAt"], each["updatedAt"]]
        return {
            name: {"name": name, "createdAt": min(own), "updatedAt": max(own)}
            | {"ownerName": "anonymous", "description": None, "isHidden": False}
            for name, own in sorted(times.items())
        }

    def spelled(self, field: Field) -> str:
        return self._spellings.get(field, field.column)

    def fields(self, dataset: Name) -> dict[Field, str | None]:
        """Each with its type."""
        listed = self.datasets[dataset]["fields"] if dataset in self.datasets else []
        return {Field(dataset, each["name"].lower()): each["type"] for each in listed}

    @cached_property
    def inputs(self) -> dict[Name, dict[str, dict[Field, Role]]]:
        """What makes the values of each dataset's columns."""
        found: dict[Name, dict[str, dict[Field, Role]]] = defaultdict(lambda: defaultdict(dict))
        flows = [
            (feed.source, feed.source_column, name, feed.target_column, feed.role)
            for name, dataset in self._written.items()
            for feed in dataset.lineage or dataset.column_lineage or ()
        ]
        # What events report is told under their own names, and the graph adds the rest.
        told = defaultdict(set)
        for origin, old, made, new, _ in flows:
            told[old, self._key(made), new].add(self._key(origin))
        stars, edges = [], []
        for known_by, source, target, old, new, role, skips in self._edges(
            "source_column", "target_column", "role", "skips"
        ):
            if old == new == ANY and role == Role.COPIED:
                stars.append(EdgeSpec(source, old, target, new, Role.COPIED, skips=tuple(skips.splitlines())))
            else:
                edges.append((source, old, target, new, Role(role), known_by))
        for star, column in columns_through_stars(stars, [edge[:2] for edge in edges], self._specs):
            edges.append((star.source, column, star.target, column, Role.COPIED, star.origin))
        flows += [
            (self._names[source], old, self._names[target], new, role)
            for source, old, target, new, role, known_by in edges
            if known_by != Origin.EMITTED
            or not any(may_be_one(source, key) for key in told[old, target, new])
        ]
        for origin, old, made, new, role in flows:
            if {old, new}.isdisjoint((ROWS, ANY)):
                found[made][new][Field(self.symlinks.get(origin, origin), old)] = role
        return dict(found)

    def _edges(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """The origin, the keys of both ends, and these fields."""
        edges = Edge.objects.filter(**self._graph.live("version__spans__"))
        rows = edges.values_list("origin", "source__key", "version__node__key", *fields).distinct()
        return (row for row in rows if row[1] in self._names and row[2] in self._names)

    def _key(self, sent: Name) -> str:
        """Its node's, or else its own spelling: column lineage may shorten an input's name."""
        sent = self.symlinks.get(sent, sent)
        name = self._nodes.get(sent) or spelled(sent)[0]
        return self._keys.get(name, name)

    def _add_sent(self, sent: SentDataset) -> None:
        name, sides = sent.said.job, sorted(sent.said.datasets.values(), key=lambda each: not each.written)

        def said(facet: str) -> Any:
            return next(filter(None, (getattr(each, facet) for each in sides)), None) or ()

        self._spellings |= {Field(name, each.lower()): each for each in said("spelled_columns")}
        self.symlinks |= dict.fromkeys(said("symlinks"), name)
        if sides[0].written:
            self._written[name] = sides[0]
            spelled = {each.lower(): each for each in sides[0].spelled_inputs or ()}
            for feed in sides[0].column_lineage or ():
                if feed.source_column in spelled:
                    self._spellings.setdefault(
                        Field(feed.source, feed.source_column), spelled[feed.source_column]
                    )
        tags = said("tags")
        fields = [
            _field(each, self.spelled(Field(name, each.name)), [tag for tag, on in tags if on == each.name])
            for each in said("columns")
        ]
        self.datasets[name] = _dataset(name, sent.said.first_at, sent.said.last_at, fields) | {
            "tags": [tag for tag, on in tags if not on],
            "description": said("description") or None,
            "lastModifiedAt": sent.written_at,
            "lastLifecycleState": sides[0].lifecycle,
            "deleted": sides[0].lifecycle == "DROP",
        }

    def _add_graph(self, sent: dict[str, tuple[int, Name]]) -> None:
        self.symlinks = {link: name for link, name in self.symlinks.items() if link not in self.datasets}
        since = {}
        begun = dict(Snapshot.objects.values_list("source__key").annotate(Min("effective_at")))
        earliest = min(begun.values(), default=self._graph.moment)
        for encoded, at in self._graph.versions().values_list("spec", "spans__valid_from"):
            spec = decode_spec(encoded)
            if spec.kind == Kind.DASHBOARD or (spec.kind == Kind.JOB and self._only_sent(spec)):
                continue
            own = Name(OWN_NAMESPACE, spec.ref)
            name = max((sent[each] for each in (spec.key, *spec.names) if each in sent), default=(0, own))[1]
            self._specs[spec.key], self._names[spec.key] = spec, name
            self._keys |= dict.fromkeys((spec.key, *spec.names), spec.key)
            # A source's first snapshot also stands for all time before it.
            since[spec.key] = max(at, min((begun[s] for s in spec.sources if s in begun), default=earliest))
            fields = [_field(each, self.spelled(Field(name, each.name)), each.tags) for each in spec.columns]
            if name in self.datasets:
                _add_known(self.datasets[name], spec, fields)
                self.symlinks |= {} if own in self.datasets else {own: name}
            else:
                about = {"tags": spec.tags, "description": spec.description or None}
                self.datasets[name] = _dataset(name, since[spec.key], since[spec.key], fields) | about
        reads = defaultdict(set)
        jobs = self.jobs.values()
        told = {(self._key(a), self._key(b)) for job in jobs for a in job["inputs"] for b in job["outputs"]}
        for origin, source, target in self._edges():
            # Atlas's edges are emitted too, and no job of an event stands for them.
            by_event = (source, target) in told or self._only_sent(self._specs[target])
            if not (origin == Origin.EMITTED and self._names[target] in self._written and by_event):
                reads[target].add(self._names[source])
        for key, spec in self._specs.items():
            if key in reads or any(not each.emitted for each in spec.statements if spec.is_model):
                name = Name(OWN_NAMESPACE, spec.ref)
                job = _job(name, since[key], since[key], sorted(reads[key]), [self._names[key]])
                self.jobs.setdefault(name, job | {"description": spec.description or None})

    @staticmethod
    def _only_sent(spec: NodeSpec) -> bool:
        return all(source.startswith("openlineage:") for source in spec.sources)


def _add_known(dataset: Json, spec: NodeSpec, fields: list[Json]) -> None:
    """What other inputs say of a dataset that events name."""
    dataset["fields"] = dataset["fields"] or fields
    columns = {column.name: column for column in spec.columns}
    for sent, known in [(dataset, spec), *((f, columns.get(f["name"].lower())) for f in dataset["fields"])]:
        if known:
            sent["tags"] = list(dict.fromkeys([*sent["tags"], *known.tags]))
            sent["description"] = sent["description"] or known.description or None


def _named(name: Name, created: datetime, updated: datetime) -> Json:
    return {
        "id": name,
        "name": name.name,
        "namespace": name.namespace,
        "createdAt": created,
        "updatedAt": updated,
        "description": None,
        "tags": [],
        "facets": {},
        "currentVersion": None,
    }


def _field(column: DeclaredColumn | ColumnSpec, name: str, tags: Any) -> Json:
    return {
        "name": name,
        "type": column.type or None,
        "tags": tags,
        "description": column.description or None,
    }


def _dataset(name: Name, created: datetime, updated: datetime, fields: list[Json]) -> Json:
    return _named(name, created, updated) | {
        "type": "DB_TABLE",
        "physicalName": name.name,
        "sourceName": "default",
        "fields": fields,
        "lastModifiedAt": None,
        "lastLifecycleState": None,
        "deleted": False,
    }


def _job(name: Name, created: datetime, updated: datetime, inputs: list[Name], outputs: list[Name]) -> Json:
    absent = dict.fromkeys(("parentJobName", "parentJobUuid", "location", "latestRun"))
    own = {"type": "BATCH", "simpleName": name.name, "inputs": inputs, "outputs": outputs}
    return _named(name, created, updated) | own | absent | {"latestRuns": [], "labels": []}


def _sent_job(sent: SentJob) -> Json:
    run, facets = sent.latest, sent.latest.facets
    parent = facets.parent.job if facets.parent else ""
    runs = [_run(run)] if run.run_id else []
    return _job(run.job, sent.first_at, run.last_at, sent.datasets.inputs, sent.datasets.outputs) | {
        "type": "STREAM" if run.job_type.streaming else "BATCH",
        "simpleName": run.job.name.removeprefix(f"{parent}.") if parent else run.job.name,
        "parentJobName": parent or None,
        "description": facets.description or None,
        "tags": facets.tags or [],
        "latestRun": runs[0] if runs else None,
        "latestRuns": runs,
    }


def _run(run: RunAggregate) -> Json:
    start, end = run.facets.nominal or (None, None)
    return {
        "id": run.run_id,
        "createdAt": run.first_at,
        "updatedAt": run.last_at,
        "nominalStartTime": start,
        "nominalEndTime": end,
        "state": _STATES.get(run.status, "ABORTED"),
        "startedAt": run.started_at,
        "endedAt": run.ended_at,
        "durationMs": None if run.duration_seconds is None else round(run.duration_seconds * 1000),
        "args": {},
        "jobVersion": None,
        "inputDatasetVersions": [],
        "outputDatasetVersions": [],
        "facets": {},
    }
