"""A run that could not be read is tried again, and reported until then."""

import json
from datetime import timedelta

import pytest

from graph.models import Load
from ingest.openlineage import folding, inbox, unread_runs
from ingest.parsing.cached import CachedEngine
from lineage_web.operations.metrics import Metrics
from tests.ingest.openlineage.emitting import dataset, run, send
from tests.ingest.parsing.test_interrupted_analysis import Dying
from tests.stored import InlineRunner, edges, ingest

pytestmark = pytest.mark.django_db

SQL = {"sql": {"query": "insert into s.clean (id) select id from s.raw"}}
EVENTS = run("clean", "2024-03-21", [dataset("s.raw")], [dataset("s.clean")], of_job=SQL)


def send_to(runner):
    return ingest({"events.jsonl": "\n".join(map(json.dumps, EVENTS))}, source="", runner=runner)


def last_failure():
    return next(each for each in Metrics().collect() if "unread_run" in each.name).samples[0].value


@pytest.mark.parametrize("calls_before", [0, 1])
def test_sql_that_met_dead_workers_is_traced_by_the_next_fold(calls_before):
    send_to(Dying(calls_before))
    assert (edges(), Load.objects.count(), inbox.has_work()) == ({"s.raw.* -> s.clean.*"}, 1, True)
    folding.fold(CachedEngine(InlineRunner()))
    assert (edges(), Load.objects.count(), inbox.has_work()) == ({"s.raw.id -> s.clean.id"}, 1, False)


@pytest.mark.parametrize("calls_before", [0, 1])
def test_sql_that_never_gets_through_is_not_tried_for_ever(monkeypatch, calls_before):
    monkeypatch.setattr(unread_runs, "RETRY_AFTER", (timedelta(),) * 3)
    send_to(Dying(calls_before))
    for _ in range(3):
        folding.fold(CachedEngine(Dying()))
    assert not inbox.has_work()
    assert (send(EVENTS).problems, edges()) == ([], {"s.raw.id -> s.clean.id"})


@pytest.mark.parametrize("step", ["scripts_of", "lineage_of"])
def test_a_fault_is_reported_until_the_run_is_read(monkeypatch, step):
    with monkeypatch.context() as patch:
        patch.setattr(folding, step, lambda *arguments: [][0])
        [problem] = send(EVENTS).problems
    assert "of clean could not be read (IndexError)" in problem.message
    assert problem.message in ingest({"a.sql": "create table a (id int)"}).notes[-1]
    assert last_failure() > 0
    summary = send(EVENTS)
    assert (summary.problems, summary.loads, unread_runs.notes(), last_failure()) == ([], 1, [], 0)
