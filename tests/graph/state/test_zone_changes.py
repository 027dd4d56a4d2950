"""A stored day stays that day when WALKBACK_TIME_ZONE changes."""

import json
from importlib import import_module
from itertools import pairwise

import pytest
from django.db.migrations.loader import MigrationLoader

from graph import models
from graph.incidents import queries
from graph.models.incidents import Failure, Incident
from graph.models.runs import Run
from graph.questions.gate import gate
from graph.questions.runs import runs
from graph.questions.walk import walk
from ingest.models.queries import Query
from tests.graph.incidents.conftest import clock
from tests.graph.incidents.state import check, detect
from tests.ingest.openlineage import emitting
from tests.stored import csv, days, ingest

__all__ = ["clock"]

DAY = "2024-03-21"
AROUND = ("2024-03-20", DAY, "2024-03-22")
# The clocks changed on 10 March in Los Angeles.
ZONES = ["UTC", "America/Los_Angeles", "Pacific/Auckland", "Asia/Kolkata"]
STORES = {"namespace": "postgres://warehouse.example:5432", "name": "dwh.refunded"}
FILES = {
    "checks.csv": csv(
        "dataset,check,status,period,checked_at",
        [
            *(
                ("dim_stores", "unique", "fail" if str(day) == DAY else "pass", day, "")
                for day in days("2024-03-22")
            ),
            ("stg_orders", "not_null", "pass", DAY, "2024-03-22T06:00"),
            ("stg_orders", "positive", "pass", DAY, "2024-03-22T06:00Z"),
            *(("app.orders", "arrived", "pass", f"{DAY}T{hour:02}", "") for hour in range(24)),
            *(("app.refunds", "arrived", "pass", f"2024-03-10T{hour:02}Z", "") for hour in range(24)),
        ],
    ),
    "loads.csv": csv(
        "dataset,period,loaded_at,status",
        [
            *(("stg_orders", day, f"{day}T23:00", "") for day in days("2024-03-22")),
            ("app.stores", DAY, "", "failed"),
        ],
    ),
    "soda.json": json.dumps(
        {
            "definitionName": "shop",
            "scanStartTimestamp": "2024-03-22T02:00:00+00:00",
            "scanEndTimestamp": "2024-03-22T02:00:00+00:00",
            "checks": [{"name": "row_count > 0", "table": "fct_orders", "outcome": "pass"}],
        }
    ),
    "events.jsonl": "\n".join(map(json.dumps, emitting.run("refund", DAY, outputs=[STORES], hour=2))),
    "queries.csv": "query_text,start_time\nselect net from dwh.fct_orders,2024-03-21 23:30:00\n",
}


def answers():
    found = {"stored": [model.objects.count() for model in (models.Check, models.Load, Run)]}
    for day in ("2024-03-10", *AROUND):
        found[day] = [
            sorted((each.node, each.why) for each in gate("dwh.fct_orders", day).holds),
            {
                hop.node: [
                    hop.state.summary,
                    *(each.period for each in (*hop.state.checks, *hop.state.loads)),
                ]
                for hop in walk("Net revenue", day).hops
                if not hop.node.startswith("app.")
            },
        ]
    found["latest day"] = walk("Net revenue").period.label
    found["runs"] = [[each.period for each in runs("refund", day).runs] for day in ("2024-03-20", DAY)]
    found["days of use"] = list(Query.objects.values_list("days", flat=True))
    return found


def as_the_release_stored_it():
    for model in (models.Check, models.Load):
        model.objects.update(zone="", marks=None, naive_period=False, naive_time=False)
    models.Load.objects.update(timed=True)
    Run.objects.update(zone="")
    then = MigrationLoader(None).project_state(("graph", "0011_zones_of_stored_periods")).apps
    import_module("graph.migrations.0011_zones_of_stored_periods").record_zones(then, None)


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize(("before", "after"), list(pairwise([*ZONES, "UTC"])))
def test_days_stay_and_files_sent_again_add_nothing(shop, settings, client, before, after, migrated):
    settings.WALKBACK_LOGIN_REQUIRED = False
    settings.TIME_ZONE = before
    assert ingest(FILES, "state").problems == []
    expected = answers()
    failing = [{node for node, why in expected[day][0] if "failed" in why} for day in AROUND]
    assert failing == [set(), {"app.stores", "dwh.dim_stores"}, set()]

    settings.TIME_ZONE = after
    if migrated:
        as_the_release_stored_it()
    assert answers() == expected
    ingest(FILES, "state")
    assert answers() == expected
    listed = client.get("/api/checks", {"period": DAY, "check": "unique"}).json()["results"]
    assert [(each["status"], each["period_start"][:16]) for each in listed] == [("fail", f"{DAY}T00:00")]
    hours = client.get("/api/checks", {"period": DAY, "dataset": "app.orders"}).json()
    assert hours["count"] == 24


@pytest.mark.parametrize("zone", ZONES[1:])
def test_an_incident_keeps_its_day_and_recovers(shop, settings, clock, zone):
    check("dim_stores")
    assert detect() == ["dwh.dim_stores"]
    incident = Incident.objects.get()
    reading_before = queries.detail(incident.id)

    settings.TIME_ZONE = zone
    clock("2024-03-22T09:00")
    check("dim_stores")
    assert (detect(), Failure.objects.count()) == (["dwh.dim_stores"], 1)
    assert queries.detail(incident.id).failures == reading_before.failures
    assert [
        len(queries.briefing("Net revenue", "", period=day).incidents) for day in ("2024-03-20", DAY)
    ] == [0, 1]
    check("dim_stores", failing=(), count=1)
    assert detect() == []


def test_a_later_result_wins_across_the_change(shop, settings):
    header = "dataset,check,status,period,checked_at\n"
    ingest({"checks.csv": f"{header}dim_stores,unique,pass,{DAY},2024-03-22T06:00\n"})
    settings.TIME_ZONE = "Asia/Tokyo"
    ingest({"checks.csv": f"{header}dim_stores,unique,fail,{DAY},2024-03-22T07:00\n"})
    assert not gate("dwh.fct_orders", DAY).open


def test_migrating_leaves_stretches_that_are_not_days_where_they_were(shop, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    nominal = {"nominalStartTime": "2024-03-18T00:00:00Z", "nominalEndTime": "2024-03-19T00:00:00Z"}
    emitting.send(emitting.run("refund", DAY, outputs=[STORES], nominalTime=nominal))
    rows = [("stg_orders", "unique", "pass", period) for period in (DAY, f"{DAY}T06..2024-03-22T05")]
    ingest({"checks.csv": csv("dataset,check,status,period", rows)})

    def periods():
        return [
            (each.period_start, each.period_end)
            for model in (models.Check, models.Load)
            for each in model.objects.order_by("id")
        ]

    expected = periods()
    as_the_release_stored_it()
    assert periods() == expected
