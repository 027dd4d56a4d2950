"""Which spellings become one node."""

import pytest

from graph.questions.detail import detail
from tests.stored import edges, ingest, nodes

pytestmark = pytest.mark.django_db


def test_a_shorter_name_joins_the_only_table_that_it_can_mean():
    ingest({"ddl.sql": 'create table Shop.Sales."orders" (id int)'}, source="ddl")
    ingest({"m.sql": "create view v as select * from ORDERS union all select * from sales.orders"})
    assert edges() == {"shop.sales.orders.id -> v.id"}


def test_a_name_that_could_mean_two_tables_joins_neither_and_suggests_both():
    summary = ingest(
        {
            "ddl.sql": "create table eu.orders (id int); create table us.orders (id int)",
            "v.sql": "select * from orders",
        }
    )
    assert summary.models_traced == 0
    assert detail("orders").similar == ["eu.orders", "us.orders"]


def test_the_dialects_default_schema_settles_it():
    ingest(
        {
            "ddl.sql": "create table public.orders (id int); create table old.orders (id int)",
            "v.sql": "select * from orders",
        }
    )
    assert edges() == {"public.orders.id -> v.id"}


def test_a_search_path_reads_from_the_first_schema_that_has_the_table():
    ingest(
        {
            "ddl.sql": "create table b.orders (id int)",
            "v.sql": "set search_path to a, b; create view v as select * from orders",
        }
    )
    assert set(nodes()) == {"a.v", "b.orders"}


def test_a_model_is_not_the_raw_table_of_the_same_name_that_it_is_built_on():
    ingest(
        {
            "stg_customers.sql": "select id from raw.customers",
            "stg_orders.sql": "select id from raw.orders",
            "customers.sql": "select c.id from analytics.stg_customers c join analytics.stg_orders o on true",
            "payments.sql": "select id from raw.payments",
        }
    )
    assert edges() == {
        "raw.customers.id -> analytics.stg_customers.id",
        "raw.orders.id -> analytics.stg_orders.id",
        "analytics.stg_customers.id -> customers.id",
        "raw.payments.id -> payments.id",
    }


def test_folders_that_only_sort_files_give_way_to_the_schema_that_they_are_read_from():
    summary = ingest(
        {
            "staging/orders.sql": "select id from raw.orders",
            "staging/users.sql": "select id from raw.users",
            "marts/both.sql": "select * from analytics.orders union all select * from analytics.users",
        }
    )
    assert edges() == {
        "raw.orders.id -> analytics.orders.id",
        "raw.users.id -> analytics.users.id",
        "analytics.orders.id -> marts.both.id",
        "analytics.users.id -> marts.both.id",
    }
    assert detail("staging.orders").node == "analytics.orders"
    assert "staging.orders to be analytics.orders" in summary.notes[-1]


def test_two_tables_that_one_source_creates_stay_two():
    ingest({"a.sql": "create table orders (a int); create table archive.orders (b int)"})
    assert set(nodes()) == {"orders", "archive.orders"}


def test_an_alias_joins_a_whole_schema_and_its_checks():
    ingest({"ddl.sql": "create table prod.orders (id int)", "v.sql": "select * from dev.orders"})
    assert "dev.orders" in nodes()
    ingest({"lineage.yaml": "aliases:\n  dev.*: prod.*\n"}, source="aliases")
    assert edges() == {"prod.orders.id -> v.id"}
    assert detail("dev.orders").node == "prod.orders"


def test_tables_that_read_each_other_still_resolve():
    summary = ingest(
        {
            "a.sql": "create table s.a as select x.id, b.id as previous from raw.x left join s.b on true",
            "b.sql": "create table s.b as select * from s.a",
        }
    )
    assert (summary.models, summary.models_traced) == (2, 2)
    assert "s.a.previous -> s.b.previous" in edges()


def test_a_later_migration_alters_a_table_made_in_another_file():
    ingest(
        {
            "001.sql": "create table s.t (id int, old int, gone int)",
            "002.sql": "alter table s.t add column added int",
            "003.sql": "alter table s.t drop column gone",
            "v.sql": "create view s.v as select * from s.t",
        }
    )
    assert [column.name for column in nodes()["s.v"].columns] == ["id", "old", "added"]


def test_a_column_renamed_in_a_later_file_keeps_its_inputs():
    ingest(
        {
            "001.sql": "create table s.t as select a, b from raw.x",
            "002.sql": "alter table s.t rename column a to c",
            "003.sql": "alter table s.t drop column b",
        }
    )
    assert edges() == {"raw.x.a -> s.t.c"}


def test_ddl_and_literal_rows_are_no_models_but_an_insert_select_is():
    summary = ingest(
        {
            "a.sql": "create table a (x int); insert into a values (1); create table b (y int); insert into b select x from a"
        }
    )
    assert (summary.models, summary.models_traced) == (1, 1)
    assert edges() == {"a.x -> b.y"}


@pytest.mark.parametrize(("dialect", "joined"), [("clickhouse", False), ("redshift", True), ("", True)])
def test_a_table_of_one_database_is_not_its_namesake_in_another_kind(dialect, joined):
    ingest({"live.sql": "create table carriers (id int); create view v as select id from carriers"}, "live")
    ingest({"batch.sql": "create table silver.carriers as select 1 as id"}, "batch", dialect=dialect)
    assert ("carriers" not in nodes()) == joined


def test_a_query_that_steers_psql_is_no_namesake_of_the_scripts_table():
    script = "select true as due \\gset\n\\if :due\ncreate view live as select 1 as n;\n\\endif\n"
    ingest({"stream/live.sql": script})
    assert set(nodes()) == {"live"}
