"""On generated models, a row's fate is what really rebuilding them shows. `WALKBACK_FATE_SEEDS=200` runs more.

The oracle adds a cent to the row, rebuilds, and sees how many cents each table and the tile gain.
"""

import os
import random
from collections import Counter

import duckdb
import pytest

from graph.replay.fate.following import fate_of_key
from tests.graph.replay.shops import DAY, name

SEEDS = range(int(os.environ.get("WALKBACK_FATE_SEEDS", "3")))
ROWS = """
delete from shop.raw_orders; delete from shop.raw_shops;
insert into shop.raw_orders select i, date '2024-03-20' - (i % 9 = 0)::int, 'shop' || (i % 5), 'c' || (i % 7),
  case when i % 11 = 0 then null when i % 13 = 0 then 'void' else 'done' end, 100 * i from generate_series(1, 60) t(i);
insert into shop.raw_shops values ('shop0', 'east'), ('shop1', 'east'), ('shop1', 'west'), ('shop2', 'west'), ('shop3', null);
"""
# Every model has the columns id, day, shop_id and cents. A line that can lose or repeat a row ends in `--`.
MODELS = (
    "select *\nfrom {a} a\nwhere id % {n} > 0 --",
    "select * from {a} a\nwhere shop_id <> 'shop{n}' --\n  and id not in (3, 14, 25) --",
    "with x as (select * from {a} a),\ny as (select cast(id as text) as code, day, shop_id, cents + 1 as cents from x)\n"
    "select cast(code as bigint) as id, day, shop_id, cents from y\nwhere code <> '1{n}' --",
    "select a.id, a.day, a.shop_id, a.cents from {a} a\njoin shop.raw_shops s --\n  on s.shop_id = a.shop_id",
    "select a.* from {a} a\nleft join shop.raw_shops s using (shop_id) --",
    "select a.* from {a} a\nleft join shop.raw_shops s using (shop_id) --\nwhere region is distinct from 'west' --",
    "select a.* from shop.raw_shops s\nright join {a} a --\n  on s.shop_id = a.shop_id and s.region = 'west'",
    "select a.* from shop.raw_shops s,\n{a} a --\nwhere s.shop_id = a.shop_id",
    "select a.* from {a} a\njoin ( --\n  select shop_id, count(*) as n\n  from {b} b group by 1\n) b on a.shop_id = b.shop_id and b.n > {n}",
    "select min(id) as id, day, shop_id, sum(cents) as cents from {a} a group by 2, 3",
    "select id, day, shop_id, sum(cents) as cents from {a} a group by id, day, shop_id\nhaving count(*) < 2 --",
    "select id, day, shop_id, max(cents) as cents from (select id, day, shop_id, cents from {a} a) s group by 1, 2, 3",
    "select min(id) as id, day, shop_id, sum(cents) as cents from {a} a group by id % 7, day, shop_id\nhaving min(id) % {n} > 0 --",
    "select min(id) as id, day, shop_id,\nsum(case when id % {n} > 0 then cents else 0 end) as cents --\nfrom {a} a group by 2, 3",
    "select distinct * from {a} a",
    "select * from {a} a where id % 2 = 0 --\nunion all --\nselect * from {a} b where id % 2 = 1 --",
    "select * from {a} a where id % {n} > 0 --\nunion all --\nselect * from {b} b where id % 4 = 0 --",
    "select * from {a} a\nunion\nselect * from {a} b where id % {n} = 0",
    "select * from {a} a\nwhere not exists (select 1 from {b} b where b.id = a.id + 1 and b.id % {n} = 0) --",
    "select id, day, shop_id, cents from (\n  select *, row_number() over (partition by id order by day) as place from {a} a\n) r\nwhere place = 1 --",
    "select * from {a} a\nqualify dense_rank() over (partition by shop_id order by id desc) <= 4 + {n} --",
    "select\ndistinct on (id % 41) * --\nfrom {a} a order by id % 41, id",
    "select * from {a} a order by id desc\nlimit 40 --",
    "select 0 as id, day, shop_id, cents from {a} a\nwhere id <> 1{n} --",
)  # fmt: skip
TILES = (
    "select day, sum(cents) from {} group by 1",
    "select sum(cents) from {} where id <> 7",
    "select o.day, sum(o.cents) from {} o left join raw_shops s on s.shop_id = o.shop_id group by 1",
)
LAST = 4
# Where a step takes one of several rows that it cannot tell apart, adding a cent changes which.
CHOOSING = ("max(cents)", "distinct", "union\n", "row_number", "limit")


def generate(shop, chance):
    queries = ["select id, day, shop_id, cents from shop.raw_orders\nwhere status <> 'void' --"]
    shop.model("m0", queries[0])
    is_keyed = True
    while (number := len(queries)) <= LAST:
        other = max(0, number - chance.choice([1, 2]))
        query = chance.choice(MODELS).format(a=f"[m{number - 1}]", b=f"[m{other}]", n=chance.randint(2, 4))
        if (not is_keyed and any(each in query for each in CHOOSING)) or (
            "qualify" in query and shop.warehouse.dialect != "duckdb"
        ):
            continue
        if shop.one(f"select count(*) from ({shop.compiled(query + chr(10))}) t") >= 5:
            kind = "table" if number == LAST else chance.choice(["table", "table", "ephemeral"])
            shop.model(f"m{number}", f"{query}\n", kind)
            queries.append(query)
            is_keyed &= not any(
                each in query for each in ("0 as id", "min(id)", "id % 4 = 0", "cents + 1", "sum(cents)")
            )
    return queries


def gains(shop, queries, tile, ids):
    """For each row: by how many cents each model's sum, and then the tile, move with one cent more on it."""
    engine = duckdb.connect(config={"threads": 1})
    engine.execute(f"create schema shop; use shop; {shop.files['ddl/raw.sql']}{ROWS}")

    def rebuilt():
        for number, query in enumerate(queries):
            engine.execute(f"create or replace table m{number} as {query.replace('[', '').replace(']', '')}")
        sums = [engine.execute(f"select sum(cents) from m{n}").fetchall()[0][0] for n in range(len(queries))]
        rows = engine.execute(tile).fetchall()
        return [*sums, sum(row[-1] or 0 for row in rows if len(row) == 1 or str(row[0]) == DAY)]

    before = rebuilt()
    for each in ids:
        engine.execute(f"update raw_orders set cents = 100 * id + (id = {each})::int")
        yield each, [after - was for after, was in zip(rebuilt(), before, strict=True)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fate_is_what_a_rebuild_shows(shop, seed, record_property):
    chance, outcomes = random.Random(seed), Counter()
    shop.run(ROWS)
    queries, tile = generate(shop, chance), chance.choice(TILES).format(f"m{LAST}")
    shop.ingest(tile)
    for each, times in gains(shop, queries, tile, chance.sample(range(1, 61), 4)):
        fate = fate_of_key("tile:D/Tile", "shop.raw_orders", "id", str(each), shop.warehouse.asker(), DAY)
        outcomes[fate.outcome.value] += 1
        story = "\n\n".join([f"id {each}: {times} {fate.summary}", *queries, tile])
        if fate.outcome == "unknown":
            assert "ties with" in fate.condition, story
            continue
        assert fate.outcome == {0: "dropped", 1: "counted"}.get(times[-1], "repeated"), story
        if fate.outcome != "counted":
            place = LAST + 1 if name(fate) == "Tile" else int(name(fate)[1:])
            is_so = (lambda n: n == 0) if fate.outcome == "dropped" else (lambda n: n > 1)
            assert is_so(times[place]), story
            # A model that reads two others need not get the row from the one just before it.
            reads_two = any("id % 4 = 0" in query for query in queries)
            assert reads_two or (
                all(map(is_so, times[place:])) and not (place and is_so(times[place - 1]))
            ), story
            assert place > LAST or shop.files[fate.file].split("\n")[fate.line - 1].endswith("--"), story
    record_property("outcomes", dict(outcomes))
