"""Against real PostgreSQL and DuckDB. For Snowflake and BigQuery, against replies shaped as documented."""

from datetime import timedelta

import duckdb
import psycopg
import pytest
import sqlglot

from graph import models
from graph.models.incidents import Incident
from graph.probes.drivers import Fetched
from graph.questions.walk import walk
from lineage_web.incidents import apply_rule
from tests.ingest.feeds.support import everything_stored
from tests.stored import ingest, moment, nodes


@pytest.fixture(params=["duckdb", "postgresql"])
def run(request, site, settings, tmp_path):
    """Runs SQL as the warehouse's owner."""
    is_duck = request.param == "duckdb"
    url = f"duckdb:///{tmp_path}/dw.duckdb" if is_duck else request.getfixturevalue("postgres_url")
    settings.WALKBACK_WAREHOUSES = {"default": url}
    site.configure(dw={"kind": "warehouse", "schemas": ["Fed"]})

    def execute(sql):
        with (
            duckdb.connect(tmp_path / "dw.duckdb") if is_duck else psycopg.connect(url, autocommit=True) as db
        ):
            db.execute(sql)
            if not is_duck:
                db.execute("select pg_stat_force_next_flush()")

    execute('create schema fed; create table fed."Orders" (id int not null, amount numeric(9, 2), note text)')
    execute.is_duck = is_duck
    yield execute
    execute("drop schema if exists fed cascade")


def add(count):
    return f'insert into fed."Orders" (id, amount) select n, 5 from generate_series(1, {count}) as g(n)'


def loads():
    return [(f"{each.period_start:%d}", each.rows) for each in models.Load.objects.order_by("loaded_at")]


def test_columns_arrive_and_their_drift_is_evidence(site, run):
    ingest({"net.sql": "create table mart.net as select sum(amount) as net from fed.orders"})
    run('create view fed."a, ""view""" as select id from fed."Orders"')
    assert (site.sync().error, site.report.notes) == ("", [])
    (orders,) = (spec for key, spec in nodes().items() if key.endswith("fed.orders"))
    assert [(each.name, each.not_null) for each in orders.columns[:2]] == [("id", True), ("amount", False)]
    assert orders.complete
    assert len(nodes()) == 3
    stored = models.Snapshot.objects.count()
    site.wait(days=1)
    assert (models.Snapshot.objects.count(), loads()) == (stored, [])
    run('alter table fed."Orders" alter amount type int')
    site.wait(days=1)
    (change,) = walk("mart.net.net", "2024-03-22").changes
    assert change.kind == "schema"
    assert "(9,2) to integer" in change.summary


def test_volume_and_freshness_with_no_checks_at_all(site, run):
    site.sync()
    for count in (100, 104, 97, 101, 99, 102, 200):
        run(f'delete from fed."Orders"; {add(count)}')
        site.wait(days=1)
        site.sync()
    assert loads() == [(str(20 + n), count) for n, count in enumerate((100, 104, 97, 101, 99, 102, 200))]
    assert "200 rows, where about" in str(walk("fed.orders", "2024-03-26").suspects[0].evidence)
    site.wait(days=1, hours=8)
    assert "A load was due" in str(walk("fed.orders", "2024-03-27").suspects[0].evidence)


def test_an_update_is_a_load_and_a_table_that_never_rests_has_one_a_day(site, run):
    run(add(10))
    site.sync()
    for _ in range(8):
        run('update fed."Orders" set amount = amount + 1')
        site.wait(hours=3)
    assert loads() == [("19", 10)] * 3 + [("20", 10)]


def test_a_warehouse_that_shows_nothing_or_is_away_changes_nothing(site, run, settings, tmp_path):
    site.sync()
    run("drop schema fed cascade")
    assert "sees no table" in site.sync().error
    away = (
        f"duckdb:///{tmp_path}/none"
        if run.is_duck
        else f"postgresql://reader:open-sesame@/dw?host={tmp_path}"
    )
    settings.WALKBACK_WAREHOUSES = {"default": away}
    assert (site.sync().status, len(nodes())) == ("failing", 1)
    assert "open-sesame" not in everything_stored()


@pytest.mark.parametrize("run", ["postgresql"], indirect=True)
def test_partitions_count_as_their_table_and_materialized_views_are_tables(site, run):
    run("""create table fed.events (day int) partition by list (day);
        create materialized view fed.total as select count(*) as n from fed.events""")
    site.sync()
    run("""create table fed.events_1 partition of fed.events for values in (1);
        insert into fed.events values (1), (1); refresh materialized view fed.total""")
    site.wait(days=1)
    assert sorted(key.rpartition(".")[2] for key in nodes()) == ["events", "orders", "total"]
    assert sorted(loads()) == [("20", 1), ("20", 2)]


@pytest.mark.parametrize(
    ("dialect", "place"), [("snowflake", '"DW".information_schema.'), ("bigquery", "`dw`.`region-eu`.INFO")]
)
def test_a_warehouse_that_keeps_times_gives_loads_at_those_times(site, settings, monkeypatch, dialect, place):
    altered = moment("2024-03-20T05:10")

    class Documented:
        def fetch(self, sql, max_rows, seconds):
            assert place in sql
            assert "it's" in {
                each.this for each in sqlglot.parse_one(sql, dialect).find_all(sqlglot.exp.Literal)
            }
            row = ("ID", 1, "NUMBER(38,0)", "NO", None) if "column_name" in sql else (42, altered)
            return Fetched([], [("DW", "RAW", "ORDERS", *row)])

    Documented.dialect = dialect
    settings.WALKBACK_WAREHOUSES = {"default": ""}
    monkeypatch.setattr("ingest.feeds.warehouse.driver_for", lambda _: Documented())
    site.configure(dw={"kind": "warehouse", "database": "dw", "region": "EU", "schemas": ["raw", "it's"]})
    assert (site.sync().error, list(nodes())) == ("", ["dw.raw.orders"])
    site.wait(days=1)
    altered += timedelta(days=1)
    site.sync()
    assert loads() == [("19", 42), ("20", 42)]
    assert models.Load.objects.latest("loaded_at").loaded_at == altered


def test_a_load_is_not_missing_while_its_feed_cannot_see_it(site, run, settings):
    site.sync()
    for _ in range(8):
        run(add(100))
        site.wait(days=1)
        apply_rule()
    working, settings.WALKBACK_WAREHOUSES = settings.WALKBACK_WAREHOUSES, {}
    site.wait(days=1, hours=12)
    apply_rule()
    assert [each.origin for each in Incident.objects.all()] == ["outside:feed:dw"]
    settings.WALKBACK_WAREHOUSES = working
    site.wait(hours=1)
    apply_rule()
    assert Incident.objects.get(resolved_at=None).summary["title"].endswith("load missing")
