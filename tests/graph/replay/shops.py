"""A dbt project over five shops and 50 days, in a real warehouse and in the graph."""

import re

import pytest

from graph.core.results import Symptom
from graph.replay.diagnosis import diagnose
from tests.stored import csv, ingest

DAY = "2024-03-20"
TODAY = f"day = '{DAY}'"
LOW, HIGH, EMPTY = Symptom.TOO_LOW, Symptom.TOO_HIGH, Symptom.EMPTY
BY_DAY = "select day, sum(cents) from {} group by 1"
LONG_AGO, THAT_MORNING = "2024-02-01T00:00", f"{DAY}T09:00"
TABLES = """
create table shop.raw_orders (id bigint, day date, shop_id text, customer_id text, status text, cents int);
create table shop.raw_shops (shop_id text, region text);
"""
# Weekdays have about 200 small orders, and weekends 60 large ones.
ROWS = """
insert into shop.raw_orders
select d * 1000 + i, date '2024-01-31' + d::int, 'shop' || (i % 5), 'c' || i,
  case when (i * 7 + d * 3) % 13 = 5 then 'void' else 'done' end,
  case when d % 7 in (3, 4) then 2200 else 800 end + (d * 7919 + i * i * 31) % 200
from generate_series(0, 49) a(d), generate_series(0, 219) b(i)
where i < case when d % 7 in (3, 4) then 60 else 196 end + (d * d * 37) % 9;
insert into shop.raw_shops select 'shop' || i, case when i < 2 then 'east' else 'west' end from generate_series(0, 4) t(i);
"""


class Shop:
    def __init__(self, warehouse):
        self.warehouse, self.run = warehouse, warehouse.run
        self.files = {"dbt_project.yml": "name: p\nprofile: p\n", "ddl/raw.sql": TABLES}
        self.files["profiles.yml"] = (
            f"p: {{target: prod, outputs: {{prod: {{type: {warehouse.dialect}, schema: shop}}}}}}"
        )
        self._models = {}
        self.run(f"drop schema shop cascade; create schema shop; {TABLES}{ROWS}")

    def model(self, name, query, materialized="table", build=True, config=""):
        """`[x]` stands for `ref('x')`."""
        head = f"{{{{ config(materialized='{materialized}'{config}) }}}}\n"
        self.files[f"models/{name}.sql"] = head + re.sub(r"\[(\w+)\]", r"{{ ref('\1') }}", query)
        self._models[name] = query, materialized
        if build and materialized != "ephemeral":
            self.build(name)

    def build(self, *names):
        for name in names or [name for name, (_, kind) in self._models.items() if kind != "ephemeral"]:
            query, materialized = self._models[name]
            kind = "view" if materialized == "view" else "table"
            self.run(
                f"drop {kind} if exists shop.{name} cascade; create {kind} shop.{name} as {self.compiled(query)}"
            )

    def compiled(self, query):
        def read(match):
            inner, kind = self._models.get(match[1], ("", ""))
            return f"({self.compiled(inner)})" if kind == "ephemeral" else f"shop.{match[1]}"

        return re.sub(r"\[(\w+)\]", read, query)

    def ingest(self, tile=None, at=LONG_AGO):
        if tile:
            row = ("D", "Tile", f'"{self.compiled(tile)}"', "shop", self.warehouse.dialect)
            self.files["tiles.csv"] = csv("dashboard,tile,sql,schema,dialect", [row])
        ingest(self.files, at=at, dialect=self.warehouse.dialect)

    def one(self, query):
        return float(self.run(query)[0][0])

    def probe(self, symptom=LOW, period=DAY, ref="tile:D/Tile", asker=None, **options):
        return diagnose(ref, period, symptom, asker or self.warehouse.asker(), **options).diagnosis


def name(each):
    return each.node.rsplit(".", 1)[-1].removeprefix("tile:D/")


def sure(found):
    return [name(each) for each in found.suspects if each.confident]


def first(found):
    return name(found.suspects[0]), found.suspects[0].headline


@pytest.fixture
def shop(duck):
    return Shop(duck)


@pytest.fixture
def either(warehouse):
    """In DuckDB, and in PostgreSQL."""
    return Shop(warehouse)
