import random

import pytest
from marquez_client import MarquezClient, errors
from marquez_client import client as marquez_module

from ingest.models.events import SentName
from ingest.openlineage.background import catch_up
from ingest.openlineage.retiring import histories_named, retire_histories
from ingest.parsing.cached import CachedEngine
from lineage_web.access.accounts import issue_token
from tests.ingest.openlineage.emitting import WAREHOUSE, column_lineage, dataset, field, run, schema, send
from tests.ingest.readers import test_atlas as atlas
from tests.stored import InlineRunner, ingest

pytestmark = pytest.mark.django_db

LAKE = "s3://lake/datasets/eu"
FILE = dataset("jobs/día 1/dt=2024-03-20", LAKE)
ORDERS = dataset(
    "Shop.Orders",
    schema=schema("ID", "Amount"),
    columnLineage=column_lineage(Amount=[field(FILE, "a:Cents")]),
)
SALES = dataset(
    "mart.sales",
    schema=schema("total"),
    columnLineage=column_lineage(total=[field(ORDERS, "Amount", "AGGREGATION")]),
)
EVENTS = [
    *run("copy:eu", "2024-03-19", [dataset("jobs/día 1/dt=2024-03-19", LAKE)], [ORDERS]),
    *run("copy:eu", "2024-03-20", [FILE], [ORDERS]),
    *run("sum", "2024-03-20", [dataset("Shop.Orders")], [SALES], hour=7),
    *run("sum", "2024-03-21", end="FAIL"),
]
CENTS = f"datasetField:{LAKE}:{FILE['name']}:a:Cents"
AMOUNT, TOTAL = (f"datasetField:{WAREHOUSE}:{name}" for name in ("Shop.Orders:Amount", "mart.sales:total"))


@pytest.fixture
def local(settings, client):
    settings.WALKBACK_LOGIN_REQUIRED = False
    return client


def graph(client, route, node, **query):
    answer = client.get(f"/api/v1/{route}", {"nodeId": node, **query})
    return {each["id"]: each for each in answer.json()["graph"]}


def test_the_real_client_reads_back_the_names_that_were_sent(live_server, transactional_db, monkeypatch):
    monkeypatch.setattr(marquez_module, "_HEADERS", {})
    send(EVENTS)
    with pytest.raises(errors.APIError):
        MarquezClient(live_server.url).list_namespaces()
    client = MarquezClient(live_server.url, api_key=issue_token("script", ["read"])[1])
    assert [each["name"] for each in client.list_namespaces()["namespaces"]] == ["etl", WAREHOUSE, LAKE]
    assert client.get_namespace(LAKE)["name"] == LAKE
    page = client.list_datasets(LAKE, limit=1, offset=1)
    assert (page["totalCount"], [each["name"] for each in page["datasets"]]) == (2, [FILE["name"]])
    assert client.get_dataset(LAKE, FILE["name"])["id"] == {"namespace": LAKE, "name": FILE["name"]}
    orders = client.get_dataset(WAREHOUSE, "Shop.Orders")
    assert [each["name"] for each in orders["fields"]] == ["ID", "Amount"]
    assert orders["columnLineage"][0]["inputFields"][0]["field"] == "a:Cents"
    assert client.get_job("etl", "copy:eu")["inputs"] == [{"namespace": LAKE, "name": FILE["name"]}]
    failed, copied = client.list_jobs("etl")["jobs"]
    assert (failed["latestRun"]["state"], failed["outputs"][0]["name"]) == ("FAILED", "mart.sales")
    assert (copied["latestRun"]["state"], copied["latestRun"]["durationMs"]) == ("COMPLETED", 300_000)
    for answer in (
        client.get_column_lineage_by_dataset(WAREHOUSE, "mart.sales"),
        client.get_column_lineage_by_job("etl", "sum"),
        client.get_column_lineage_by_dataset_field(LAKE, FILE["name"], "a:Cents", with_downstream=True),
    ):
        assert [each["id"] for each in answer["graph"]] == [AMOUNT, TOTAL, CENTS]
    with pytest.raises(errors.APIError):
        client.get_dataset(WAREHOUSE, "shop.orders")


def test_depth_and_the_direction_of_edges_are_marquezs(local):
    send(EVENTS)
    orders, sales = (f"dataset:{WAREHOUSE}:{name}" for name in ("Shop.Orders", "mart.sales"))
    near = graph(local, "lineage", sales, depth=0)
    assert list(near) == [orders, sales, "job:etl:sum"]
    assert near["job:etl:sum"]["inEdges"] == [{"origin": orders, "destination": "job:etl:sum"}]
    assert len(graph(local, "lineage", "job:etl:copy:eu", depth=1)) == 5
    assert len(graph(local, "lineage", f"dataset:{LAKE}:jobs/día 1/dt=2024-03-19")) == 1
    columns = graph(local, "column-lineage", TOTAL, depth=1)
    assert list(columns) == [AMOUNT, TOTAL]
    assert columns[TOTAL]["inEdges"] == [{"origin": TOTAL, "destination": AMOUNT}]
    assert list(graph(local, "column-lineage", AMOUNT)) == [AMOUNT, CENTS]


def test_sql_is_in_a_namespace_of_its_own_and_meets_what_events_name(local):
    send([*EVENTS, *run("mail", "2024-03-20", [dataset("mart.sales")])])
    ingest({"a.sql": "create view mart.report as select total as net from mart.sales"}, at="2024-04-01")
    assert local.get("/api/v1/namespaces/walkback").json()["createdAt"] == "2024-04-01T00:00:00Z"
    for kind in ("datasets", "jobs"):
        assert [each["name"] for each in local.get(f"/api/v1/namespaces/walkback/{kind}").json()[kind]] == [
            "mart.report"
        ]
    assert {"job:walkback:mart.report", "job:etl:copy:eu"} < graph(
        local, "lineage", "dataset:walkback:mart.report"
    ).keys()
    assert CENTS in graph(local, "column-lineage", "datasetField:walkback:mart.report:net")
    assert local.get("/api/v1/namespaces/walkback/datasets/mart.sales").json()["namespace"] == WAREHOUSE


def test_neither_the_order_of_events_nor_an_upgrade_changes_an_answer(local):
    for each in random.Random(3).sample(EVENTS, len(EVENTS)):
        send([each])
    before = graph(local, "lineage", "job:etl:sum")
    SentName.objects.all().delete()
    catch_up()
    assert graph(local, "lineage", "job:etl:sum") == before


def test_a_dropped_table_and_a_retired_job_are_not_listed(local):
    dropped = dataset("mart.sales", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    send([*EVENTS, *run("tidy", "2024-03-22", outputs=[dropped])])
    retire_histories(histories_named("job:etl/sum"), CachedEngine(InlineRunner()))
    assert [each["name"] for each in local.get("/api/v1/jobs").json()["jobs"]] == ["tidy", "copy:eu"]
    assert local.get("/api/v1/jobs?lastRunStates=FAILED").json()["totalCount"] == 0
    assert local.get(f"/api/v1/namespaces/{WAREHOUSE}/datasets").json()["totalCount"] == 1


def test_refusals(local):
    send(EVENTS)
    for route, code, message in [
        ("namespaces/nope/datasets", 404, "Namespace 'nope' not found."),
        ("namespaces/etl/jobs/a%2Fb", 404, "Job 'a/b' not found."),
        ("namespaces/etl/datasets/%00", 404, "Dataset"),
        ("namespaces?limit=-1", 400, "limit"),
        ("lineage", 400, "nodeId"),
        ("lineage?nodeId=sum", 400, "nodeId"),
        ("lineage?nodeId=job:etl:sum%231", 404, "Versions are not kept"),
        (f"column-lineage?nodeId={TOTAL}s", 404, "not found"),
    ]:
        answer = local.get(f"/api/v1/{route}")
        assert answer.status_code == answer.json()["code"] == code
        assert message in answer.json()["message"]


def test_a_failed_run_neither_drops_a_table_nor_replaces_its_lineage(local):
    drop = {"lifecycleStateChange": "DROP"}
    other = dataset("mart.sales", columnLineage=column_lineage(total=[field(ORDERS, "ID")]))
    send([*EVENTS, *run("sum", "2024-03-22", [ORDERS], [other], end="FAIL")])
    send(run("tidy", "2024-03-23", outputs=[dataset("mart.sales", lifecycleStateChange=drop)], end="FAIL"))
    assert not local.get(f"/api/v1/namespaces/{WAREHOUSE}/datasets/mart.sales").json()["deleted"]
    assert list(graph(local, "column-lineage", TOTAL, depth=1)) == [AMOUNT, TOTAL]


def test_a_column_has_the_inputs_of_every_job_and_of_their_sql(local):
    sql = {"sql": {"query": "insert into mart.sales (total) select paid from shop.tips"}}
    send([*EVENTS, *run("tips", "2024-03-20", [dataset("shop.tips")], [dataset("mart.sales")], of_job=sql)])
    refunds = dataset("shop.refunds")
    more = dataset("mart.sales", columnLineage=column_lineage(total=[field(refunds, "back")]))
    send(run("refund", "2024-03-20", [refunds], [more], hour=9))
    inputs = graph(local, "column-lineage", TOTAL, depth=1)[TOTAL]["data"]["inputFields"]
    assert [each["field"] for each in inputs] == ["Amount", "back", "paid"]
    assert local.get("/api/v1/namespaces/walkback").status_code == 404


def test_a_table_that_events_write_keeps_what_atlas_says_of_it(local):
    ingest(atlas.files(*atlas.SHOP), "atlas")
    send([*run("fix", "2024-03-20", [FILE], [dataset("mart.sales")]), *run("look", "2024-03-20", [ORDERS])])
    assert AMOUNT in graph(local, "column-lineage", TOTAL)
    assert "job:walkback:mart.sales" in graph(local, "lineage", "job:etl:fix")
    assert local.get(f"/api/v1/namespaces/{WAREHOUSE}/datasets/Shop.Orders").json()["tags"] == ["gold"]


def test_a_column_is_followed_through_the_star_of_an_unknown_table(local):
    ingest({"a.sql": "create view b as select * from a; create view c as select x from b"})
    assert "datasetField:walkback:a:x" in graph(local, "column-lineage", "datasetField:walkback:c:x")


def test_an_input_that_column_lineage_spells_shorter_is_there_once(local):
    made = dataset("db.s.b", columnLineage=column_lineage(y=[field(dataset("s.a"), "x")]))
    send(run("copy", "2024-03-20", [dataset("db.s.a")], [made]))
    assert len(graph(local, "column-lineage", "job:etl:copy")) == 2
