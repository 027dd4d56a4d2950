"""What a diagnosis costs: queries on a path of 300 hops, and time as a table's history grows tenfold.

python -m benchmarks.replay_cost [--postgres URL]

The PostgreSQL database must be a scratch one: its schemas `short` and `long` are made anew.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import django
import duckdb
import psycopg

DAY = "2024-03-20"
HOPS = 300
SOURCE = """create table {name} as
select d * 1000 + i as id, date '2024-01-21' + d::int as day, 'shop' || (i % 5) as shop,
  (900 + hash(d, i, {seed}) % 200)::int as cents
from range(60) a(d), range(60) b(i) where i < 50 + hash(d, {seed}) % 8"""
ORDERS = """
drop schema if exists {s} cascade; create schema {s};
create table {s}.orders as select d * 10000 + i as id, timestamp '2024-03-20' - d * interval '1 day'
  + i * interval '80 seconds' as ordered_at, i % 20 as store_id, 500 + (d * 31 + i * 17) % 900 as cents
from generate_series({days} - 1, 0, -1) a(d), generate_series(0, 999) b(i);
create table {s}.items as select id * 3 + n as id, id as order_id, cents / 3 as cents
from {s}.orders, generate_series(0, 2) c(n) order by ordered_at;
create table {s}.stores as select i as id, 'region' || i % 4 as region from generate_series(0, 19) b(i);
alter table {s}.orders add primary key (id); create index on {s}.orders (ordered_at);
alter table {s}.items add primary key (id); create index on {s}.items (order_id);
"""
MODELS = """
create view {s}.stg_orders as
select id as order_id, date_trunc('day', ordered_at) as day, store_id from {s}.orders;
create view {s}.stg_items as select id as item_id, order_id, cents / 100.0 as amount from {s}.items;
create table {s}.fct_orders as
with o as (select * from {s}.stg_orders),
totals as (select order_id, sum(amount) as amount from {s}.stg_items group by 1)
select o.order_id, o.day, s.region, totals.amount
from o left join totals on totals.order_id = o.order_id join {s}.stores s on s.id = o.store_id order by o.day;
create table {s}.daily as select day, region, sum(amount) as revenue from {s}.fct_orders group by 1, 2;
"""
INDEXES = "create index on {s}.fct_orders (day); create index on {s}.daily (day); analyze;"


def wide(chance: random.Random) -> dict[str, str]:
    """Thirty sources, each behind nine models, and a tree of unions over them."""
    models = {}
    for source in range(30):
        for depth in range(9):
            read = f"m{source}_{depth - 1}" if depth else f"src{source}"
            rule = chance.choice(["", " where cents > 0", " where shop <> 'test'"])
            models[f"m{source}_{depth}"] = (
                f"with x as (select * from {read}) select id, day, shop, cents from x{rule}"
            )
    for group in range(5):
        models[f"u{group}"] = " union all ".join(f"select * from m{group * 6 + n}_8" for n in range(6))
    return models | {"top": " union all ".join(f"select * from u{group}" for group in range(5))}


def deep(chance: random.Random) -> dict[str, str]:
    """One chain."""
    names = ["src0", *(f"m0_{depth}" for depth in range(HOPS - 2)), "top"]
    return {
        name: f"select id, day, shop, cents from {read} where cents > {chance.randint(0, 9)}"
        for read, name in pairwise(names)
    }


def count_queries(folder: Path, shape: Callable[[random.Random], dict[str, str]]) -> None:
    from graph.core.results import Symptom
    from graph.probes.connections import asker_for
    from graph.replay.diagnosis import diagnose

    schema = shape.__name__
    healthy = shape(random.Random(0))
    # Each fault is SQL to run once its table is built, or a change to a model's SQL.
    faults = {
        "rows lost": ("m0_3", f"delete from m0_3 where day = '{DAY}' and id % 5 = 0", ""),
        "an edit": ("m0_4", "", "select * from ({}) t where id % 5 > 0"),
        "repeats": ("src0", f"insert into src0 select * from src0 where day = '{DAY}' and id % 5 = 0", ""),
        "another unit": ("src0", f"update src0 set cents = cents / 100 where day = '{DAY}'", ""),
    }
    for number, (title, (origin, damage, edit)) in enumerate(faults.items()):
        name, path = f"{schema}{number}", folder / f"warehouse_{schema}{number}.duckdb"
        models = healthy | {"m0_6": f"select * from ({healthy['m0_6']}) t where id >= 0"}
        models |= {origin: edit.format(healthy[origin])} if edit else {}
        with duckdb.connect(path) as warehouse:
            warehouse.execute(f"create schema {name}; use {name}")
            sources = {
                f"src{n}": SOURCE.format(name=f"src{n}", seed=n) for n in range(30 if shape is wide else 1)
            }
            for table, sql in (
                sources | {each: f"create table {each} as {sql}" for each, sql in models.items()}
            ).items():
                warehouse.execute(f"{sql}; {damage if table == origin else ''}")
        for version, at in ((healthy, "2024-01-01"), (models, f"{DAY}T09:00")):
            script = "".join(f"create table {each} as {sql};\n" for each, sql in version.items())
            ingest(
                folder / name,
                f"use {name};\n{script}",
                f"select day, sum(cents) from {name}.top group by 1",
                at,
                "duckdb",
            )
        asker, began = asker_for(f"duckdb:///{path}", fresh=True), time.monotonic()
        symptom = Symptom.TOO_HIGH if title == "repeats" else Symptom.TOO_LOW
        found = diagnose(f"tile:{name}/Total", DAY, symptom, asker).diagnosis
        is_right = bool(found.suspects) and found.suspects[0].node.endswith(f".{origin}")
        print(
            f"{schema:<5} {len(found.probes)} hops, {title:<13} {asker.sent:>3} queries, "
            f"{time.monotonic() - began:4.0f} s, {'found' if is_right else 'MISSED'}, "
            f"not replayed: {[each.why for each in found.not_replayed]}",
            flush=True,
        )


def time_history(folder: Path, url: str) -> None:
    from graph.lookup.paths import upstream
    from graph.probes.connections import asker_for
    from graph.replay.diagnosis import diagnose, replayer_for
    from graph.replay.worlds import World
    from graph.walk.moments import trace

    lengths = {"short": 70, "long": 700}
    with psycopg.connect(url, autocommit=True) as warehouse:
        for name, days in lengths.items():
            warehouse.execute((ORDERS + MODELS + INDEXES).format(s=name, days=days).encode())
            tile = f"select day, sum(revenue) from {name}.daily group by 1"
            ingest(folder / name, MODELS.format(s=name), tile, "2024-01-01", "postgres")
    replays: dict[str, list[float]] = {name: [] for name in lengths}
    diagnoses: dict[str, list[float]] = {name: [] for name in lengths}
    for _ in range(5):
        for name in lengths:
            asker = asker_for(url, fresh=True)
            replayer = replayer_for(trace(f"tile:{name}/Total", DAY, None, upstream), asker)
            if error := replayer.figure(World(replayer.everything), "").error:
                raise SystemExit(error)
            replays[name].append(asker.asked[-1].seconds)
            asker = asker_for(url, fresh=True)
            diagnose(f"tile:{name}/Total", DAY, None, asker)
            diagnoses[name].append(sum(each.seconds for each in asker.asked))
    for title, times in (("one day's replay", replays), ("a whole diagnosis", diagnoses)):
        short, long = (statistics.median(times[name]) for name in lengths)
        print(f"{title}: {short:.3f} s with 70 days, {long:.3f} s with 700: {long / short:.2f}x")


def ingest(folder: Path, models: str, tile: str, at: str, dialect: str) -> None:
    from ingest.pipeline.ingesting import Request, ingest_paths

    folder.mkdir(exist_ok=True)
    (folder / "models.sql").write_text(models)
    (folder / "tiles.csv").write_text(f'dashboard,tile,sql\n{folder.name},Total,"{tile}"\n')
    ingest_paths([folder], Request(dialect=dialect, at=datetime.fromisoformat(at).replace(tzinfo=UTC)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="time the history there, and count no queries")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"WALKBACK_HOME": home, "DJANGO_SETTINGS_MODULE": "lineage_web.settings"}
        django.setup()
        from lineage_web.startup import prepare

        prepare()
        if options.postgres:
            time_history(Path(home), options.postgres)
        else:
            count_queries(Path(home), wide)
            count_queries(Path(home), deep)


if __name__ == "__main__":
    main()
