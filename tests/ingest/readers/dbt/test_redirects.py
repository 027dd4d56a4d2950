"""Projects that override `source` or `ref`, so that their SQL reads other tables than dbt declares."""

import pytest

from graph.impact.blast_radius import impact
from graph.lookup.stored_graph import StoredGraph, decode_spec
from tests.ingest.dbt.support import ingest
from tests.ingest.readers.dbt.support import declared, manifest, node, read_one, repo, statement

pytestmark = pytest.mark.django_db

ORDERS, USERS = "{{ source('raw', 'orders') }}", "{{ source('raw', 'users') }}"


def override(name, path):
    names = "a, b" if name == "source" else "a"
    return (
        f"{{% macro {name}({names}, database='lake') %}}{{% set rel = builtins.{name}({names}) %}}"
        f"{{{{ return(rel.replace_path({path})) }}}}{{% endmacro %}}"
    )


def project(name="source", path="database=database", adapter="postgres", **models):
    files = {f"models/{model}.sql": sql for model, sql in models.items()}
    return repo(files | {"macros/own.sql": override(name, path)}, adapter=adapter)


def specs():
    return {
        each.key: each for each in map(decode_spec, StoredGraph().versions().values_list("spec", flat=True))
    }


def untraced():
    return {key for key, spec in specs().items() if spec.is_model and not spec.traced}


def broken_by(column):
    return {each.node for each in impact(column, change="drop").affected}


@pytest.mark.parametrize(
    ("path", "adapter", "table"),
    [
        ("database=database", "postgres", "lake.raw.orders"),
        ("database=database", "bigquery", "lake.raw.orders"),
        ("schema='landing'", "snowflake", "db.landing.orders"),
        ("schema='landing'", "spark", "landing.orders"),
        ("identifier=rel.identifier ~ '_sample'", "postgres", "db.raw.orders_sample"),
    ],
)
def test_a_source_is_the_table_that_the_override_gives(path, adapter, table):
    reading = read_one(project(path=path, adapter=adapter, m=f"select o.users from {ORDERS} o"))
    assert declared(reading, "source.shop.raw.orders").name == table
    assert statement(reading).depends_on == (table,)


def test_a_model_over_an_overridden_source_is_traced():
    ingest(project(m=f"select id from {ORDERS}"))
    assert not untraced()
    assert "db.raw.orders" not in specs()
    assert broken_by("lake.raw.orders.id") == {"db.shop.m"}


def test_one_call_can_lead_elsewhere_than_the_rest():
    other = "select id from {{ source('raw', 'orders', database='old') }}"
    ingest(project(a=f"select id from {ORDERS}", b=f"select id from {ORDERS}", c=other))
    assert not untraced()
    assert broken_by("lake.raw.orders.id") == {"db.shop.a", "db.shop.b"}
    assert broken_by("old.raw.orders.id") == {"db.shop.c"}


def test_what_an_overridden_ref_reads_follows_from_the_model():
    models = {"base": f"select id, amount from {ORDERS}", "m": "select * from {{ ref('base') }}"}
    ingest(project("ref", "schema='published'", **models))
    assert not untraced()
    assert [column.name for column in specs()["db.shop.m"].columns] == ["id", "amount"]
    assert broken_by("db.raw.orders.amount") == {"db.shop.base", "db.published.base", "db.shop.m"}


def test_a_table_with_sql_of_its_own_does_not_follow_from_the_model():
    models = {
        "base": f"select id from {ORDERS}",
        "live": f"{{{{ config(alias='base', database='prod') }}}} select id from {USERS}",
        "m": "select id from {{ ref('base') }}",
    }
    ingest(project("ref", "database='prod'", **models))
    assert broken_by("db.shop.base.id") == set()
    assert broken_by("db.raw.users.id") == {"prod.shop.base", "db.shop.m"}


def test_a_source_that_another_project_builds_stays_behind_its_readers():
    ingest(project(m=f"select id from {ORDERS}"))
    ingest({"orders.sql": "create table db.raw.orders as select id from app.orders"})
    assert broken_by("app.orders.id") == {"db.raw.orders", "lake.raw.orders", "db.shop.m"}


@pytest.mark.parametrize(
    "sql",
    [
        f"-- depends_on: {ORDERS}\nselect id from {USERS}",
        f"{{% set unused = source('raw', 'orders') %}} select id from {USERS}",
        "{% set unused = source('raw', 'orders') %} select id from other.raw.orders",
        "{% set unused = source('raw', 'orders') %} select id from {{ this.schema }}.orders",
    ],
)
def test_a_parent_that_the_sql_does_not_read_is_still_reported(sql):
    ingest(project(m=sql))
    assert untraced() == {"db.shop.m"}
    assert "raw.orders, but its SQL does not show how" in str(specs()["db.shop.m"].blind_spots)


def compiled(sql, *parents, overridden=("source", "ref")):
    macros = {
        f"macro.shop.{name}": {"package_name": "shop", "macro_sql": override(name, "database=var('where')")}
        for name in overridden
    }
    nodes = (
        node("orders", kind="source", schema="raw"),
        node("old", kind="source", schema="archive", identifier="orders"),
        node("base", "select 1 as id"),
        node("m", sql, depends_on={"nodes": list(parents)}),
    )
    return {"manifest.json": manifest(*nodes, macros=macros)}


def test_a_manifest_is_followed_by_its_compiled_sql():
    sql = 'select o.id, b.id as b from "Lake"."raw"."orders" o, lake.shop.base b'
    ingest(compiled(sql, "source.shop.orders", "model.shop.base"))
    assert not untraced()
    assert "source.shop.orders" in specs()["lake.raw.orders"].handles
    assert broken_by("db.shop.base.id") == {"lake.shop.base", "db.shop.m"}


def test_a_name_stands_for_only_the_closest_parent():
    ingest(compiled("select id from lake.raw.orders", "source.shop.orders", "source.shop.old"))
    assert "it depends on db.archive.orders, but" in str(specs()["db.shop.m"].blind_spots)


def test_without_an_override_a_namesake_is_not_the_parent():
    ingest(compiled("select id from lake.raw.orders", "source.shop.orders", overridden=["ref"]))
    assert untraced() == {"db.shop.m"}
