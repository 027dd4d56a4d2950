import io
import json
import zipfile
from uuid import NAMESPACE_URL, uuid5

import pytest

from graph.questions.walk import walk
from ingest.common.errors import UnusableInput
from ingest.pipeline.ingesting import Request, ingest_files
from ingest.readers.shared import archives
from tests.ingest.openlineage.emitting import edges_into
from tests.stored import InlineRunner, edges, ingest, nodes
from tests.support import ROOT

pytestmark = pytest.mark.django_db


def entity(type, name, status="ACTIVE", tags=(), **attributes):
    return {
        "typeName": type,
        "guid": str(uuid5(NAMESPACE_URL, f"{name} {status}")),
        "status": status,
        "attributes": {"qualifiedName": f"{name}@prod", "name": name.rpartition(".")[2], **attributes},
        "classifications": [{"typeName": tag} for tag in tags],
    }


def refs(*entities):
    return [{"guid": each["guid"], "typeName": each["typeName"]} for each in entities]


def table(name, *columns, type="hive_table", **details):
    own = [each if isinstance(each, dict) else entity("hive_column", f"{name}.{each}") for each in columns]
    return {
        "entity": entity(type, name, columns=refs(*own), **details),
        "referredEntities": {each["guid"]: each for each in own},
    }


def column(of, name):
    return next(each for each in of["referredEntities"].values() if each["attributes"]["name"] == name)


def process(name, inputs, outputs, type="hive_process", **details):
    ends = [refs(*(each.get("entity", each) for each in side)) for side in (inputs, outputs)]
    return {"entity": entity(type, name, inputs=ends[0], outputs=ends[1], **details)}


def made(source, target, how):
    name = target["attributes"]["qualifiedName"]
    return process(name + ":lineage", [source], [target], "hive_column_lineage", depenendencyType=how)


def path(member):
    return f"{member['entity']['guid']}.json"


def files(*members):
    return {"atlas-export-order.json": "[]"} | {path(each): json.dumps(each) for each in members}


EMAIL = entity("hive_column", "Shop.Orders.Email", tags=["PII"])
ORDERS = table(
    "Shop.Orders", "amount", EMAIL, entity("hive_column", "shop.orders.fax", "DELETED"), tags=["Gold"]
)
SALES = table("mart.sales", "total", "contact", owner="finance")
SHOP = [
    ORDERS,
    SALES,
    process("load", [ORDERS], [SALES]),
    made(column(ORDERS, "amount"), column(SALES, "total"), "EXPRESSION"),
    made(EMAIL, column(SALES, "contact"), "SIMPLE"),
]
SHOP_EDGES = {"shop.orders.amount -> mart.sales.total", "shop.orders.email -> mart.sales.contact"}


def ingest_zip(contents):
    packed, problems = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in contents.items():
            archive.writestr(name, text)
    return ingest_files(archives.files_in_zip(packed, ROOT, problems), problems, Request(), InlineRunner())


@pytest.mark.parametrize(
    "contents",
    [
        files(*SHOP) | {f"__MACOSX/._{path(ORDERS)}": b"\0\5\26\7"},
        {"entities.json": json.dumps([*SHOP, {}]) + " " * 3 * 2**20},
        {
            f"x/{n}.json": json.dumps(each, indent=2, sort_keys=True).encode("utf-16")
            for n, each in enumerate(SHOP)
        },
    ],
    ids=["a file each", "one large array", "renamed and saved again"],
)
def test_tables_column_lineage_and_classifications(contents):
    assert ingest_zip(contents).problems == []
    orders = nodes()["shop.orders"]
    assert ([(c.name, c.tags) for c in orders.columns], orders.tags) == (
        [("amount", ()), ("email", ("pii",))],
        ("gold",),
    )
    assert nodes()["mart.sales"].owners == ("finance",)
    assert edges_into("mart.sales") == {
        "shop.orders.amount -> total": ["computed emitted"],
        "shop.orders.email -> contact": ["renamed emitted"],
        "shop.orders.* -> ": ["unknown emitted"],
        "shop.orders. -> ": ["rows emitted"],
    }


def test_its_tables_are_those_of_sql_whose_walk_stays_exact():
    ingest(files(*SHOP), "atlas")
    ingest({"a.sql": "create view dw.mart.report as select total from dw.mart.sales"})
    assert len(nodes()) == 3
    assert [hop.node for hop in walk("report.total").hops][-1] == "shop.orders"
    ingest(
        {"b.sql": "create table mart.sales as select amount total, email contact from shop.orders"}, "more"
    )
    assert walk("report.total").hops[-1].columns == ["amount"]


def test_its_tables_are_the_sources_of_a_dbt_project():
    ingest(files(*SHOP), "atlas")
    project = {
        "dbt_project.yml": "name: books",
        "models/sources.yml": "sources: [{name: mart, database: dw, tables: [{name: sales}]}]",
        "models/report.sql": "select * from {{ source('mart', 'sales') }}",
    }
    assert ingest(project).models_traced == 1
    assert walk("report.contact").hops[-1].node == "shop.orders"


def test_a_column_with_no_lineage_of_its_own_still_leads_to_the_inputs():
    ingest(files(*SHOP[:-1]))
    _, source = walk("sales.contact").hops
    assert (source.node, source.on_value_path, source.table_level) == ("shop.orders", True, True)
    assert walk("sales.total").hops[1].value_columns == ["amount"]


def test_lineage_between_a_column_and_a_whole_dataset_or_its_own_table():
    mail, total = {"entity": entity("hdfs_path", "/mail")}, column(SALES, "total")
    steps = [process("a", [EMAIL], [mail]), process("b", [ORDERS], [total], "copy_table")]
    ingest(files(ORDERS, SALES, mail, *steps, made(total, column(SALES, "contact"), "EXPRESSION")))
    assert set(nodes()) == {"shop.orders", "mart.sales", "file:/mail"}
    assert edges() == {
        "shop.orders.* -> file:/mail.*",
        "shop.orders.* -> mart.sales.total",
        "mart.sales.total -> mart.sales.contact",
    }


def test_a_column_outside_the_export_is_not_lost():
    lineage = made(EMAIL, column(SALES, "contact"), "SIMPLE")
    ingest(files(SALES, lineage))
    assert walk("sales.contact").hops[1].node == f"external:hive_column {EMAIL['guid']}"
    ingest(files(SALES, lineage, SHOP[2]))
    assert [hop.node for hop in walk("sales.contact").hops[1:]] == [
        f"external:hive_table {ORDERS['entity']['guid']}"
    ]
    lineage["entity"]["attributes"]["inputs"][0]["uniqueAttributes"] = {
        "qualifiedName": "shop.orders.email@prod"
    }
    ingest(files(SALES, lineage))
    assert "shop.orders.email -> mart.sales.contact" in edges()


def test_a_column_that_only_names_its_table_keeps_its_tags():
    people = table("hr.people", type="rdbms_table")
    ssn = entity("rdbms_column", "hr.people.ssn", tags=["PII"], table=refs(people["entity"])[0])
    ingest(files(people, {"entity": ssn}))
    assert [(each.name, each.tags) for each in nodes()["hr.people"].columns] == [("ssn", ("pii",))]


def test_names_lose_their_login_and_their_server():
    names = {
        ("s3_dir", "s3a://key:hun/ter2@lake"): "file:s3a://lake",
        ("hdfs_path", "s3a://key:hun@ter2@lake/in@prod"): "file:s3a://lake/in",
        ("hdfs_path", "hdfs://nn:8020/home/a@b.example/in@prod"): "file:hdfs://nn:8020/home/a@b.example/in",
        ("hdfs_path", "abfss://raw@one.dfs.example"): "file:abfss://raw@one.dfs.example",
        ("rdbms_table", "jdbc:mysql://etl:hunter2@db:3306/shop/a?password=hunter2"): "shop.a",
        ("rdbms_table", "shop.b@10.0.0.1@mysql"): "shop.b",
        ("rdbms_table", "shop.c@mysql://etl:hunter2@db.prod:3306"): "shop.c",
    }
    members = [{"entity": entity(type, name, qualifiedName=name)} for type, name in names]
    ingest(files(*members))
    assert set(nodes()) == set(names.values())


def test_a_deleted_table_stays_only_between_live_ones():
    staging, old = (table(name, "amount", status="DELETED") for name in ("tmp.staging", "mart.old"))
    steps = [
        process("a", [ORDERS], [staging]),
        process("b", [staging], [SALES]),
        process("c", [ORDERS], [old]),
    ]
    ended = process("d", [SALES], [ORDERS], status="DELETED")
    ingest(files(ORDERS, SALES, staging, old, ended, *steps))
    assert edges() == {"shop.orders.* -> tmp.staging.*", "tmp.staging.* -> mart.sales.*"}
    assert "mart.old" not in nodes()


def test_a_table_made_anew_has_neither_the_columns_nor_the_inputs_of_the_deleted_one():
    before, report = table("mart.sales", "gone", status="DELETED"), table("mart.report")
    ingest(
        files(
            ORDERS, SALES, before, report, process("a", [ORDERS], [before]), process("b", [before], [report])
        )
    )
    assert edges() == {"mart.sales.* -> mart.report.*"}
    assert [each.name for each in nodes()["mart.sales"].columns] == ["total", "contact"]


def test_a_table_on_two_clusters_is_one_with_the_tags_of_both():
    copy = table("shop.orders", "amount", "email", tags=["Replica"])
    copy["entity"]["attributes"]["qualifiedName"] = "shop.orders@standby"
    ingest(files(ORDERS, copy))
    [orders] = nodes().values()
    assert (set(orders.tags), orders.column("email").tags) == ({"gold", "replica"}, ("pii",))


def test_an_ended_relationship_is_no_edge():
    load = process("load", [ORDERS], [SALES])
    load["entity"]["relationshipAttributes"] = {
        "inputs": [refs(ORDERS["entity"])[0] | {"relationshipStatus": "DELETED"}]
    }
    ingest(files(ORDERS, SALES, load))
    assert edges() == set()


def test_custom_types_paths_and_inputs_outside_the_export():
    database = {"entity": entity("Store", "books")}
    ledger = table("ledger", "amount", type="Register", db=refs(database["entity"])[0])
    lake = {"entity": entity("hdfs_path", "hdfs://nn:8020/in/ledger")}
    view = {"entity": entity("View_v1", "books.open", inputTables=refs(ledger["entity"]))}
    types = {"entityDefs": [{"name": "Register", "superTypes": ["rdbms_table"]}]}
    load = process("load", [lake, ORDERS], [ledger], "Nightly")
    ingest(files(database, ledger, lake, view, load) | {"atlas-typesdef.json": json.dumps(types)})
    assert edges() == {
        "file:hdfs://nn:8020/in/ledger.* -> books.ledger.*",
        f"external:hive_table {ORDERS['entity']['guid']}.* -> books.ledger.*",
        "books.ledger.* -> books.open.*",
    }


@pytest.mark.parametrize(
    "damage", ['{"entity": {"typeName": "hive_t', "[" * 100_000, '{"entity": 3}', "<html>"], ids=len
)
def test_a_damaged_member_is_named_and_loses_nothing(damage):
    ingest(files(*SHOP))
    summary = ingest(files(*SHOP) | {path(ORDERS): damage})
    assert path(ORDERS) in {each.file for each in summary.problems}
    assert (edges(), set(nodes())) == (SHOP_EDGES, {"shop.orders", "mart.sales"})


def test_an_export_with_no_dataset_or_over_the_limit_is_refused(monkeypatch):
    with pytest.raises(UnusableInput, match="holds no table"):
        ingest_zip(files({"entity": entity("hive_db", "shop")}))
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(UnusableInput, match="over the limit"):
        ingest_zip(files(*SHOP) | {"entities.json": " " * 2**21})
