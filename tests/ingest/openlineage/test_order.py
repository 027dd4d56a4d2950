"""Duplicates, and any order of arrival in any batches, leave the same graph, history and state."""

import random

import pytest
from django.db import transaction

from tests.ingest.openlineage.emitting import column_lineage, dataset, event, everything, field, schema, send

pytestmark = pytest.mark.django_db


def random_events(draw):
    def table():
        facets = {}
        name = f"s.t{draw.randrange(5)}"
        if draw.random() < 0.4:
            facets["schema"] = schema(*draw.sample("abc", 2))
        if draw.random() < 0.2:
            facets["dataQualityAssertions"] = {
                "assertions": [{"assertion": "x", "success": draw.random() < 0.5}]
            }
        if draw.random() < 0.2:
            facets["symlinks"] = {"identifiers": [{"namespace": "hive://h", "name": name, "type": "TABLE"}]}
        return dataset(f"/{name}", "s3://lake", **facets) if draw.random() < 0.3 else dataset(name, **facets)

    events = []
    for number in range(9):
        job, day = f"job{draw.randrange(3)}", draw.randrange(10, 14)
        for kind in draw.sample(["START", "RUNNING", "OTHER", "COMPLETE", "COMPLETE", "FAIL"], 3):
            inputs, outputs = ([table() for _ in range(draw.randrange(3))] for _ in range(2))
            of_job, of_run = {}, {}
            if inputs and outputs and draw.random() < 0.4:
                outputs[0]["facets"]["columnLineage"] = column_lineage(
                    a=[field(inputs[0], draw.choice("ab"))]
                )
                outputs[0]["outputFacets"] = {"outputStatistics": {"rowCount": draw.randrange(99)}}
            if draw.random() < 0.3:
                of_job["sourceCodeLocation"] = {"version": draw.choice("uv")}
            if draw.random() < 0.15:
                of_job["sql"] = {"query": f"insert into s.t{draw.randrange(5)} select a from s.t0"}
            if draw.random() < 0.2:
                of_run["nominalTime"] = {"nominalStartTime": f"2024-03-0{draw.randrange(1, 9)}T00:00:00Z"}
            if draw.random() < 0.3:
                of_run["parent"] = {"run": {"runId": f"r{draw.randrange(9)}"}, "job": {"name": "above"}}
            at = f"2024-03-{day}T06:0{draw.randrange(3)}:00"
            events.append(event(job, at, kind, inputs, outputs, f"r{number}", of_job, **of_run))
    return events


def outcome(batches):
    with transaction.atomic():
        for batch in batches:
            send(batch)
        found = everything()
        transaction.set_rollback(True)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_order_and_duplicates_make_no_difference(seed):
    draw = random.Random(seed)
    events = random_events(draw)
    expected = outcome([events])
    assert expected["loads"] and expected["history"]
    shuffled = events + draw.choices(events, k=8)
    draw.shuffle(shuffled)
    size = draw.choice([2, 3, 7])
    assert outcome([shuffled[at : at + size] for at in range(0, len(shuffled), size)]) == expected
