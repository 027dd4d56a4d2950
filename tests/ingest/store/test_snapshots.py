import itertools

import pytest
from django.db import transaction

from graph import models
from graph.lookup.stored_graph import StoredGraph
from graph.questions.walk import walk
from ingest.common.errors import UnusableInput
from ingest.store import spans
from tests.stored import InlineRunner, edges, ingest, nodes

pytestmark = pytest.mark.django_db

DDL = "create table raw.orders (id int, amount int, tax int);"
NET = "create table mart.totals as select amount as total from raw.orders"
GROSS = "create table mart.totals as select amount + tax as total from raw.orders"
TILES = "dashboard,tile,sql\nSales,Total,select sum(total) as t from mart.totals\n"


def test_stars_expand_whatever_the_order_of_the_files():
    summary = ingest(
        {
            "a.sql": "create view mart.c as select * from mart.b",
            "b.sql": "create view mart.b as select * from raw.orders",
            "z.sql": DDL,
        }
    )
    assert (summary.models, summary.models_traced, summary.problems) == (2, 2, [])
    assert [column.name for column in nodes()["mart.c"].columns] == ["id", "amount", "tax"]


def test_a_star_in_one_source_follows_a_new_column_in_another():
    ingest({"ddl.sql": DDL}, source="warehouse", at="2024-01-01")
    ingest(
        {"tiles.csv": "dashboard,tile,sql\nSales,All,select * from raw.orders\n"},
        source="bi",
        at="2024-01-01",
    )
    ingest({"ddl.sql": DDL.replace("tax int", "tax int, coupon text")}, source="warehouse", at="2024-02-01")
    assert nodes()["tile:Sales/All"].column("coupon")
    assert not nodes("2024-01-15")["tile:Sales/All"].column("coupon")


def test_what_a_new_snapshot_no_longer_holds_ends_but_stays_in_the_past():
    ingest({"ddl.sql": DDL, "totals.sql": NET}, at="2024-01-01")
    ingest({"ddl.sql": DDL}, at="2024-02-01")
    assert "mart.totals" not in nodes()
    assert "mart.totals" in nodes("2024-01-31T23:59")
    assert "mart.totals" in nodes("2020-01-01")


def test_one_source_never_overwrites_another():
    ingest({"ddl.sql": DDL, "totals.sql": NET}, source="one")
    ingest({"more.sql": "insert into mart.totals select tax from raw.orders"}, source="two")
    assert edges() == {"raw.orders.amount -> mart.totals.total", "raw.orders.tax -> mart.totals.total"}


def test_history_is_the_same_in_every_order_of_arrival():
    arrivals = [
        ({"ddl.sql": DDL, "totals.sql": NET}, "models", "2024-01-01"),
        ({"ddl.sql": DDL, "totals.sql": GROSS}, "models", "2024-02-01"),
        ({"ddl.sql": DDL, "totals.sql": "create table mart.totals as select ("}, "models", "2024-03-01"),
        ({"tiles.csv": TILES}, "bi", "2024-02-15"),
    ]
    histories = []
    for order in itertools.permutations(arrivals):
        with transaction.atomic():
            for files, source, at in order:
                ingest(files, source, at)
            moments = ("2023-06-01", "2024-01-15", "2024-02-10", "2024-02-20", "2024-03-05")
            histories.append([(nodes(at), edges(at)) for at in moments])
            transaction.set_rollback(True)
    assert all(history == histories[0] for history in histories)
    assert ["raw.orders.tax -> mart.totals.total" in found for _, found in histories[0]] == [
        False,
        False,
        True,
        True,
        True,
    ]


def test_ingesting_the_same_again_parses_and_stores_nothing():
    files = {"ddl.sql": DDL, "totals.sql": NET, "tiles.csv": TILES}
    ingest(files)
    kinds = (models.StoredStatement, models.NodeVersion, models.Edge, models.Span, models.Contents)
    before = [kind.objects.count() for kind in kinds]
    runner = InlineRunner()
    summary = ingest(files, runner=runner)
    assert [kind.objects.count() for kind in kinds] == before
    assert (runner.items, summary.models_traced, summary.sources[0].changed) == (0, 1, False)


def test_one_changed_file_is_the_only_one_parsed_again():
    files = {f"m{n}.sql": f"create view mart.m{n} as select id from raw.orders" for n in range(20)}
    ingest({**files, "ddl.sql": DDL})
    runner = InlineRunner()
    ingest(
        {**files, "ddl.sql": DDL, "m3.sql": "create view mart.m3 as select tax from raw.orders"},
        runner=runner,
    )
    assert runner.items == 2  # Split, then resolved.


def test_a_failure_while_publishing_leaves_the_old_graph_whole(monkeypatch):
    ingest({"ddl.sql": DDL, "totals.sql": NET})
    before = nodes(), edges()

    def full_disk(*args):
        raise OSError("no space left")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(spans, "insert", full_disk)
        ingest({"ddl.sql": DDL, "totals.sql": GROSS, "tiles.csv": TILES})
    assert (nodes(), edges()) == before
    assert models.Snapshot.objects.count() == 1
    assert ingest({"ddl.sql": DDL, "totals.sql": GROSS, "tiles.csv": TILES}).tiles_traced == 1


def test_a_reader_keeps_the_build_that_it_began_with():
    ingest({"ddl.sql": DDL, "totals.sql": NET}, at="2024-01-01")
    reader = StoredGraph()
    ingest({"ddl.sql": DDL, "totals.sql": GROSS}, at="2024-01-01")
    assert {edge.source_column for edge in reader.edges_into(["mart.totals"])["mart.totals"]} == {
        "amount",
        "",
    }


@pytest.mark.parametrize(
    "broken",
    [
        "create table mart.totals as select amount +",
        "craete table mart.totals as select 1",
        b"\x00\x01\x02\x03\xff",
    ],
)
def test_a_file_that_stops_parsing_keeps_its_last_good_lineage(broken):
    ingest({"ddl.sql": DDL, "totals.sql": NET})
    for extra in ("", "create table other (a int)"):
        summary = ingest({"ddl.sql": DDL, "totals.sql": broken, "other.sql": extra})
        assert (summary.models, summary.models_traced) == (1, 0)
        assert summary.problems[0].file == "totals.sql"
        assert edges() == {"raw.orders.amount -> mart.totals.total"}
        assert "totals.sql can no longer be read" in walk("totals.total").hops[0].out_of_date
    ingest({"ddl.sql": DDL, "totals.sql": GROSS})
    assert walk("totals.total").hops[0].out_of_date == ""


def test_deleting_a_broken_file_ends_what_it_held():
    ingest({"ddl.sql": DDL, "totals.sql": NET})
    ingest({"ddl.sql": DDL, "totals.sql": NET + " where ("})
    ingest({"ddl.sql": DDL})
    assert set(nodes()) == {"raw.orders"}


def test_a_tile_that_stops_parsing_is_kept_while_a_deleted_one_ends():
    ingest({"ddl.sql": DDL, "totals.sql": NET, "tiles.csv": TILES + "Sales,Other,select 1\n"})
    summary = ingest({"ddl.sql": DDL, "totals.sql": NET, "tiles.csv": TILES.replace("sum(total)", "sum(")})
    assert (summary.tiles, summary.tiles_traced) == (1, 0)
    assert "tile:Sales/Other" not in nodes()
    assert walk("tile:Sales/Total").hops[-1].node == "raw.orders"


def test_an_ingest_with_nothing_usable_loses_nothing():
    ingest({"ddl.sql": DDL, "totals.sql": NET})
    for files in ({"notes.txt": "hello"}, {"manifest.json": '{"metadata": {\n"dbt'}):
        with pytest.raises(UnusableInput):
            ingest(files)
        assert edges() == {"raw.orders.amount -> mart.totals.total"}


def test_the_newer_of_two_exports_of_a_tile_is_believed():
    ingest({"ddl.sql": DDL, "tiles.csv": TILES}, source="old", at="2024-01-01")
    ingest(
        {"tiles.csv": "dashboard,tile,sql\nSales,Total,select sum(tax) from raw.orders\n"},
        source="new",
        at="2024-02-01",
    )
    assert [hop.node for hop in walk("tile:Sales/Total").hops][2:] == ["raw.orders"]


def test_a_second_source_of_one_table_is_noted_and_not_backdated():
    ingest({"ddl.sql": DDL, "totals.sql": NET, "tiles.csv": TILES}, source="folder", at="2024-01-01")
    edited = {"totals.sql": GROSS, "tiles.csv": TILES.replace("sum(", "avg(")}
    summary = ingest(edited, source="file", at="2024-02-01T12:00")
    assert "Another source also defines mart.totals" in summary.notes[-1]
    assert edges("2024-01-15") == edges("2020-01-01") != edges()
    assert {each.node for each in walk("sales/total", "2024-02-01").suspects} == {
        "mart.totals",
        "tile:Sales/Total",
    }


def test_state_sent_twice_changes_nothing_and_may_come_before_the_graph():
    state = {
        "checks.csv": "dataset,check,status,period\ntotals,not_null,fail,2024-03-21\n",
        "loads.csv": "dataset,period,loaded_at\nMART.Totals,2024-03-21,2024-03-22 06:00\n",
    }
    assert "matching no node" in ingest(state).notes[-1]
    ingest({"ddl.sql": DDL, "totals.sql": NET})
    ingest(state)
    assert (models.Check.objects.count(), models.Load.objects.count()) == (1, 1)
    hop = walk("mart.totals", "2024-03-21").hops[0]
    assert (hop.state.status, len(hop.state.loads)) == ("failed", 1)


def test_credentials_and_unstorable_text_never_reach_the_database():
    summary = ingest(
        {
            "v.sql": "select pgp_sym_decrypt(card::bytea, 'hunter2') from raw.orders",
            "load.sql": "copy raw.orders from 's3://b/o' credentials 'aws_access_key_id=AKIAX;aws_secret_access_key=hunter2';",
            "tiles.json": '[{"dashboard": "A\\u0000", "tile": "B\\ud800", "sql": "select 1", "url": "https://bot:hunter2@bi.example/1"}]',
            "loads.csv": "dataset,period,loaded_at,status,error\nraw.orders,2024-03-21,2024-03-22,failed,postgres://etl:hunter2@db/x refused mysql -uetl -phunter2 --password hunter2\n",
        },
        dialect="redshift",
    )
    from django.apps import apps

    stored = [row for model in apps.get_models() for row in model.objects.values_list()]
    dump = b"".join(
        bytes(v) if isinstance(v, bytes | memoryview) else str(v).encode() for row in stored for v in row
    )
    assert (summary.tiles, summary.loads) == (1, 1)
    assert b"s3://b/o" in dump
    assert b"hunter2" not in dump
