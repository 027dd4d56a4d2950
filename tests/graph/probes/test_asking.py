import subprocess
import sys

import pytest
from sqlglot import parse_one

from graph.models.probes import ProbeQuery
from graph.probes.asking import Limits
from graph.probes.connections import asker_for
from graph.probes.drivers import BadWarehouse, WarehouseError
from tests.system.conftest import free_port

COUNT = parse_one("select count(*) as n from shop.orders")


def test_values_come_back_plain(warehouse, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    sql = "select 1.50 as a, date '2024-03-21' as b, '100%s' as c, timestamptz '2024-03-20 20:00+00' as d"
    a, b, c, d = warehouse.asker().ask(parse_one(sql, warehouse.dialect)).rows[0]
    assert (a, b, c, d[:10]) == (1.5, "2024-03-21", "100%s", "2024-03-21")


def test_rows_are_capped_in_order(warehouse):
    query = parse_one("select order_id from shop.orders order by order_id desc")
    answer = warehouse.asker(limits=Limits(rows=2)).ask(query, max_rows=50)
    assert (answer.rows, answer.truncated) == ([[839], [838]], True)


def test_a_slow_query_is_stopped_and_the_next_one_runs(warehouse):
    slow = "select max(md5(a.email || b.email || c.email)) from shop.orders a, shop.orders b, shop.orders c"
    assert "time limit" in warehouse.asker(limits=Limits(seconds=0.1)).ask(parse_one(slow)).error
    assert warehouse.asker().ask(COUNT).rows == [[840]]


def test_an_error_says_why_and_quotes_no_data(warehouse):
    asker = warehouse.asker()
    assert "nothing" in asker.ask(parse_one("select 1 from shop.nothing")).error
    error = asker.ask(parse_one("select cast(email as int) from shop.orders")).error
    assert "converted" in error and "example.com" not in error


def test_the_budget_the_cache_and_the_record(duck):
    first = duck.asker(user="on-call", limits=Limits(queries=1))
    assert first.ask(COUNT, "shop.orders", "count").rows == first.ask(COUNT).rows == [[840]]
    assert "budget" in first.ask(parse_one("select 2")).error
    second = duck.asker(user="analyst", fresh=False)
    assert second.ask(COUNT).cached and second.sent == 0
    record = ProbeQuery.objects.order_by("id").values_list("user", "warehouse", "node", "cached")
    assert [record[0], record[2]] == [
        ("on-call", "a duckdb URL", "shop.orders", False),
        ("analyst", "a duckdb URL", "", True),
    ]
    duck.run("delete from shop.orders")
    assert duck.asker(fresh=False).ask(COUNT).rows == [[0]]


def test_duckdb_is_confined_even_without_the_guard(duck, tmp_path):
    (tmp_path / "notes.csv").write_text("a\n1\n")
    driver = duck.asker()._driver
    for sql in (
        f"select * from read_csv('{tmp_path}/notes.csv')",
        f"copy shop.orders to '{tmp_path}/out.csv'",
        "select 1; select 2",
    ):
        with pytest.raises(WarehouseError):
            driver.fetch(sql, 5, 5)
    assert not (tmp_path / "out.csv").exists()
    assert driver.fetch("select current_setting('lock_configuration')", 1, 5).rows == [(True,)]


def test_a_duckdb_file_that_is_being_written_is_unknown(duck):
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", hold, duck.url.removeprefix("duckdb:///")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert "open for writing" in duck.asker().ask(COUNT).error


def test_postgresql_is_read_only_even_without_the_guard(postgres):
    postgres.run(
        "create function shop.wipe() returns int language sql as 'delete from shop.orders returning 1'"
    )
    driver = postgres.asker()._driver
    for sql, why in (
        ("select shop.wipe()", "read-only"),
        ("select 1) a; commit; delete from shop.orders; select * from (select 1", "multiple commands"),
    ):
        with pytest.raises(WarehouseError, match=why):
            driver.fetch(sql, 5, 5)
    assert postgres.asker().ask(COUNT).rows == [[840]]


def test_a_function_written_as_a_column_is_not_called(postgres):
    postgres.run("create function public.touch(shop.orders) returns int volatile language sql as 'select 1'")
    assert "may call touch" in postgres.asker().ask(parse_one("select o.touch from shop.orders o")).error


def test_a_failed_login_shows_nothing_of_the_connection(postgres, tmp_path, caplog):
    wrong_user = postgres.url.replace("walkback@", "hidden_user:hidden_word@")
    closed = f"postgresql://hidden_user:hidden_word@127.0.0.1:{free_port()}/hidden_db"
    for url in (wrong_user, closed, f"duckdb:///{tmp_path}/hidden.duckdb"):
        asker = asker_for(url)
        assert asker.ask(COUNT).error == asker.ask(parse_one("select 2")).error != ""
        assert asker.sent == 1
    shown = str(list(ProbeQuery.objects.values())) + caplog.text
    assert "hidden" not in shown and "127.0.0.1" not in shown
    assert not (tmp_path / "hidden.duckdb").exists()


@pytest.mark.parametrize(
    "given",
    [
        "mysql://a:hidden@db/x",
        "hidden://x",
        "postgresql://a:hidden@[db/x",
        "duckdb://hidden",
        "a:hidden@db",
        "hidden",
        "snowflake://a:hidden@account/db",
        "bigquery://project?hidden=1",
    ],
)
def test_a_bad_connection_is_refused_without_being_repeated(given, settings):
    settings.WALKBACK_WAREHOUSES = {"default": "duckdb:///a.duckdb"}
    with pytest.raises(BadWarehouse) as refusal:
        asker_for(given)
    assert "hidden" not in str(refusal.value)
