"""Charts are lowered to SQL that gives their numbers, with DuckDB as the judge."""

import duckdb
import pytest

from graph.sql.resolving import resolve
from tests.ingest.readers.bi_facts import lineage
from tests.ingest.readers.superset.bundle import DDL, chart, dashboard, database, dataset, native, read, where

ROWS = """insert into shop.orders values
    (1, 10, 4, 'north', 'paid', '2024-03-01 10:00'), (2, 20, 5, 'north', 'open', '2024-03-09 10:00'),
    (3, 40, 1, 'o''hare', 'paid', '2024-04-02 10:00'), (4, 80, 70, null, 'paid', current_date - 2)"""
MARGIN = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "margin"}}
NORTH = {"filters": [{"col": "region", "op": "IN", "val": ["north"]}]}


@pytest.fixture(scope="module")
def rows():
    with duckdb.connect() as connection:
        connection.execute(f"create schema shop; {DDL}; {ROWS}")
        yield lambda found: connection.execute(found.statement("Chart").sql.text).fetchall()


@pytest.mark.parametrize(
    ("condition", "revenue"),
    [
        (where("status", "==", "paid"), 130),
        (where("region", "IN", ["o'hare", None]), 120),
        (where("region", "NOT IN", ["north", "<NULL>"]), 40),
        (where("region", "IS NULL"), 80),
        (where("region", "ILIKE", "N%"), 30),
        (where("margin", ">", "10"), 60),
        (where("dropped_column", "==", 1), 150),
        (where("placed_at", "TEMPORAL_RANGE", "No filter"), 150),
        (where("placed_at", "TEMPORAL_RANGE", "Last week"), 80),
        (where("placed_at", "TEMPORAL_RANGE", "2024-03-02T00:00:00 : 2024-04-02"), 20),
        (where("placed_at", "TEMPORAL_RANGE", " : 2024-03-05"), 10),
        (where("placed_at", "TEMPORAL_RANGE", 'DATEADD(DATETIME("now"), -1, quarter) : now'), 80),
        ({"expressionType": "SQL", "clause": "WHERE", "sqlExpression": "id = 1 or id = 2 -- two"}, 30),
    ],
)
def test_filters_keep_the_rows_that_superset_keeps(rows, condition, revenue):
    assert rows(read([chart(metric="revenue", adhoc_filters=[condition])])) == [(revenue,)]


def test_a_time_series_is_grouped_by_its_grain(rows):
    spring = where("placed_at", "TEMPORAL_RANGE", "2024-01-01 : 2024-06-01")
    params = {"x_axis": "placed_at", "time_grain_sqla": "P1M", "metrics": [MARGIN], "adhoc_filters": [spring]}
    found = read([chart("echarts_timeseries_line", **params, rolling_type="cumsum")])
    assert {str(month)[:10]: margin for month, margin in rows(found)} == {"2024-03-01": 21, "2024-04-01": 39}
    assert found.lineage("Chart")[0] == {"shop.orders.amount", "shop.orders.cost", "shop.orders.placed_at"}
    assert found.nodes["Chart"].period_column == "placed_at"
    assert "rolling window" in found.nodes["Chart"].unread[0]


def test_a_table_reads_only_the_settings_of_its_mode(rows):
    params = {"all_columns": ["id"], "groupby": ["status"], "metrics": ["revenue"], "row_limit": "1"}
    raw = chart("table", query_mode="raw", order_by_cols=['["margin", false]'], **params)
    assert rows(read([raw])) == [(3,)]
    assert rows(read([chart("table", query_mode="aggregate", **params)])) == [("paid", 130)]


def test_a_mixed_chart_has_two_queries():
    found = read([chart("mixed_timeseries", x_axis="status", metrics=["revenue"], metrics_b=[MARGIN])])
    first, second = (lineage(each)[0] for each in found.statements("Chart"))
    assert second - first == {"shop.orders.cost"}


def test_a_plugin_chart_is_read_from_its_saved_query_or_marked():
    plugin = chart("our_plugin", metric="revenue", lanes=["region"])
    assert "not known" in read([plugin]).statement("Chart").gap
    saved = plugin | {"query_context": '{"queries": [{"columns": ["region"], "metrics": ["revenue"]}]}'}
    assert read([saved]).lineage("Chart")[0] == {"shop.orders.amount", "shop.orders.region"}


@pytest.mark.parametrize(
    ("given", "revenue", "deciding"),
    [
        (native("region", NORTH), 30, {"shop.orders.region"}),
        (native("region"), 150, {"shop.orders.region"}),
        (native("region", NORTH, scope={"rootPath": ["TAB-1"], "excluded": [1]}), 150, set()),
        (native("region", NORTH, scope={"rootPath": ["TAB-2"]}), 150, set()),
        (native("elsewhere", {"filters": [{"col": "elsewhere", "op": "IN", "val": [1]}]}), 150, set()),
        (native(default={"time_range": "Last week"}), 80, {"shop.orders.placed_at"}),
    ],
)
def test_a_dashboards_filters_reach_the_charts_in_their_scope(rows, given, revenue, deciding):
    inert = where("placed_at", "TEMPORAL_RANGE", "No filter")
    found = read([chart(metric="revenue", adhoc_filters=[inert])], boards=[dashboard(given)])
    assert rows(found) == [(revenue,)]
    assert found.lineage("Chart")[1] == deciding


def test_a_filter_that_is_only_offered_is_no_part_of_the_metrics_definition():
    paid = chart(metric="revenue", adhoc_filters=[where("status", "==", "paid")])
    (write,) = resolve(read([paid], boards=[dashboard(native("region"))]).statement("Chart").sql, {}).writes
    assert write.shape.filters == ("status = 'paid'",)


def test_a_default_that_one_of_its_dashboards_lacks_is_only_offered(rows):
    found = read(boards=[dashboard(native("region", NORTH)), dashboard(title="Other")])
    assert rows(found) == [(150,)]
    assert "different defaults" in found.nodes["Chart"].unread[0]


FILTERED = """select * from shop.orders where true
{% if filter_values('area') %} and region in {{ filter_values('area') | where_in }} {% endif %}
and id >= {{ lowest }};"""


def test_jinja_sees_the_filters_that_are_set_and_keeps_those_on_offer(rows):
    data = dataset(sql=FILTERED, template_params='{"lowest": 2}')
    chosen = native("area", {"filters": [{"col": "area", "op": "IN", "val": ["o'hare"]}]})
    assert rows(read(data=data, boards=[dashboard(chosen)])) == [(40,)]
    offered = read(data=data, boards=[dashboard(native("area"))])
    assert rows(offered) == [(140,)]
    assert offered.lineage("Chart")[1] == {"shop.orders.region", "shop.orders.id"}
    assert read(data=data).lineage("Chart")[1] == {"shop.orders.id"}


def test_an_offer_does_not_displace_the_branch_that_runs_without_it(rows):
    sql = """select * from shop.orders where true {% if filter_values('region') %}
        and region in {{ filter_values('region') | where_in }} {% else %} and region = 'north' {% endif %}"""
    assert rows(read(data=dataset(sql=sql), boards=[dashboard(native("region"))])) == [(30,)]


def test_jinja_can_take_the_time_filter_over_and_use_saved_metrics(rows):
    sql = """{% set t = get_time_filter(remove_filter=True) %}
        select amount from shop.orders where placed_at >= {{ t.from_expr }}"""
    doubled = {"expressionType": "SQL", "sqlExpression": "2 * {{ metric('revenue') }}"}
    recent = where("placed_at", "TEMPORAL_RANGE", "Last week")
    assert rows(read([chart(metric=doubled, adhoc_filters=[recent])], dataset(sql=sql))) == [(160,)]


def test_a_sites_own_macro_keeps_the_columns_that_it_is_given():
    column = {"label": "State", "sqlExpression": "{{ translated('status', 'fr') }}"}
    found = read([chart("pie", groupby=[column], metric="revenue")])
    assert found.lineage("Chart")[0] == {"shop.orders.amount", "shop.orders.status"}
    assert "translated" in found.nodes["Chart"].unread[0]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select {{ 'a' * 10**9 }}", "was stopped"),
        ("select {% if %}", "could not be rendered"),
        ("select * from {{ dataset(7) }}", "was stopped"),
        ("select * from {{ dataset(8) }}", "dataset 8"),
        ("{% include '../outside.sql' %}", "was not given"),
    ],
)
def test_jinja_that_cannot_run_leaves_the_tile_with_the_reason(sql, reason):
    assert reason in read(data=dataset(sql=sql)).statement("Chart").gap


@pytest.mark.parametrize(
    ("uri", "table"),
    [
        ("postgresql+psycopg2://me:p@ss@db:5432/dwh?sslmode=require", "dwh.shop.orders"),
        ("snowflake://me:x@account/DWH/public?role=r", "dwh.shop.orders"),
        ("bigquery://project", "project.shop.orders"),
        ("mssql+pymssql://me:x@db/dwh", "dwh.shop.orders"),
        ("mysql://me:x@db/other", "shop.orders"),
        ("clickhousedb://${USER}:${PASSWORD}@db/other", "shop.orders"),
        ("oracle://me:x@db/service", "shop.orders"),
    ],
)
def test_the_uri_gives_dialect_and_database(uri, table):
    recent = where("placed_at", "TEMPORAL_RANGE", "previous calendar month")
    params = {"x_axis": "placed_at", "time_grain_sqla": "P1W", "metrics": ["revenue"], "row_limit": 9}
    found = read([chart("echarts_area", adhoc_filters=[recent], **params)], db=database(uri))
    assert found.lineage("Chart")[0] == {f"{table}.amount", f"{table}.placed_at"}
    assert "@" not in repr(found.facts)
