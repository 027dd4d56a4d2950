import json
from datetime import UTC, datetime

import pytest

from graph.core.facts import Declaration, DeclaredEdge, Unreadable
from ingest.readers import kafka_connect
from ingest.readers.shared.reading import Options
from tests.support import file_set, folder_set, sample

POSTGRES = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.dbname": "app",
    "database.password": "zebra-pw",
    "topic.prefix": "prod",
    "table.include.list": "public.orders",
}
ROUTE = {
    "transforms": "r",
    "transforms.r.type": "org.apache.kafka.connect.transforms.RegexRouter",
    "transforms.r.regex": r"([^.]+)\.([^.]+)\.([^.]+)",
    "transforms.r.replacement": "$3",
}
NOON = Options(at=datetime(2024, 3, 21, 12, tzinfo=UTC))


def read(files):
    contents = {
        path: each if isinstance(each, str | bytes) else json.dumps(each) for path, each in files.items()
    }
    (reading,) = kafka_connect.read(file_set(contents), NOON)
    return reading


def flows(reading):
    """From each connector's input to its output."""
    edges = [each for each in reading.facts if isinstance(each, DeclaredEdge)]
    into = {edge.target: edge.source for edge in edges}
    return {(into.get(e.source, ""), e.target) for e in edges if e.source.startswith("connector:")}


def debezium(engine, **settings):
    named = {key.replace("_", "."): value for key, value in settings.items()}
    return {"connector.class": f"io.debezium.connector.{engine.lower()}.{engine}Connector", **named}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (POSTGRES, {("app.public.orders", "topic:prod.public.orders")}),
        (POSTGRES | ROUTE, {("app.public.orders", "topic:orders")}),
        (
            POSTGRES | ROUTE | {"transforms.r.regex": "prod"},
            {("app.public.orders", "topic:prod.public.orders")},
        ),
        (
            POSTGRES
            | ROUTE
            | {
                "table.include.list": r"^public\.(orders|Refunds)$",
                "transforms.r.predicate": "p",
                "transforms.r.negate": True,
                "predicates.p.type": "org.apache.kafka.connect.transforms.predicates.TopicNameMatches",
                "predicates.p.pattern": ".*orders",
            },
            {("app.public.orders", "topic:prod.public.orders"), ("app.public.refunds", "topic:Refunds")},
        ),
        (
            debezium(
                "MySql", database_server_name="old", table_whitelist="a.t_1, b.t_2", database_whitelist="a"
            ),
            {("a.t_1", "topic:old.a.t_1")},
        ),
        (
            debezium(
                "MySql",
                topic_prefix="p",
                table_include_list="s.t_1,s.t_2",
                transforms="m",
                transforms_m_type="io.debezium.transforms.ByLogicalTableRouter",
                transforms_m_topic_regex=r"(.*)_\d",
                transforms_m_topic_replacement="$1_all",
            ),
            {("s.t_1", "topic:p.s.t_all"), ("s.t_2", "topic:p.s.t_all")},
        ),
        (
            debezium("SqlServer", topic_prefix="p", database_names="A,B", table_include_list="dbo.t"),
            {("a.dbo.t", "topic:p.A.dbo.t"), ("b.dbo.t", "topic:p.B.dbo.t")},
        ),
        (debezium("MongoDb", topic_prefix="p", collection_include_list="d.c"), {("d.c", "topic:p.d.c")}),
        (
            {
                "connector.class": "io.confluent.connect.jdbc.JdbcSourceConnector",
                "connection.url": "jdbc:mysql://db/shop?password=zebra",
                "table.whitelist": "orders",
                "topic.prefix": "polled-",
            },
            {("shop.orders", "topic:polled-orders")},
        ),
    ],
)
def test_a_source_connector_names_its_topics(config, expected):
    assert flows(read({"c.json": config})) == expected


@pytest.mark.parametrize(
    ("kind", "settings", "target"),
    [
        ("S3SinkConnector", {"s3.bucket.name": "lake"}, "file:s3://lake/topics/prod.orders"),
        (
            "GcsSinkConnector",
            {"gcs.bucket.name": "lake", "topics.dir": "raw/"},
            "file:gs://lake/raw/prod.orders",
        ),
        (
            "io.debezium.connector.jdbc.JdbcSinkConnector",
            {"connection.url": "jdbc:postgresql://wh:5432/dw"},
            "dw.public.prod_orders",
        ),
        (
            "io.confluent.connect.jdbc.JdbcSinkConnector",
            ROUTE
            | {
                "transforms.r.regex": r"prod\.(?<t>.*)",
                "transforms.r.replacement": "${t}",
                "table.name.format": "raw.k_${topic}",
                "connection.url": "jdbc:sqlserver://wh;databaseName=dw;password=zebra",
            },
            "dw.raw.k_orders",
        ),
        (
            "SnowflakeSinkConnector",
            {
                "snowflake.database.name": "RAW",
                "snowflake.schema.name": "APP",
                "snowflake.topic2table.map": "x:y, prod.ord.*:ORDERS",
            },
            "raw.app.orders",
        ),
        (
            "BigQuerySinkConnector",
            {"project": "p-1", "defaultDataset": "raw", "sanitizeTopics": "true"},
            "p-1.raw.prod_orders",
        ),
        ("ClickHouseSinkConnector", {"topic2TableMap": "prod.orders=o"}, "default.o"),
        ("IcebergSinkConnector", {"iceberg.tables": "lake.orders"}, "lake.orders"),
    ],
)
def test_a_sink_names_its_target(kind, settings, target):
    config = {"connector.class": kind, "topics": "prod.orders", **settings}
    assert flows(read({"sink.json": config})) == {("topic:prod.orders", target)}


def test_every_form_of_a_config_gives_the_same_hops():
    config = POSTGRES | ROUTE
    lines = [f"{key} = " + value.replace("\\", "\\\\") for key, value in config.items()]
    properties = "# CDC\nname:\\\n   cdc\n" + "\n".join(lines)
    resource = {
        "kind": "KafkaConnector",
        "metadata": {"name": "cdc"},
        "spec": {"class": config["connector.class"]},
    }
    resource["spec"]["config"] = {key: value for key, value in config.items() if key != "connector.class"}
    forms = [
        {"a.json": {"name": "cdc", "config": config}},
        {"cdc.json": config},
        {"a.json": {"cdc": {"info": {"name": "cdc", "config": config}}}},
        {"a.properties": properties.replace("\n", "\r\n").encode("utf-16")},
        {"a.yaml": "kind: KafkaTopic\n---\n" + json.dumps({"kind": "List", "items": [resource]})},
    ]
    for form in forms:
        reading = read(form)
        assert flows(reading) == {("app.public.orders", "topic:orders")}, form
        assert "connector:cdc" in [each.name for each in reading.facts if isinstance(each, Declaration)]


def test_patterns_are_settled_by_the_topics_that_others_name():
    source = POSTGRES | {"table.include.list": r"public\.order.*"}
    alone = read({"cdc.json": source})
    assert flows(alone) == set()
    assert "is a pattern" in alone.notes[0]
    topics = {"cdc": {"topics": ["prod", "prod.transaction", "prod.public.order_items", "prod.public.users"]}}
    sink = {"connector.class": "S3SinkConnector", "topics.regex": r"prod\.public\.o.*", "s3.bucket.name": "b"}
    assert flows(read({"cdc.json": source, "topics.json": topics, "s3.json": sink})) == {
        ("app.public.order_items", "topic:prod.public.order_items"),
        ("topic:prod.public.order_items", "file:s3://b/topics/prod.public.order_items"),
    }


def test_an_outbox_reaches_its_topics_by_table_only():
    outbox = POSTGRES | {"transforms": "o", "transforms.o.type": "io.debezium.transforms.outbox.EventRouter"}
    reading = read({"cdc.json": outbox, "t.json": {"cdc": {"topics": ["outbox.event.Order", "prod"]}}})
    (edge,) = (each for each in reading.facts if isinstance(each, DeclaredEdge) and "topic:" in each.target)
    assert (edge.target, edge.by_name) == ("topic:outbox.event.Order", False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transforms.r.regex": "(a"}, "is not a regular expression"),
        ({"transforms.r.replacement": "$7"}, "names a group"),
        ({"transforms.r.regex": "((a{999}){999}){999}"}, "too large"),
        ({"topic.prefix": "a" * 60, "transforms.r.regex": "(a|aa)+"}, "takes too long"),
    ],
)
def test_a_bad_pattern_sinks_only_its_connector(change, cause):
    reading = read({"bad.json": POSTGRES | ROUTE | change, "good.json": POSTGRES})
    (problem,) = reading.problems
    assert (problem.file, cause in problem.message) == ("bad.json", True)
    assert [each.file for each in reading.facts if isinstance(each, Unreadable)] == ["bad.json"]
    assert len(flows(reading)) == 1


def test_no_credential_is_in_what_is_read():
    trace = "ConnectException: x\nCaused by: SQLException: zebra-pw at jdbc:x://u:zebra2@db, Password: zebra3\n\tat y"
    status = {"name": "cdc", "connector": {"state": "RUNNING", "worker_id": "w"}}
    status["tasks"] = [{"id": 0, "state": "RUNNING"}, {"id": 1, "state": "FAILED", "trace": trace}]
    sink = {"connector.class": "HdfsSinkConnector", "topics": "t", "store.url": "hdfs://u:zebra4@nn"}
    sink["topics.dir"] = "${file:/zebra5:dir}"
    reading = read({"cdc.json": POSTGRES, "status.json": status, "sink.json": sink})
    assert reading.checks[0].message.startswith("Task 1 of 2 was FAILED on 2024-03-21: SQLException")
    assert "zebra" not in repr(reading)


def test_the_samples_are_read():
    files = folder_set(sample("pipeline/kafka-connect/debezium-examples/unwrap-smt"))
    (reading,) = kafka_connect.read(files, NOON)
    assert flows(reading) == {
        ("inventory.customers", "topic:customers"),
        ("topic:customers", "inventory.public.customers"),
    }
    (reading,) = kafka_connect.read(folder_set(sample("pipeline/kafka-connect/connect-client")), NOON)
    assert {(each.dataset, each.status) for each in reading.checks} == {
        ("connector:My Test Connector", "warn"),
        ("connector:MyTestConnector", "fail"),
        ("connector:MyTestConnector2", "pass"),
    }
