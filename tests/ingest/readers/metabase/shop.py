"""A small Metabase instance, and the DuckDB database behind it."""

import json
from functools import cache

import duckdb

from graph.core.facts import Statement
from ingest.readers import metabase
from ingest.readers.shared.reading import Options
from tests.support import file_set

DATA = """
create schema shop; set search_path = 'shop';
create table orders (id int, customer_id int, status text, total double, placed_at timestamp, "group" text);
insert into orders values
    (1, 1, 'paid', 10, '2024-01-05 09:00', 'a_b'), (2, 1, 'paid', 25, '2024-01-31 18:00', 'aXb'),
    (3, 2, 'refunded', 40, '2024-02-01 00:00', ''), (4, 2, null, 55, '2024-04-10 12:00', null),
    (5, null, 'paid', 0, current_date - 2, 'It''s'), (6, 3, 'Paid', 80, current_date, 'z');
create table customers (id int, name text, "Home Town" text);
insert into customers values (1, 'Acme', 'Oslo'), (2, 'Bolt', 'Rome'), (3, 'Core', 'Oslo'), (4, 'Dyno', null);
"""
ORDERS, CUSTOMERS = 1, 2
_FIELDS = {
    ORDERS: [
        (10, "id", "Integer"),
        (11, "customer_id", "Integer"),
        (12, "status", "Text"),
        (13, "total", "Float"),
        (14, "placed_at", "DateTime"),
        (15, "group", "Text"),
    ],
    CUSTOMERS: [(20, "id", "Integer"), (21, "name", "Text"), (22, "Home Town", "Text")],
}
_EXTRAS = {
    11: {"fk_target_field_id": 20},
    13: {"fingerprint": {"type": {"type/Number": {"min": 0, "max": 80}}}},
}


def field(key, **options):
    return ["field", key, {name.replace("_", "-"): value for name, value in options.items()} or None]


ID, CUSTOMER_ID, STATUS, TOTAL, PLACED_AT, GROUP = (field(key) for key in range(10, 16))
TOWN = field(22, source_field=11)
MONTH = field(14, temporal_unit="month")
PAID = ["=", STATUS, "paid"]
COUNT = ["count"]


def database(engine="duckdb", **more):
    tables = [
        {
            "id": key,
            "db_id": 7,
            "schema": "shop",
            "name": name,
            "fields": [
                {"id": at, "name": column, "base_type": f"type/{kind}", "position": at, **_EXTRAS.get(at, {})}
                for at, column, kind in _FIELDS[key]
            ],
        }
        for key, name in ((ORDERS, "orders"), (CUSTOMERS, "customers"))
    ]
    tables[0]["segments"] = [{"id": 1, "name": "Big", "definition": {"filter": [">", TOTAL, 30]}}]
    return {"id": 7, "name": "Shop", "engine": engine, "tables": tables, **more}


def question(source=ORDERS, **clauses):
    inner = {"source-query" if isinstance(source, dict) else "source-table": source}
    return inner | {name.replace("_", "-"): value for name, value in clauses.items()}


def card(key, query, **more):
    dataset_query = {"type": "query", "query": query}
    if "native" in query:
        native = {"query": query["native"], "template-tags": query.get("template-tags")}
        dataset_query = {"type": "native", "native": native}
    return {"id": key, "name": f"Card {key}", "dataset_query": {"database": 7, **dataset_query}, **more}


def native(text, **tags):
    return {"native": text, "template-tags": {name: {"name": name, **tag} for name, tag in tags.items()}}


def read(*replies, **options):
    files = file_set({f"{number}.json": json.dumps(reply) for number, reply in enumerate(replies)})
    (reading,) = metabase.read(files, Options(**options))
    return reading


def statement(reading, key=1):
    (found,) = (
        fact for fact in reading.facts if isinstance(fact, Statement) and fact.sql.target.endswith(f"/{key}")
    )
    return found


@cache
def _connection():
    return duckdb.connect()


def run(sql):
    connection = _connection().begin()
    try:
        return connection.execute(DATA).execute(sql).fetchall()
    finally:
        connection.rollback()
