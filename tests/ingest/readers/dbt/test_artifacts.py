import pytest

from graph.core.facts import Declaration, DeclaredEdge, Layer, Statement
from graph.core.names import Kind
from ingest.readers.dbt import read
from ingest.readers.shared.files import FileSet, InputFile, Root
from ingest.readers.shared.reading import Options
from tests.ingest.readers.dbt.support import (
    artifact,
    catalog,
    declared,
    manifest,
    node,
    read_one,
    readings,
    sql_of,
    statement,
    statements,
    traced,
)
from tests.support import file_set, folder_set, sample

ORDERS = node("orders", "select id, amount from db.raw.orders")


def test_a_manifest_is_told_by_content_and_other_json_is_left():
    files = file_set(
        {"export.json": manifest(ORDERS).encode("utf-16"), "manifest.json": '{"name": "an app"}'}
    )
    (reading,) = read(files, Options())
    assert statement(reading, "orders").sql.target == "db.shop.orders"
    assert statement(reading, "orders").file == "models/orders.sql"
    assert [file.path for file in files] == ["manifest.json"]


def test_the_source_is_the_project_and_where_it_builds():
    def source(*nodes):
        return read_one({"manifest.json": manifest(*nodes)}).source

    in_marts = node("sales", "select 1", schema="shop_marts", config={"schema": "marts"})
    assert source(ORDERS) == source(ORDERS, in_marts) == source(in_marts) == "dbt:shop:db.shop"
    assert source(node("orders", "select 1", schema="dev")) == "dbt:shop:db.dev"


def test_of_two_manifests_of_one_source_the_newer_is_kept():
    newer = manifest(node("orders", "select 2 as id"), generated_at="2030-01-02T00:00:00.123456789Z")
    reading = read_one({"a/manifest.json": manifest(ORDERS), "b/manifest.json": newer})
    assert sql_of(reading, "orders") == "select 2 as id"
    assert "a/manifest.json is passed over" in reading.notes[0]


def test_a_catalog_in_another_root_gives_the_columns_in_order():
    contents = {"manifest.json": manifest(ORDERS), "catalog.json": catalog("orders", "ID", "AMOUNT")}
    files = [InputFile(Root(name, name), name, 1, text.encode, named=True) for name, text in contents.items()]
    (reading,) = read(FileSet(files), Options())
    orders = declared(reading, "model.shop.orders")
    assert ([column.name for column in orders.columns], orders.complete) == (["id", "amount"], True)


def test_a_catalog_of_another_target_is_not_used():
    files = {"manifest.json": manifest(ORDERS), "catalog.json": catalog("orders", "id", schema="dev")}
    project, rest = readings(files)
    assert not declared(project, "model.shop.orders").complete
    assert "ingest it with the manifest.json" in rest.problems[0].message


def test_a_manifest_cut_short_is_reported_and_the_others_are_read():
    good, rest = readings({"a.json": manifest(ORDERS), "b.json": manifest(ORDERS)[:-20]})
    assert good.facts
    assert (rest.problems[0].file, rest.problems[0].message[:14]) == ("b.json", "not valid JSON")


def test_other_artifacts_are_claimed_with_a_note():
    reading = read_one({"x.json": artifact("graph-summary")})
    assert "are not read" in reading.notes[0]
    assert not reading.facts


@pytest.mark.parametrize("key", ["config", "columns", "depends_on", "meta", "tags", "constraints", "fqn"])
@pytest.mark.parametrize("value", [None, 7, "x", [None, [1]], {"a": None}])
def test_fields_of_an_unexpected_shape_are_passed_over(key, value):
    reading = read_one({"manifest.json": manifest(node("m", "select 1 as a", **{key: value}))})
    assert sql_of(reading) == "select 1 as a"


@pytest.mark.parametrize(
    ("compiled", "expected"),
    [
        ("with __dbt__cte__e as (\nselect ')' as a\n) select a from __dbt__cte__e", "select a from E"),
        (
            "with __dbt__CTE__e as (\nselect 1 as a -- )\n), x as (select a from __dbt__CTE__e) from x",
            "with x as (select a from E) from x",
        ),
        (
            "with __dbt__cte__e as (select 1 as a)\n--EPHEMERAL-SELECT-WRAPPER-START\nselect * from (\n"
            "select __dbt__cte__e.a from __dbt__cte__e\n--EPHEMERAL-SELECT-WRAPPER-END\n)",
            'select "e".a from E',
        ),
    ],
)
def test_an_ephemeral_model_is_a_node_that_its_consumers_read(compiled, expected):
    ephemeral = node("e", "select 1 as a", config={"materialized": "ephemeral"})
    reading = read_one({"manifest.json": manifest(ephemeral, node("m", compiled))})
    assert sql_of(reading) == expected.replace("E", '"db"."shop"."e"')
    assert statement(reading, "e").sql.target == "db.shop.e"


def test_a_snapshot_has_dbts_own_columns():
    config = {"unique_key": "id", "updated_at": "changed_at"}
    snapshot = node("m", "select id, changed_at from db.raw.users -- all", "snapshot", config=config)
    columns = traced(statement(read_one({"manifest.json": manifest(snapshot)})))
    assert list(columns) == [
        "id",
        "changed_at",
        "dbt_scd_id",
        "dbt_updated_at",
        "dbt_valid_from",
        "dbt_valid_to",
    ]
    assert columns["dbt_scd_id"] == {"users.id", "users.changed_at"}


@pytest.mark.parametrize(
    ("body", "gap"),
    [("return dbt.ref('orders').select('id')", ""), ("pass", "returns no frame"), ("(", "not valid Python")],
)
def test_a_python_model_is_lowered_or_else_has_a_gap_and_its_tables(body, gap):
    python = node(
        "m",
        raw_code=f"def model(dbt, session): {body}",
        language="python",
        depends_on={"nodes": ["model.shop.orders"]},
    )
    found = statement(read_one({"manifest.json": manifest(ORDERS, python)}))
    assert found.depends_on == ("db.shop.orders",)
    assert gap in found.gap if gap else '"db"."shop"."orders"' in found.sql.text


def test_a_model_that_was_not_compiled_is_rendered_with_the_manifests_macros():
    macro = {"package_name": "shop", "macro_sql": "{% macro twice(x) %}2 * {{ x }}{% endmacro %}"}
    model = node("m", raw_code="select {{ twice('amount') }} as a from {{ ref('orders') }}")
    reading = read_one({"manifest.json": manifest(ORDERS, model, macros={"macro.shop.twice": macro})})
    assert traced(statement(reading)) == {"a": {"orders.amount"}}


def test_rendering_that_misses_a_table_dbt_saw_says_so():
    raw = "select 1 as a {% if var('more', false) %} from {{ ref('orders') }} {% endif %}"
    model = node("m", raw_code=raw, depends_on={"nodes": ["model.shop.orders"]})
    assert "db.shop.orders" in statement(read_one({"manifest.json": manifest(ORDERS, model)})).gap


def test_the_branch_that_dbt_did_not_compile_is_rendered():
    raw = "select id from t {% if is_incremental() %} where id > 5 {% endif %}"
    model = node("m", "select id from t  where id > 5 ", raw_code=raw, config={"materialized": "incremental"})
    branches = statements(read_one({"manifest.json": manifest(model)}))
    assert {each.label: "where" in each.sql.text for each in branches} == {
        "full refresh": False,
        "incremental run": True,
    }


def test_keys_come_from_unfiltered_tests_on_the_tested_node():
    def check(name, kind, column, **more):
        metadata = {"name": kind, "kwargs": {"column_name": column, "model": "{{ ref('m') }}"}}
        parents = {"nodes": ["model.shop.orders", "model.shop.m"]}
        return node(name, kind="test", test_metadata=metadata, depends_on=parents, **more)

    model = node("m", "select 1", constraints=[{"type": "primary_key", "columns": ["a", "b"]}])
    tests = check("t1", "unique", '"ID"'), check("t2", "unique", "c", config={"where": "live"})
    reading = read_one({"manifest.json": manifest(ORDERS, model, *tests, check("t3", "unique", "a || b"))})
    assert declared(reading, "model.shop.m").keys == (("a", "b"), ("id",))
    assert declared(reading, "model.shop.orders").keys == ()


def test_an_exposure_reads_its_models():
    more = {
        "exposures": {
            "exposure.shop.board": {"name": "board", "depends_on": {"nodes": ["model.shop.orders"]}}
        },
    }
    reading = read_one({"manifest.json": manifest(ORDERS, **more)})
    (edge,) = (fact for fact in reading.facts if isinstance(fact, DeclaredEdge))
    assert (edge.source, edge.target) == ("db.shop.orders", "external:board")
    assert declared(reading, "exposure.shop.board").kind == Kind.EXTERNAL


def test_every_real_manifest_reads():
    paths = sorted(sample("pipeline/dbt").rglob("*manifest*.json"))
    assert len(paths) > 15
    for path in paths:
        for reading in readings({path.name: path.read_bytes()}):
            assert reading.problems == [], path
            texts = [fact.sql.text for fact in reading.facts if isinstance(fact, Statement)]
            assert all(text and "__dbt__cte__" not in text for text in texts), path


def test_a_real_project_has_its_sources_columns_and_freshness():
    reading, _ = read(folder_set(sample("pipeline/dbt/generated-shop")), Options())
    orders = declared(reading, "source.shop.raw.orders")
    assert (orders.layer, orders.complete, orders.fresh_within_seconds) == (Layer.RAW, True, 12 * 3600)
    assert sum(isinstance(fact, Declaration) for fact in reading.facts) == 13
