"""Three quiet weeks up to 21 March, on which a test plants what it needs."""

from datetime import timedelta

from graph.incidents import rule
from graph.incidents.failures import Rule
from graph.models.incidents import Incident, Notice
from tests.stored import csv, days, ingest

DAY = "2024-03-21"
HOURS = {"app.orders": 1, "app.refunds": 1, "stg_orders": 2, "refunded": 2, "dim_stores": 2, "fct_orders": 4}


def check(table, name="unique", column="id", failing=(DAY,), last=DAY, count=21, status="fail"):
    rows = [
        (table, name, column, status if failing == "always" or str(day) in failing else "pass", day)
        for day in days(last, count)
    ]
    ingest({"checks.csv": csv("dataset,check,column,status,period", rows)})


def loads(last=DAY, count=21, hours=HOURS, on=range(7), status="success"):
    rows = [
        (table, day, f"{day + timedelta(days=1)} {hour:02}:00", status)
        for day in days(last, count)
        for table, hour in hours.items()
        if day.weekday() in on
    ]
    ingest({"loads.csv": csv("dataset,period,loaded_at,status", rows)})


def detect(**settings):
    """The origins of the incidents that are then unresolved."""
    rule.apply(Rule(**settings))
    return sorted(Incident.objects.filter(resolved_at=None).values_list("origin", flat=True))


def notices():
    return list(Notice.objects.order_by("id").values_list("kind", flat=True))


def declare(nodes):
    ingest({"lineage.yaml": f"nodes:\n  {nodes}\n"}, source="declared", at="2024-01-01")
