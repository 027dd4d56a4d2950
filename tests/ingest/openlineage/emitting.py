"""Small events, and the whole of what they leave in the database."""

import json
from datetime import timedelta

from graph import models
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.models.runs import Run, RunDataset
from tests.stored import ingest, moment, nodes

WAREHOUSE = "postgres://dwh:5432"


def dataset(name, namespace=WAREHOUSE, **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def schema(*columns):
    return {"fields": [{"name": name, "type": "int"} for name in columns]}


def field(source, column, *subtypes):
    kinds = [
        {
            "type": "DIRECT" if each in ("IDENTITY", "TRANSFORMATION", "AGGREGATION") else "INDIRECT",
            "subtype": each,
        }
        for each in subtypes
    ]
    return {
        "namespace": source["namespace"],
        "name": source["name"],
        "field": column,
        "transformations": kinds,
    }


def column_lineage(**columns):
    return {"fields": {name: {"inputFields": inputs} for name, inputs in columns.items()}}


def event(job, at, kind="COMPLETE", inputs=(), outputs=(), run_id=None, of_job=None, **of_run):
    return {
        "eventTime": f"{at}Z",
        "eventType": kind,
        "run": {"runId": run_id or f"{job}-{at[:10]}", "facets": of_run},
        "job": {"namespace": "etl", "name": job, "facets": of_job or {}},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def run(job, day, inputs=(), outputs=(), end="COMPLETE", minutes=5, hour=6, of_job=None, **of_run):
    """The run on the morning after `day`."""
    start = moment(f"{day}T{hour:02}:00") + timedelta(days=1)
    opened, closed = (f"{each:%Y-%m-%dT%H:%M:%S}" for each in (start, start + timedelta(minutes=minutes)))
    return [
        event(job, opened, "START", of_job=of_job),
        event(job, closed, end, inputs, outputs, of_job=of_job, **of_run),
    ]


def send(events):
    return ingest({"events.jsonl": "\n".join(map(json.dumps, events))}, source="")


def edges_into(key, at=None):
    """As 'source.column -> column', with role and origins."""
    found = {}
    for edge in StoredGraph(moment(at) if at else None).edges_into([key])[key]:
        roles = found.setdefault(f"{edge.source}.{edge.source_column} -> {edge.target_column}", [])
        roles.append(f"{edge.role} {edge.origin}")
    return {name: sorted(roles) for name, roles in found.items()}


def everything():
    def rows(model, *fields):
        return sorted(map(repr, model.objects.values_list(*fields)))

    spans = models.Span.objects.filter(removed_in=models.NEVER)
    history = [
        (*row[:2], decode_spec(row[2]))
        for row in spans.values_list("valid_from", "valid_to", "version__spec")
    ]
    return {
        "history": sorted(map(repr, history)),
        "edges": {key: edges_into(key) for key in nodes()},
        "snapshots": rows(models.Snapshot, "source__key", "effective_at", "contents_id", "commit"),
        "runs": rows(Run),
        "touched": rows(RunDataset, "run_id", "dataset__name", "writes", "rows"),
        "loads": rows(models.Load, "digest"),
        "checks": rows(models.Check, "digest"),
        "confirmed": rows(models.Confirmation, "source__name", "target__name", "by", "last_at"),
    }
