from datetime import timedelta

import pytest
from django.utils import timezone

from lineage_web.incidents import apply_rule
from lineage_web.jobs.schedule import SCHEDULED_TASKS, run_scheduled_task
from tests.stored import csv, ingest

pytestmark = pytest.mark.django_db

PROJECT = {
    "stores.sql": "create table shop.stores (store_id int, name text)",
    "dim_stores.sql": "create table dim_stores as select store_id, name from shop.stores",
    "tiles.csv": "dashboard,tile,sql\nSales,Stores,select count(store_id) from dim_stores\n",
    "lineage.yaml": "nodes:\n  dim_stores:\n    owner: finance\n",
}


def load_checks(statuses):
    """By days ago."""
    today = timezone.now().date()
    rows = [
        ("dim_stores", "unique", status, today - timedelta(ago), "store_id")
        for ago, status in statuses.items()
    ]
    assert ingest({"checks.csv": csv("dataset,check,status,period,column", rows)}, source="checks").checks
    apply_rule()
    run_scheduled_task("alerts")


def test_old_history_alerts_nobody_and_a_new_failure_alerts_its_owner_once(operator, server):
    assert SCHEDULED_TASKS["alerts"].seconds <= 10
    operator.add("finance", owners="finance")
    operator.add("rest")
    assert not ingest(PROJECT, at="2020-01-01").problems
    load_checks({ago: "fail" if ago in (30, 31, 60) else "pass" for ago in range(30, 90)})
    load_checks(dict.fromkeys(range(2, 30), "pass"))
    assert not server.calls

    load_checks({1: "fail"})
    load_checks({1: "fail"})
    load_checks({100: "fail", 101: "pass"})
    assert server.events("finance") == ["opened"]
    data = server.calls[0].json["data"]
    assert "dim_stores" in data["headline"] and "Affects: Stores (Sales)" in data["lines"]
    assert data["link"].startswith("https://walkback.example/n/")
    assert data["link"].endswith(f"?period={timezone.now().date() - timedelta(1)}")

    load_checks({0: "pass"})
    assert server.events("finance") == ["opened", "recovered"] and not server.at("rest")
