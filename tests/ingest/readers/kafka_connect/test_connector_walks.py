import json

import pytest

from graph.impact.blast_radius import impact
from graph.models import Check
from graph.questions.walk import walk
from tests.stored import ingest

pytestmark = pytest.mark.django_db

SOURCE = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.dbname": "app",
    "topic.prefix": "prod",
    "table.include.list": "public.orders,public.refunds",
    "column.exclude.list": "public.orders.card",
    "transforms": "flat,name",
    "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
    "transforms.name.type": "org.apache.kafka.connect.transforms.ReplaceField$Value",
    "transforms.name.renames": "cents:amount",
}
SINK = {
    "connector.class": "com.wepay.kafka.connect.bigquery.BigQuerySinkConnector",
    "topics.regex": "prod.*",
    "project": "dw",
    "defaultDataset": "raw",
    "sanitizeTopics": "true",
}
PROJECT = {
    "cdc.json": json.dumps(SOURCE),
    "to-bq.json": json.dumps(SINK),
    "app.sql": "create table public.orders (cents int, card text); create table public.refunds (cents int);",
    "marts.sql": "create table marts.sales as select sum(amount) as total from raw.prod_public_orders",
}


def status(state):
    reply = {
        "name": "cdc",
        "connector": {"state": "RUNNING", "worker_id": "w"},
        "tasks": [{"id": 0, "state": state}],
    }
    return {"status.json": json.dumps(reply)}


def test_a_column_walks_back_to_production_and_to_no_other_table():
    ingest(PROJECT)
    assert [(hop.node, hop.columns) for hop in walk("marts.sales.total").hops] == [
        ("marts.sales", ["total"]),
        ("dw.raw.prod_public_orders", ["amount"]),
        ("connector:to-bq (prod.public.orders)", ["amount"]),
        ("topic:prod.public.orders", ["amount"]),
        ("connector:cdc (app.public.orders)", ["cents"]),
        ("app.public.orders", ["cents"]),
    ]
    assert walk("marts.sales.total").hops[-1].ending == "production"


def test_an_excluded_column_goes_no_further_than_the_connector():
    ingest(PROJECT)
    reached = [each.node for each in impact("public.orders.card", change="drop").affected]
    assert reached == ["connector:cdc (app.public.orders)"]


@pytest.mark.parametrize("period", ["2024-03-20", "2024-03-21"])
def test_a_failed_task_makes_its_connector_the_first_suspect(period):
    ingest(PROJECT, at="2024-03-01")
    ingest(status("RUNNING"), at="2024-03-19T09:00")
    for _ in range(2):
        summary = ingest(status("FAILED"), at="2024-03-21T09:00")
    assert (summary.notes, Check.objects.count()) == ([], 2)
    first = walk("marts.sales.total", period=period, symptom="too-low").suspects[0]
    assert first.node == "connector:cdc (app.public.orders)"
    assert walk("marts.sales.total", period="2024-03-19", symptom="too-low").suspects == []


def test_a_dbt_loader_is_a_hop_that_answers_for_stale_data():
    freshness = {
        "metadata": {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/sources/v3.json",
            "generated_at": "2024-03-22T06:00:00Z",
        },
        "results": [{"unique_id": "source.shop.app.orders", "status": "error"}],
    }
    project = {
        "dbt_project.yml": "name: shop\n",
        "models/sales.sql": "select amount from {{ source('app', 'orders') }}",
        "models/sources.yml": "sources:\n- name: app\n  loader: Fivetran\n"
        "  freshness: {warn_after: {count: 6, period: hour}}\n  tables: [{name: orders}]\n",
        "sources.json": json.dumps(freshness),
    }
    ingest(project)
    found = walk("sales.amount", period="2024-03-21", symptom="stale")
    *_, table, loader = found.hops
    assert (loader.node, loader.columns) == ("connector:Fivetran (app.orders)", ["amount"])
    assert table.state.checks[0].status == loader.state.checks[0].status == "fail"
    assert found.suspects[0].node == loader.node


@pytest.mark.parametrize("patterned", ["source", "sink"])
def test_a_pattern_is_settled_by_topics_that_an_earlier_ingest_named(patterned):
    if patterned == "source":
        earlier = {**SINK, "topics.regex": "", "topics": "prod.public.Orders"}
        later = {**SOURCE, "table.include.list": "public.ord.*"}
    else:
        earlier, later = {**SOURCE, "table.include.list": "public.Orders"}, SINK
    ingest({"earlier.json": json.dumps(earlier)}, source="one")
    ingest({"later.json": json.dumps(later)}, source="other")
    assert walk("dw.raw.prod_public_orders").hops[-1].node == "app.public.orders"
