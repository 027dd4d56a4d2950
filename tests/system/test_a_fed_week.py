"""A week in which nobody touches Walkback: a git remote, PostgreSQL, Redis, a worker and the scheduler."""

import sys
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psycopg

from tests.ingest.history.test_history import Repo
from tests.stored import moment
from tests.system.conftest import Walkback, wait_until

PROJECT = {
    "sales.sql": "create table mart.sales as select day, sum(amount) as amount from shop.orders group by day",
    "stock.sql": "create table mart.stock as select id from shop.orders",
    "tiles.csv": "dashboard,tile,sql\nTrading,Revenue,select sum(amount) as revenue from mart.sales\n",
}
COMMITS = {
    13: ("stores", "-- One row for each day.\n" + PROJECT["sales.sql"]),
    # Some orders have no discount, so this divides by zero, and the tile keeps yesterday's number.
    17: ("pricing", PROJECT["sales.sql"].replace("sum(amount)", "sum(amount / discount)")),
}


class Simulated(Walkback):
    def command(self, *arguments):
        return [sys.executable, str(Path(__file__).with_name("simulated_clock.py")), *map(str, arguments)]

    def set_clock(self, time):
        shift = Path(self.environment["CLOCK_SHIFT"])
        draft = shift.with_suffix(".new")
        draft.write_text(str((moment(time) - datetime.now(UTC)).total_seconds()))
        draft.replace(shift)


def build(warehouse, repo, day):
    """The team's nightly job, which tells nobody how it went."""
    orders = f"select {day}000 + n, '2024-03-{day}', 10, n % 2 from generate_series(1, 200) as n"
    warehouse.execute(f"insert into shop.orders {orders}")
    for model in ("sales", "stock"):
        with suppress(psycopg.errors.DivisionByZero):
            warehouse.execute(f"drop table mart.{model}; {(repo.path / f'{model}.sql').read_text()}")
    warehouse.execute("select pg_stat_force_next_flush()")


def test_the_incident_names_the_commit_that_broke_the_tile(tmp_path, redis_url, postgres_url):
    own_url, warehouse_url = (f"{postgres_url.rpartition('/')[0]}/{name}" for name in ("fed_week", "dw"))
    with psycopg.connect(postgres_url, autocommit=True) as server:
        server.execute("create database fed_week")
        server.execute("create database dw")
    repo, remote = Repo(tmp_path / "checkout"), tmp_path / "remote.git"
    repo.git("init", "-q", "--bare", remote)
    repo.commit(PROJECT, "2024-03-01")
    repo.git("push", remote, "main")
    (tmp_path / "walkback.yaml").write_text(f"""feeds:
      models: {{kind: git, remote: "file://{remote}", branch: main, dialect: postgres}}
      warehouse: {{kind: warehouse}}
    """)
    team = Simulated(
        tmp_path / "home",
        WALKBACK_CONFIG=str(tmp_path / "walkback.yaml"),
        WALKBACK_DATABASE_URL=own_url,
        WALKBACK_REDIS_URL=redis_url,
        WALKBACK_WAREHOUSE=warehouse_url,
        CLOCK_SHIFT=str(tmp_path / "clock"),
    )
    team.set_clock("2024-03-11T06:00")
    with ExitStack() as stack:
        own, warehouse = (
            stack.enter_context(psycopg.connect(url, autocommit=True)) for url in (own_url, warehouse_url)
        )
        warehouse.execute(f"""create schema shop; create schema mart;
            create table shop.orders (id int primary key, day date, amount int, discount int);
            {PROJECT["sales.sql"]}; {PROJECT["stock.sql"]};
            select pg_stat_force_next_flush()""")
        log = stack.enter_context((tmp_path / "log").open("w"))
        for command in (["worker", "--concurrency", 2], ["scheduler"]):
            stack.enter_context(team.start(*command, stdout=log, stderr=log))

        def pulled_since(time):
            with suppress(psycopg.errors.UndefinedTable):
                pulled = own.execute(
                    "select name from ingest_feedstate where succeeded_at >= %s", [moment(time)]
                )
                return pulled.rowcount == 2

        def incidents():
            return own.execute("select summary from graph_incident").fetchall()

        wait_until(lambda: pulled_since("2024-03-11"), "the first pulls")
        commits = {}
        for day in range(11, 18):
            assert incidents() == []
            if day in COMMITS:
                author, sql = COMMITS[day]
                commits[day] = repo.commit({"sales.sql": sql}, f"2024-03-{day}T15:00", author)
                # A later, harmless commit must not take the blame.
                repo.commit({"stock.sql": f"{PROJECT['stock.sql']} where id > {day}"}, f"2024-03-{day}T16:00")
                repo.git("push", remote, "main")
            build(warehouse, repo, day)
            team.set_clock(morning := f"2024-03-{day + 1}T06:00")
            wait_until(partial(pulled_since, morning), "the morning's pulls")
        team.set_clock("2024-03-18T09:00")
        ((summary,),) = wait_until(incidents, "the incident", 30)
        assert own.execute("select count(*) from graph_snapshot").fetchone() == (6,)

    suspect = summary["suspect"]
    assert (suspect["node"], suspect["commit"], suspect["author"]) == (
        "dw.mart.sales",
        commits[17],
        "pricing",
    )
    assert ([tile["title"] for tile in summary["tiles"]], summary["period"]) == (["Revenue"], "2024-03-17")
    assert "Traceback" not in (tmp_path / "log").read_text()
