import os
import subprocess
import sys

import pytest
from django.db import transaction

from graph.core.facts import Origin
from graph.impact.blast_radius import impact
from graph.lookup.stored_graph import StoredGraph
from graph.models import Build, Snapshot
from graph.questions.detail import detail
from graph.questions.walk import walk
from graph.state.confirmations import confirmations_among
from ingest.models.queries import Query
from tests.ingest.usage.support import as_csv, as_lines, job, ran
from tests.stored import edges, ingest, moment, nodes
from tests.support import sample

pytestmark = pytest.mark.django_db

PROJECT = {
    "models.sql": """
        create table raw.orders (id int, amount int, tax int, region text, email text);
        create table marts.orders as select id, amount, tax, region from raw.orders;
        create view marts.big as select id, amount from marts.orders where amount > 100;
    """,
    "tiles.csv": "dashboard,tile,tool,sql\n"
    'Sales,Revenue,Metabase,"select region, sum(amount) from marts.orders group by region"\n'
    "Sales,Latest,,select id from marts.orders where region = 'EU'\n",
}
TILE_AS_SENT = """-- Metabase:: userID: 7 queryType: MBQL queryHash: 9ab
SELECT "O"."REGION" AS "REGION", SUM("O"."AMOUNT") AS "sum" FROM "MARTS"."ORDERS" "O" WHERE "O"."ID" > 4 GROUP BY 1"""
BUILD = "create or replace table marts.orders as select id, amount, tax, region from raw.orders"
HISTORY = [
    ran(TILE_AS_SENT, user="BI", at="2024-03-20 09:00:00 +0000"),
    ran("select id from marts.orders where region = 'US' limit 2000", user="BI"),
    ran(BUILD, user="ETL", at="2024-03-21 02:00:00 +0000"),
    ran('/* {"app": "dbt", "node_id": "test.shop.x"} */ select count(*) from orders', user="ETL"),
    *(ran(f"select tax from orders where id > {m}", "FINANCE", f"2024-0{m}-01T08:00") for m in (1, 2, 3)),
    ran("insert into sandbox.totals (total) select sum(amount) from orders", user="ANA"),
]


def load_project():
    return ingest(PROJECT, dialect="snowflake")


def load_history(rows):
    return ingest({"history.csv": as_csv(rows)}, source="")


def readers():
    return sorted(key for key in nodes() if key.startswith("external:"))


def origins(key):
    return {(edge.source, edge.origin) for edge in StoredGraph().edges_into([key])[key]}


def confirmed():
    return {pair: seen.at for pair, seen in confirmations_among(StoredGraph(), nodes()).items()}


def test_an_undeclared_reader_shows_in_impact_for_the_columns_that_it_reads():
    load_project()
    summary = load_history(HISTORY)
    assert readers() == ["external:Queries by FINANCE"]
    assert "1 reader that nobody declared: Queries by FINANCE." in summary.notes
    assert detail("Queries by FINANCE").properties["repeats"] == "monthly"
    renamed = impact("marts.orders.tax", change="rename")
    assert [(each.node, each.effect) for each in renamed.affected] == [(readers()[0], "loud")]
    assert renamed.notify == ["FINANCE"]
    assert readers()[0] not in [each.node for each in impact("marts.orders.region", change="drop").affected]


def test_a_query_that_only_resembles_a_tile_is_a_reader():
    load_project()
    load_history(
        [
            ran("select region, amount from orders", user="NOTEBOOK"),
            ran("-- Metabase:: userID: 7\nselect max(tax) from orders", user="BI"),
        ]
    )
    assert readers() == ["external:Metabase by BI", "external:Queries by NOTEBOOK"]


def test_a_tools_own_housekeeping_and_a_developers_dbt_build_add_nothing():
    load_project()
    before = nodes()
    load_history(
        [
            ran("select distinct region from orders", user="METABASE_SVC"),
            ran('/* {"app": "dbt"} */ create table dev.dbt_ana.orders as select id from raw.orders'),
        ]
    )
    assert nodes() == before
    assert detail("marts.orders").last_used == moment("2024-03-21T06:30")


def test_an_alias_gives_a_reader_its_declared_name():
    declared = (
        "consumers: {Month-end: {tier: 1}}\naliases: {'external:Queries by FINANCE': 'external:Month-end'}"
    )
    ingest(PROJECT | {"lineage.yaml": declared}, dialect="snowflake")
    load_history(HISTORY)
    assert [each.node for each in impact("marts.orders.tax", change="drop").affected] == [
        "external:Month-end"
    ]
    assert detail("Month-end").last_used == moment("2024-03-01T08:00")


def test_use_and_confirmation_have_the_time_of_the_last_run():
    load_project()
    load_history([*HISTORY, ran("select id from big", at="2024-03-22T10:00Z")])
    assert detail("Revenue").last_used == moment("2024-03-20T09:00")
    assert detail("dashboard:Sales").last_used == moment("2024-03-21T06:30")
    assert detail("raw.orders").last_used == moment("2024-03-21T02:00")
    assert detail("marts.orders").last_used == moment("2024-03-22T10:00"), "through the view"
    assert detail("sandbox.totals").last_used is None
    (into_metric,) = (link for link in walk("Revenue").links if link.source == "marts.orders")
    assert into_metric.confirmed_at == moment("2024-03-20T09:00")
    assert confirmed()["raw.orders", "marts.orders"] == moment("2024-03-21T02:00")
    assert confirmed()["marts.orders", "marts.big"] == moment("2024-03-22T10:00")


def test_only_unexplained_writes_give_emitted_edges():
    load_project()
    load_history([*HISTORY, ran("insert into orders (id) select id from raw.fixes")])
    assert "marts.orders.amount -> prod.sandbox.totals.total" in edges()
    assert origins("prod.sandbox.totals") == {("marts.orders", Origin.EMITTED)}
    assert origins("marts.orders") == {("raw.orders", Origin.PARSED), ("prod.raw.fixes", Origin.EMITTED)}


def test_a_write_ends_when_its_table_is_rebuilt_or_dropped():
    load_project()
    earlier = "2024-03-01T00:00Z"
    load_history(
        [
            ran("create table orders as select * from raw.old_orders", at=earlier),
            ran(BUILD),
            ran("create table scratch as select id from orders", at=earlier),
            ran("drop table scratch"),
        ]
    )
    assert [key for key in nodes() if key.startswith("prod.")] == []


def test_temporary_tables_are_traced_through():
    load_project()
    load_history(
        [
            ran("create temporary table picked as select tax as t from orders"),
            ran("create table sandbox.taxes as select t from picked"),
            ran("create or replace table orders__dbt_tmp41 as select id, amount from raw.orders", "ETL"),
            ran("insert into orders (id, amount) select id, amount from orders__dbt_tmp41", "ETL"),
        ]
    )
    assert "marts.orders.tax -> prod.sandbox.taxes.t" in edges()
    assert [key for key in nodes() if key.startswith("prod.")] == ["prod.sandbox.taxes"]
    assert ("raw.orders", "marts.orders") in confirmed()


def test_a_copy_in_another_database_regroups_nothing_until_an_alias_settles_it():
    load_project()
    before = edges()
    summary = load_history(
        [ran("select tax from orders"), ran("select id from orders", "DEV", DATABASE_NAME="DEV")]
    )
    assert edges() == before
    assert any("dev.marts.orders and prod.marts.orders" in note for note in summary.notes)
    ingest({"lineage.yaml": "aliases:\n  prod.marts.*: marts.*\n"}, source="names")
    assert readers() == ["external:Queries by ANA"]


def test_a_query_that_does_not_parse_counts_by_table():
    load_project()
    load_history([ran("select tax from orders where (((")])
    (affected,) = impact("marts.orders.tax", change="drop").affected
    assert (affected.node, affected.effect) == ("external:Queries by ANA", "unknown")


def test_sending_history_again_changes_nothing():
    def stored():
        return Build.objects.count(), Snapshot.objects.count(), list(Query.objects.order_by("id").values())

    load_project()
    load_history(HISTORY)
    before = stored()
    load_history(HISTORY[::-1][:5])
    assert stored() == before


def test_the_order_of_arrival_does_not_matter_even_for_past_periods():
    def graph_after(*steps):
        with transaction.atomic():
            notes = [note for step in steps for note in step().notes]
            found = nodes(), edges(), edges("2024-03-01"), confirmed(), detail("raw.orders").last_used
            transaction.set_rollback(True)
        assert not any("Another source" in note for note in notes)
        return found

    early, late = (lambda: load_history(HISTORY[:5])), (lambda: load_history(HISTORY[5:]))
    assert graph_after(load_project, lambda: load_history(HISTORY)) == graph_after(late, early, load_project)


def test_the_bigquery_sample_gives_lineage_from_history_alone():
    path = sample("bi/query-history/datahub-bigquery/query_log.json")
    summary = ingest({"log.json": path.read_bytes()}, source="")
    assert summary.problems == []
    dataset = "gcp-staging.smoke_test_db"
    assert f"{dataset}.base_table.revenue -> {dataset}.lineage_from_base.revenue" in edges()
    assert len(readers()) == 2


def test_no_literal_or_comment_reaches_the_data_folder(tmp_path):
    secrets = [f"zebra{n}" for n in range(13)] + ["8675309"]
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    (inputs / "models.sql").write_text(PROJECT["models.sql"])
    rows = [
        ran("select tax as kept_alias from orders -- zebra0\nwhere region = 'zebra1' and id = 8675309"),
        ran("insert into sandbox.t select $$zebra2$$ as a, id from orders /* zebra3 */", QUERY_TAG="zebra4"),
        ran("select id from orders where (( region = 'zebra5"),
        ran('select id from orders where region = "zebra6"', EXECUTION_STATUS="FAIL"),
        ran("alter user ana set password = zebra7"),
        ran("copy into sandbox.u from @landing/zebra8/ pattern = 'zebra9'"),
    ]
    (inputs / "history.csv").write_text(as_csv(rows) + "zebra10,2\n")
    (inputs / "jobs.jsonl").write_text(as_lines([job('select "zebra11", id from sales.x # zebra12')]))
    home = tmp_path / "home"
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("WALKBACK", "DJANGO"))
    }
    done = subprocess.run(
        [sys.executable, "manage.py", "ingest", str(inputs), "--dialect", "snowflake", "--json"],
        env=inherited | {"WALKBACK_HOME": str(home)},
        capture_output=True,
        check=True,
    )
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"kept_alias" in stored
    assert [each for each in secrets if each.encode() in stored + done.stdout + done.stderr] == []
