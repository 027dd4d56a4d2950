"""Marquez's two graphs, of jobs with their datasets and of columns, to the depths that it counts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from rest_framework.exceptions import NotFound

from graph.core.sql_types import Role
from ingest.readers.shared.events import Name
from lineage_web.api.marquez.catalog import Catalog, Field, Json

T = TypeVar("T")


def lineage(catalog: Catalog, node_id: str, depth: int) -> list[Json]:
    """A step leads from a job to every job that shares a dataset with it, in either direction."""
    kind, start = _find(catalog, node_id)
    writers: dict[Name, list[Name]] = defaultdict(list)
    readers: dict[Name, list[Name]] = defaultdict(list)
    for name, job in catalog.jobs.items():
        for side, jobs in (("outputs", writers), ("inputs", readers)):
            for dataset in job[side]:
                jobs[dataset].append(name)

    def touched(job: Name) -> list[Name]:
        return [*catalog.jobs[job]["inputs"], *catalog.jobs[job]["outputs"]]

    first = [start] if kind == "job" else writers[start] or readers[start]
    found = _within(first, depth, lambda job: (j for d in touched(job) for j in writers[d] + readers[d]))
    datasets = {each for job in found for each in touched(job)} or ({start} if kind == "dataset" else set())
    nodes = {_id("job", each): _node("JOB", catalog.jobs[each]) for each in found}
    nodes |= {_id("dataset", each): _node("DATASET", catalog.datasets[each]) for each in datasets}
    for name in sorted(found):
        own = _id("job", name)
        edges = [(_id("dataset", each), own) for each in catalog.jobs[name]["inputs"]]
        for origin, destination in edges + [(own, _id("dataset", d)) for d in catalog.jobs[name]["outputs"]]:
            edge = {"origin": origin, "destination": destination}
            nodes[origin]["outEdges"].append(edge)
            nodes[destination]["inEdges"].append(edge)
    return [{"id": id} | nodes[id] for id in sorted(nodes)]


def column_lineage(catalog: Catalog, node_id: str, depth: int, downstream: bool) -> list[Json]:
    into, out_of = defaultdict(list), defaultdict(list)
    for dataset, columns in catalog.inputs.items():
        for column, inputs in columns.items():
            for source in inputs:
                into[Field(dataset, column)].append(edge := (source, Field(dataset, column)))
                if downstream:
                    out_of[source].append(edge)
    starts = _fields(catalog, node_id, {*into, *(source for edges in into.values() for source, _ in edges)})
    # Marquez begins only from a column's inputs, and so finds nothing downstream of a source's column.
    first = [edge for field in starts for edge in into[field] or out_of[field]]
    edges = sorted(_within(first, depth - 1, lambda edge: into[edge[0]] + out_of[edge[1]]))

    def id_of(field: Field) -> str:
        return f"{_id('datasetField', field.dataset)}:{catalog.spelled(field)}"

    fields = {field for edge in edges for field in edge}
    types = {f: type for name in {f.dataset for f in fields} for f, type in catalog.fields(name).items()}
    nodes = {
        each: _node(
            "DATASET_FIELD", _about(catalog, each) | {"fieldType": types.get(each), "inputFields": []}
        )
        for each in fields
    }
    for source, target in edges:
        role = catalog.inputs[target.dataset][target.column][source]
        nodes[target]["data"]["inputFields"].append(_about(catalog, source, role))
        # Here, unlike in `lineage`, Marquez makes a node the origin of its own inEdges.
        nodes[target]["inEdges"].append({"origin": id_of(target), "destination": id_of(source)})
        nodes[source]["outEdges"].append({"origin": id_of(source), "destination": id_of(target)})
    return [{"id": id_of(each)} | nodes[each] for each in sorted(nodes, key=id_of)]


def with_column_lineage(catalog: Catalog, dataset: Name) -> Json:
    columns = [
        {
            "name": catalog.spelled(Field(dataset, column)),
            "inputFields": [_about(catalog, source, role) for source, role in sorted(inputs.items())],
            "transformationDescription": None,
            "transformationType": None,
        }
        for column, inputs in sorted(catalog.inputs.get(dataset, {}).items())
    ]
    return catalog.datasets[dataset] | {"columnLineage": columns or None}


def _within(first: Iterable[T], steps: int, beside: Callable[[T], Iterable[T]]) -> set[T]:
    found = level = set(first)
    while level and (steps := steps - 1) >= 0:
        level = {other for each in level for other in beside(each)} - found
        found = found | level
    return found


def _id(kind: str, name: Name) -> str:
    return f"{kind}:{name.namespace}:{name.name}"


def _find(catalog: Catalog, node_id: str) -> tuple[str, Name]:
    """Namespaces and names hold colons, so each is tried as the one between them."""
    kind, _, rest = node_id.partition(":")
    for namespace, own in _splits(rest):
        name = Name(namespace, own)
        if kind == "job" and name in catalog.jobs:
            return kind, name
        if kind == "dataset" and (name := catalog.symlinks.get(name, name)) in catalog.datasets:
            return kind, name
    raise _missing(node_id)


def _fields(catalog: Catalog, node_id: str, linked: set[Field]) -> list[Field]:
    kind, _, rest = node_id.partition(":")
    if kind != "datasetField":
        kind, name = _find(catalog, node_id)
        datasets = catalog.jobs[name]["outputs"] if kind == "job" else [name]
        return [each for each in linked if each.dataset in datasets]
    for namespace, tail in _splits(rest):
        for own, column in _splits(tail):
            name = Name(namespace, own)
            field = Field(catalog.symlinks.get(name, name), column.lower())
            if field in linked or field in catalog.fields(field.dataset):
                return [field]
    raise _missing(node_id)


def _splits(text: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ":"]


def _missing(node_id: str) -> NotFound:
    return NotFound(f"Node '{node_id}' not found." + (" Versions are not kept." if "#" in node_id else ""))


def _node(type: str, data: Json) -> Json:
    return {"type": type, "data": data, "inEdges": [], "outEdges": []}


def _about(catalog: Catalog, field: Field, role: Role | None = None) -> Json:
    return {
        "namespace": field.dataset.namespace,
        "dataset": field.dataset.name,
        "datasetVersion": None,
        "field": catalog.spelled(field),
        "transformationDescription": None if role == Role.UNKNOWN else role,
        "transformationType": "IDENTITY" if role in (Role.COPIED, Role.RENAMED) else None,
    }
