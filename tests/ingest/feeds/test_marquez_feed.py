# ruff: noqa: F811
import random
from datetime import datetime

import pytest

from graph.models.runs import Run
from ingest.feeds import marquez
from tests.ingest.feeds.stand_ins import KEPT, SECRET, StandIn, serve  # noqa: F401
from tests.ingest.feeds.support import everything_stored
from tests.ingest.openlineage.emitting import dataset, event
from tests.stored import edges


class Marquez(StandIn):
    """As its OpenLineageDao: equal times come in any order, and job events are counted but never listed."""

    def __init__(self):
        super().__init__()
        self.events, self.served, self.random = [], [], random.Random(1)

    def add(self, *times):
        for at in times:
            id = f"run-{len(self.events)}"
            self.events.append(event("load", at, inputs=[dataset("a")], outputs=[dataset("b")], run_id=id))

    def answer(self, call):
        if call.headers.get("Authorization") != f"Bearer {SECRET}" or call.path != "/api/v1/events/lineage":
            return 401
        after, before = (datetime.fromisoformat(call.one(name)) for name in ("after", "before"))
        found = [each for each in self.events if after <= datetime.fromisoformat(each["eventTime"]) < before]
        listed = sorted(
            (e for e in found if "run" in e), key=lambda e: (e["eventTime"], self.random.random())
        )
        page = listed[int(call.one("offset")) :][: int(call.one("limit"))]
        if (before - after).days < 200 * 365 or call.one("limit") != "1":  # Not a look at the oldest.
            self.served += [each["run"]["runId"] for each in page]
        return {"events": page, "totalCount": len(found)}


@pytest.fixture
def store(site, serve, monkeypatch):
    monkeypatch.setattr(marquez, "PAGE", 3)
    made = serve(Marquez())
    made.add(*(f"2024-03-{day:02}T06:00:00" for day in range(1, 9)))
    site.configure(old={"kind": "marquez", "url": made.url, "token": KEPT})
    return made


def test_each_event_is_fetched_once_though_many_share_a_time(site, store):
    store.add(*["2024-03-10T06:00:00.000123"] * 7)
    store.events.append({"eventTime": "2024-03-02T00:00:00Z", "job": {"namespace": "etl", "name": "x"}})
    assert site.sync().status == "ok"
    assert (Run.objects.count(), len(store.served), edges()) == (15, 15, {"a.* -> b.*"})
    store.calls.clear()
    site.sync()
    assert len(store.calls) == 1
    store.add("2024-03-20T12:30:00")
    site.wait(hours=2)
    assert (Run.objects.count(), len(store.served)) == (16, 16)
    assert SECRET not in everything_stored()


def test_an_event_years_late_or_early_costs_only_its_window(site, store):
    site.sync()
    store.served.clear()
    store.add("2019-01-01T00:00:00", "2031-01-01T00:00:00")
    site.sync()
    assert Run.objects.count() == 10
    assert len(store.served) <= 2 + marquez.PAGE


def test_an_event_that_arrives_while_its_window_is_read_is_not_lost(site, store):
    def arrive(call):
        if store.served and len(store.events) == 8:
            store.add("2024-03-01T05:00:00")

    store.fault = arrive
    site.sync()
    site.sync()
    assert Run.objects.count() == 9


@pytest.mark.parametrize("day", ["01", "05", "20"])
def test_retention_hides_no_event_that_arrives_as_another_goes(site, store, day):
    site.sync()
    del store.events[0]
    store.events.append(event("load", f"2024-03-{day}T09:00:00", outputs=[dataset("b")], run_id="new"))
    site.sync()
    assert Run.objects.count() == 9


def test_a_failed_pull_goes_on_where_it_stopped_and_tells_of_bad_events(site, store):
    store.events[0]["job"] = {}
    store.fault = lambda call: 500 if len(store.served) > 3 else None
    assert site.sync().error
    assert 0 < Run.objects.count() < 7
    store.fault = lambda call: None
    [note] = site.sync().notes
    assert "1 event" in note
    assert "the job has no name" in note
    assert (Run.objects.count(), len(store.served)) == (7, 8)


@pytest.mark.parametrize("reply", [{"events": []}, {"totalCount": 3}, {"events": [{}], "totalCount": 900}])
def test_a_listing_of_another_shape_is_no_success(site, store, reply):
    store.fault = lambda call: reply
    assert site.sync().error.startswith("Marquez sent")
