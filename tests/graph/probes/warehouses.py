"""A small shop in a real DuckDB file or a real PostgreSQL database, and the same shop in the graph."""

import duckdb
import psycopg
import pytest

from graph.probes.connections import asker_for
from tests.stored import ingest
from tests.system.conftest import postgres_url  # noqa: F401

DAY = "2024-03-21"
TABLES = """
create table shop.orders (order_id int primary key, store_id int, status varchar(20), amount decimal(12, 2),
  discount decimal(12, 2), quantity int, email varchar(80), ordered_at timestamp);
create table shop.stores (store_id int, region varchar(20), is_open boolean);
create table shop.refunds (refund_id int primary key, order_id int, state varchar(20));
"""
# Forty orders a day from 1 to 21 March; every tenth is cancelled. Those of DAY are 800 to 839.
ROWS = """
insert into shop.orders select n, n % 4, case when n % 10 = 0 then 'cancelled' else 'paid' end, 10, 1, 2,
  'buyer' || n || '@example.com', timestamp '2024-03-01 00:00' + n * interval '36 minutes' from generate_series(0, 839) as g(n);
insert into shop.stores values (0, 'north', true), (1, 'north', true), (2, 'south', true), (3, 'south', true);
insert into shop.refunds values (1, 5, 'done');
"""


class Warehouse:
    def __init__(self, url, dialect):
        self.url, self.dialect = url, dialect

    def run(self, sql):
        if self.dialect == "duckdb":
            with duckdb.connect(self.url.removeprefix("duckdb:///")) as connection:
                return connection.execute(sql).fetchall()
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def asker(self, **options):
        return asker_for(self.url, **{"fresh": True, **options})

    def project(self, models="", **files):
        """Runs the models, and ingests them."""
        if models:
            self.run(models)
        named = {name.replace("_", "."): text for name, text in files.items()}
        ingest({"shop.sql": TABLES + models, **named}, at="2024-01-01", dialect=self.dialect)


def _stocked(warehouse):
    warehouse.run(f"drop schema if exists shop cascade; create schema shop; {TABLES}{ROWS}")
    return warehouse


@pytest.fixture
def duck(tmp_path, db):
    return _stocked(Warehouse(f"duckdb:///{tmp_path}/warehouse.duckdb", "duckdb"))


@pytest.fixture
def postgres(postgres_url, db):  # noqa: F811
    return _stocked(Warehouse(postgres_url, "postgres"))


@pytest.fixture(params=["duck", "postgres"])
def warehouse(request, db):
    return request.getfixturevalue(request.param)
