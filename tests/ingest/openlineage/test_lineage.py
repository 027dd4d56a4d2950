import gzip
import json
import zlib

import pytest
from django.db import connection

from graph import models
from graph.impact.blast_radius import impact
from graph.questions.walk import walk
from ingest.common.errors import UnusableInput
from tests.ingest.openlineage.emitting import (
    column_lineage,
    dataset,
    edges_into,
    event,
    field,
    run,
    schema,
    send,
)
from tests.stored import ingest, nodes
from tests.support import sample

pytestmark = pytest.mark.django_db

ORDERS = dataset("Shop.Public.ORDERS", schema=schema("id", "amount", "status"))
REVENUE = dataset("shop.mart.revenue")
WRITTEN = {
    "all.sql": "create table public.orders (id int, amount int, status text);\n"
    "create table mart.revenue as select sum(amount) as total from public.orders where status = 'paid';"
}


def sql(text):
    return {"sql": {"query": text}}


def test_column_lineage_gives_roles_and_what_spark_lists_under_a_column_decides_the_rows():
    lineage = column_lineage(
        total=[field(ORDERS, "amount", "AGGREGATION"), field(ORDERS, "status", "FILTER")]
    )
    send(run("sum", "2024-03-21", [ORDERS], [dataset("shop.mart.revenue", columnLineage=lineage)]))
    assert edges_into("shop.mart.revenue") == {
        "shop.public.orders.amount -> total": ["aggregated emitted"],
        "shop.public.orders.status -> ": ["filter emitted"],
        "shop.public.orders. -> ": ["rows emitted"],
    }
    assert walk("revenue.total").hops[1].columns == ["amount", "status"]


def test_an_events_sql_is_traced_and_its_edges_are_emitted():
    query = sql("insert into mart.revenue (total) select sum(amount) from orders; select 1 as done")
    summary = send(run("sum", "2024-03-21", [ORDERS], [REVENUE], of_job=query))
    assert edges_into("shop.mart.revenue")["shop.public.orders.amount -> total"] == ["aggregated emitted"]
    assert [c.name for c in nodes()["shop.mart.revenue"].columns] == ["total"]
    assert (summary.models, summary.models_traced, summary.loads) == (1, 1, 1)


def test_sql_that_does_not_parse_leaves_the_table_level_edge():
    send(run("sum", "2024-03-21", [ORDERS], [REVENUE], of_job=sql("select from from (")))
    assert edges_into("shop.mart.revenue")["shop.public.orders.* -> *"] == ["unknown emitted"]


@pytest.mark.parametrize(
    "of_job", [{}, sql("select sum(amount) total from public.orders where status = 'paid'")]
)
@pytest.mark.parametrize("events_first", [True, False])
def test_an_edge_written_and_run_has_both_origins_and_the_walk_stays_exact(of_job, events_first):
    steps = [
        lambda: ingest(WRITTEN),
        lambda: send(run("sum", "2024-03-21", [ORDERS], [REVENUE], of_job=of_job)),
    ]
    notes = [note for step in steps[:: -1 if events_first else 1] for note in step().notes]
    assert set(nodes()) == {"shop.public.orders", "shop.mart.revenue"}
    assert edges_into("shop.mart.revenue")["shop.public.orders. -> "] == ["rows emitted", "rows parsed"]
    answer = walk("revenue.total", period="2024-03-21")
    assert answer.hops[1].columns == ["amount", "status"]
    assert answer.changes == []
    assert not any("also defines" in note for note in notes)
    assert [each.effect for each in impact("orders.amount", change="drop").affected] == ["loud"]
    assert impact("orders.id", change="drop").affected == []
    assert models.Confirmation.objects.get().by == "sum"


def test_what_ran_but_is_written_nowhere_is_on_the_path():
    ingest(WRITTEN)
    send(run("sum", "2024-03-21", [ORDERS, dataset("shop.public.fixes")], [REVENUE]))
    assert "shop.public.fixes" in {hop.node for hop in walk("revenue.total").hops}


def test_a_walk_crosses_a_topic_a_file_a_feature_table_and_an_ml_model():
    links = {"identifiers": [{"namespace": "s3://lake", "name": "lake.clicks", "type": "TABLE"}]}
    topic = dataset("web.clicks", "kafka://broker:9092")
    features, model = dataset("users", "feast://shop"), dataset("churn/3", "mlflow://ml")
    for day in ("2024-03-20", "2024-03-21"):
        send(
            run("land", day, [topic], [dataset(f"clicks/dt={day}", "s3a://lake", symlinks=links)])
            + run("featurize", day, [dataset("/clicks/", "s3://lake")], [features])
            + run("train", day, [features], [model])
            + run("serve", day, [model])
        )
    assert [(hop.node, hop.kind) for hop in walk("job:etl/serve").hops] == [
        ("job:etl/serve", "job"),
        ("file:mlflow://ml/churn/3", "file"),
        ("feast.users", "table"),
        ("lake.clicks", "table"),
        ("topic:web.clicks", "topic"),
    ]


def test_a_copy_to_the_same_name_on_another_server_is_two_nodes():
    send(run("copy", "2024-03-21", [ORDERS], [dataset("shop.public.orders", "snowflake://org-acct")]))
    assert [hop.node for hop in walk("shop.public.orders").hops] == [
        "shop.public.orders",
        "shop@dwh.public.orders",
    ]


def test_exact_lineage_is_not_crossed_with_every_input():
    a, b, x, y = map(dataset, ("s.a", "s.b", "s.x", "s.y"))
    entries = [{**x, "type": "DATASET", "inputs": [a]}, {**y, "type": "DATASET", "inputs": []}]
    send(run("two", "2024-03-21", [a, b], [x, y], of_job={"lineage": {"entries": entries}}))
    assert (set(edges_into("s.x")), edges_into("s.y")) == ({"s.a.* -> *", "s.a. -> "}, {})


def test_owners_and_tags_reach_the_node_and_a_deleted_facet_goes():
    tags = {"tags": [{"key": "PII", "value": "true", "field": "email"}, {"key": "tier", "value": "gold"}]}
    table = dataset("s.users", schema=schema("id", "email"), tags=tags, documentation={"description": "Old."})
    owned = {"ownership": {"owners": [{"name": "team:growth"}]}}
    send(
        [
            event("load", "2024-03-22T06:00:00", "START", [], [table], of_job=owned),
            event(
                "load", "2024-03-22T06:01:00", outputs=[dataset("s.users", documentation={"_deleted": True})]
            ),
        ]
    )
    spec = nodes()["s.users"]
    assert (spec.owners, spec.tags, spec.description) == (("team:growth",), ("tier:gold",), "")
    assert spec.column("email").tags == ("pii",)


def test_a_dbt_ephemeral_model_is_a_hop_and_a_tests_audit_table_is_none():
    dbt = {"jobType": {"integration": "DBT", "jobType": "MODEL"}}
    query = sql(
        "with __dbt__cte__paid as (select amount from shop.public.orders) select * from __dbt__cte__paid"
    )
    test = {"jobType": {"integration": "DBT", "jobType": "TEST"}}
    send(
        run("revenue", "2024-03-21", [dataset("shop.mart.paid")], [REVENUE], of_job=dbt | query)
        + run("test", "2024-03-21", [REVENUE], [dataset("shop.audit.test")], of_job=test)
    )
    chain = ["shop.mart.revenue", "shop.mart.paid", "shop.public.orders"]
    assert [hop.node for hop in walk("revenue.amount").hops] == chain
    assert set(nodes()) == set(chain)


def test_no_credential_is_stored():
    secret = "Zq8hunter2"
    sources = [
        dataset("a.b", f"postgres://etl:{secret}@db:5432", dataSource={"uri": f"x://u:{secret}@h"}),
        dataset("a.c", f"jdbc:sqlserver://db:1433;user=etl;password=p@{secret}"),
        dataset("a.d", f"mysql://etl:a?b={secret}@db"),
        dataset("a.e", f"jdbc:oracle:thin:etl/{secret}@db:1521"),
        dataset(f"in.csv?X-Amz-Signature={secret}", f"s3://key:{secret}@lake"),
    ]
    of_job = {
        **sql(f"copy a.z from 's3://x/y' credentials 'aws_secret_access_key={secret}'"),
        "sourceCode": {"sourceCode": f"connect(t='{secret}')"},
        "sourceCodeLocation": {"url": f"https://{secret}@git.example/x", "version": "abc"},
        "tags": {"tags": [{"key": "api_token", "value": secret}]},
    }
    of_run = {
        "errorMessage": {"message": f"no route to postgres://etl:{secret}@db/shop", "stackTrace": secret},
        "environmentVariables": {"environmentVariables": [{"name": "X", "value": secret}]},
        "airflow": {"taskInstance": {"log_url": f"https://{secret}@airflow.example/log?token={secret}"}},
    }
    send(run("load", "2024-03-21", sources, [dataset("a.z")], "FAIL", of_job=of_job, **of_run))
    assert len(walk("a.z").hops) >= 6
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"select * from {table}")
            for value in (value for row in cursor.fetchall() for value in row):
                data = bytes(value) if isinstance(value, bytes | memoryview) else str(value).encode()
                data = zlib.decompress(data) if table == "ingest_story" and data[:1] == b"x" else data
                assert secret.lower().encode() not in data.lower(), table


EVENTS = run("sum", "2024-03-21", [ORDERS], [REVENUE])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", json.dumps(EVENTS, indent=2)),
        ("pasted.jsonl", "# exported\n" + "\n".join(map(json.dumps, EVENTS))),
        ("page.json", json.dumps({"events": EVENTS, "totalCount": 2})),
        ("windows.ndjson", "\r\n".join(map(json.dumps, EVENTS)).encode("utf-16")),
        ("packed.jsonl.gz", gzip.compress("\n".join(map(json.dumps, EVENTS)).encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_event_files_in_their_usual_forms(name, content):
    assert ingest({name: content}).problems == []
    assert models.Load.objects.get().duration_seconds == 300


def test_a_bad_event_names_its_line_and_the_rest_are_read():
    lines = ['{"eventTime": "2024', json.dumps({**EVENTS[0], "eventTime": "soon"}), json.dumps(EVENTS[1])]
    problems = ingest({"e.jsonl": "\n".join(lines)}).problems
    assert [(each.line, each.message[:14]) for each in problems] == [
        (1, "not valid JSON"),
        (2, "eventTime is m"),
    ]
    assert "shop.mart.revenue" in nodes()
    with pytest.raises(UnusableInput, match="line 1: eventTime"):
        ingest({"e.jsonl": lines[1]})


def test_real_spark_and_dbt_events():
    for folder in ("compatibility-tests/CLL/events", "generated-shop-dbt"):
        files = sample(f"pipeline/openlineage/{folder}").iterdir()
        assert len(ingest({file.name: file.read_bytes() for file in files}).problems) <= 1
    assert edges_into("default.tbl1")["default.cll_source2.c -> agg"] == ["aggregated emitted"]
    hops = {hop.node: hop for hop in walk("fct_revenue.revenue").hops}
    assert "amount" in hops["shop.main.orders"].columns
    assert hops["shop.analytics.fct_revenue"].state.status == "failed"


@pytest.mark.parametrize(
    ("materialized", "kind"), [("view", "view"), ("ephemeral", "view"), ("table", "table")]
)
def test_a_dbt_model_is_of_the_kind_that_its_manifest_would_give(materialized, kind):
    model = dataset("shop.mart.revenue", dbt_model={"config": {"materialized": materialized}})
    facets = {"jobType": {"integration": "DBT", "jobType": "MODEL"}} | sql(
        "select id from shop.public.orders"
    )
    send(run("revenue", "2024-03-21", [ORDERS], [model], of_job=facets))
    assert nodes()["shop.mart.revenue"].kind == kind
