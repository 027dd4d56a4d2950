"""An upgrade derives history again beside other writers, each on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from graph import models
from graph.questions.walk import walk
from ingest.common.lock import Busy, writer_lock
from ingest.page_edits import tags
from ingest.parsing import cached, pool
from ingest.parsing.cached import CachedEngine
from ingest.store import rederiving, versions
from ingest.store.builds import is_outdated
from ingest.store.upgrading import derive_if_outdated
from lineage_web.jobs.schedule import run_scheduled_task
from lineage_web.operations.retention import prune
from tests.ingest.openlineage.emitting import dataset, run, send
from tests.ingest.store.test_incremental import assert_every_epoch_is_as_if_derived_whole
from tests.stored import InlineRunner, edges, ingest, nodes

pytestmark = pytest.mark.django_db(transaction=True)

TILES = {"tiles.csv": "dashboard,tile,sql\nSales,Total,select sum(total) as t from mart.totals\n"}
DAYS = {f"2024-01-0{day}": f"c{day}" for day in range(1, 6)}


def models_reading(column):
    return {"totals.sql": f"create table mart.totals as select {column} as total from raw.orders"}


def column_read(day=None):
    (found,) = (each for each in edges(day and f"{day}T12:00") if each.endswith("-> mart.totals.total"))
    return found.split()[0].removeprefix("raw.orders.")


@pytest.fixture(autouse=True)
def stored_by_an_older_version(monkeypatch):
    monkeypatch.setattr(InlineRunner, "close", lambda self: None, raising=False)
    for module in (pool, tags):
        monkeypatch.setattr(module, "LocalPool", InlineRunner)
    with monkeypatch.context() as older:
        for module in (cached, versions):
            older.setattr(module, "engine_version", lambda: "older")
        for day, column in DAYS.items():
            ingest(models_reading(column), at=day)
    models.Build.objects.update(engine="older")


def at_each_epoch(monkeypatch, *steps):
    """Runs the next step whenever the upgrade comes to an epoch, and waits for it as no real one would."""
    waiting, project = list(steps), rederiving.Project

    def elsewhere(step):
        with closing(connection):
            step()

    def pausing(*given):
        if waiting:
            ThreadPoolExecutor(1).submit(elsewhere, waiting.pop(0)).result(timeout=60)
        return project(*given)

    monkeypatch.setattr(rederiving, "Project", pausing)
    return waiting


def test_others_write_and_ask_meanwhile_and_nothing_of_theirs_is_lost(monkeypatch):
    def ask():
        derive_if_outdated()
        assert is_outdated()
        assert [hop.node for hop in walk("tile:Sales/Total", "2024-01-02").hops][-1] == "raw.orders"
        assert (column_read("2024-01-01"), column_read("2024-01-03"), column_read()) == (
            "late",
            "c3",
            "today",
        )

    def edit_the_page():
        tags.put_on("mart.totals", "total", "pii", "on-call")
        prune()

    left = at_each_epoch(
        monkeypatch,
        lambda: ingest(models_reading("today")),
        lambda: ingest(TILES, source="bi"),
        lambda: ingest(models_reading("late"), at="2024-01-01T06:00"),
        edit_the_page,
        ask,
    )
    derive_if_outdated()
    assert not left and not is_outdated()
    assert [column_read(day) for day in (*DAYS, None)] == ["late", "c2", "c3", "c4", "c5", "today"]
    assert nodes("2024-01-02")["mart.totals"].column("total").tags == ("pii",)
    assert_every_epoch_is_as_if_derived_whole(CachedEngine(InlineRunner()))


def test_events_that_arrive_meanwhile_and_out_of_order_are_kept(monkeypatch):
    def report(day, source):
        return lambda: send(run("copy", day, [dataset(source)], [dataset("mart.copy")]))

    days = {"2024-01-04": "raw.new", "2024-01-01": "raw.old", "2024-01-02": "raw.between"}
    left = at_each_epoch(monkeypatch, *[lambda: None] * 3, *(report(*each) for each in days.items()))
    derive_if_outdated()
    assert not left and not is_outdated()
    assert models.Load.objects.count() == 3
    assert "raw.old.* -> mart.copy.*" in edges("2024-01-02T12:00")
    assert "raw.new.* -> mart.copy.*" in edges()
    assert_every_epoch_is_as_if_derived_whole(CachedEngine(InlineRunner()))


def test_the_writers_lock_is_free_while_any_epoch_is_derived(monkeypatch):
    held = []

    def look():
        try:
            with writer_lock(wait=False):
                held.append(False)
        except Busy:
            held.append(True)

    at_each_epoch(monkeypatch, *[look] * 9)
    derive_if_outdated()
    assert held == [False] * len(DAYS)


def test_after_a_crash_the_old_graph_stands_and_the_scheduler_finishes(monkeypatch):
    def crash():
        raise MemoryError

    spans = list(models.Span.objects.order_by("id").values_list())
    at_each_epoch(monkeypatch, *[lambda: None] * 3, crash)
    derive_if_outdated()
    assert is_outdated()
    assert list(models.Span.objects.order_by("id").values_list()) == spans
    kept = set(models.NodeVersion.objects.filter(spans=None).values_list("id", flat=True))

    run_scheduled_task("upgrade")
    assert not is_outdated()
    assert kept and not models.NodeVersion.objects.filter(id__in=kept, spans=None).exists()
    assert_every_epoch_is_as_if_derived_whole(CachedEngine(InlineRunner()))
