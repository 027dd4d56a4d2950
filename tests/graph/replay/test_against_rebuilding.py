"""On generated models, a replay gives what really rebuilding them gives.

The models have what makes it unsafe to drop a column or to move the period's condition: windows across days,
DISTINCT, limits, outer joins, unions and groupings by position. `WALKBACK_REPLAY_SEEDS=200` runs more.
"""

import os
import random
from datetime import date

import pytest

from graph.lookup.paths import upstream
from graph.replay.diagnosis import replayer_for
from graph.replay.worlds import World
from graph.walk.moments import trace
from tests.graph.replay.shops import DAY, THAT_MORNING
from tests.stored import moment

SEEDS = range(int(os.environ.get("WALKBACK_REPLAY_SEEDS", "5")))
# Every model has the columns id, day, shop_id and cents, in that order. {a} and {b} are earlier ones.
MODELS = (
    "select * from {a} a where cents % {n} > 0",
    "with x as (select * from {a} a), y as (select id, day, shop_id, cents + {n} as cents, 1 as spare from x) select id, day, shop_id, cents from y",
    "with a as (with a as (select * from {a} q where id % {n} > 0) select * from a) select * from a",
    "select min(id) as id, day, shop_id, sum(cents) as cents from {a} a group by 2, 3",
    "select id, day, shop_id, sum(cents) over (partition by shop_id order by day, id) % 1000 as cents from {a} a",
    "select id, day, shop_id, cents - min(cents) over (partition by day) as cents from {a} a",
    "select id, max(day) as day, min(shop_id) as shop_id, sum(cents) as cents from (select id % 97 as id, day, shop_id, cents from {a} a) s group by 1",
    "select distinct id % {n} as id, day, shop_id, cents - cents % 100 as cents from {a} a",
    "select * from {a} a union all select id, day - {n}, shop_id, cents from {b} b",
    "select id % 3 as id, day, shop_id, cents % {n} as cents from {a} a union select id % 3, day, shop_id, cents % {n} from {b} b",
    "select * from {a} a except all select * from {b} b where id % {n} = 0",
    "select * from {a} a order by cents desc, id, day, shop_id limit 900",
    "select a.id, a.day, a.shop_id, a.cents + coalesce(b.cents, 0) as cents from {a} a left join (select id, sum(cents) as cents from {b} b group by 1) b on a.id = b.id",
    "select a.id, b.day, a.shop_id, a.cents from {a} a left join (select id, max(day) as day from {b} b where id % {n} > 0 group by id) b using (id)",
    "select a.id, coalesce(b.day, date '2024-03-20') as day, a.shop_id, a.cents from {a} a left join (select distinct id, day from {b} b where id % {n} > 0) b on a.id = b.id",
    "select a.id, day, a.shop_id, a.cents + b.n as cents from {a} a join (select day, count(*) as n from {b} b group by day) b using (day)",
    "select coalesce(a.id, 0) as id, coalesce(a.day, b.day) as day, a.shop_id, coalesce(a.cents, b.n) as cents from {a} a full join (select day + {n} as day, count(*) as n from {b} b group by 1) b on a.day = b.day",
    "select id, day, s.region as shop_id, cents from {a} a join shop.raw_shops s on s.shop_id = a.shop_id or s.region = a.shop_id",
    "select * from {a} a where id not in (select id from {b} b where id % {n} = 0) and cents < (select max(cents) from {b} c)",
    "select * from {a} a where exists (select 1 from {b} b where b.day = a.day - {n} and b.shop_id = a.shop_id)",
    "select id, cast(date_trunc('day', day + interval '{n} hours' * 5) as date) as day, shop_id, cents from {a} a",
    "with recursive n(k) as (select 1 union all select k + 1 from n where k < 2) select id, day, shop_id, cents * k as cents from {a} a, n",
    "select id, day, shop_id, cents from (select *, row_number() over (partition by shop_id, id % 50 order by day desc, id, cents) as place from {a} a) r where place <= {n}",
)  # fmt: skip
MEASURES = (
    "sum(cents)",
    "count(*)",
    "count(distinct shop_id)",
    "avg(cents)",
    "sum(cents) * 1.0 / count(distinct id)",
)


def generate(shop, chance, number, kind):
    """A model that keeps some of DAY's rows, and does not multiply them out of hand."""
    while True:
        other = max(0, number - chance.choice([1, 1, 2, 3]))
        query = chance.choice(MODELS).format(a=f"[m{number - 1}]", b=f"[m{other}]", n=chance.randint(2, 5))
        if 5 <= shop.one(f"select count(*) from ({shop.compiled(query)}) t where day = '{DAY}'") <= 2000:
            return shop.model(f"m{number}", query, kind)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_equals_a_rebuild(either, seed):
    chance, last = random.Random(seed), 7
    measure = chance.choice(MEASURES)
    either.run("delete from shop.raw_orders where day < '2024-03-08' or id % 4 = 0")
    either.model("m0", "select id, day, shop_id, cents from shop.raw_orders")
    kinds = {number: chance.choice(["table", "table", "ephemeral"]) for number in range(1, last)} | {
        last: "table"
    }
    for number, kind in kinds.items():
        generate(either, chance, number, kind)
    either.ingest(f"select day, {measure} from m{last} group by 1")

    def rebuilt():
        either.build()
        rows = either.run(
            f"select day, {measure} from shop.m{last} where day <= '{DAY}' and day > '2024-02-01' group by 1"
        )
        return {day: float(value) for day, value in rows if value is not None}

    def replayed(**world):
        replayer = replayer_for(trace("tile:D/Tile", DAY, "2024-04-01", upstream), either.warehouse.asker())
        everything = World(replayer.everything, **world)
        (daily,), alone = replayer.compare([everything], ""), replayer.figure(everything, "")
        assert not any([daily.error, alone.error, *replayer.pipeline.stopped.values()])
        assert daily.value == pytest.approx(alone.value)
        assert (daily.value or 0) == pytest.approx(daily.by_day.get(date.fromisoformat(DAY)) or 0)
        return {
            day: value for day, value in daily.by_day.items() if value is not None and day > date(2024, 2, 1)
        }

    either.run(
        f"delete from shop.raw_orders where id % 7 = {seed % 7}; update shop.raw_orders set cents = cents + id % 11"
    )
    stale = replayed()
    before = rebuilt()
    assert before and stale == pytest.approx(before)

    edited = chance.randint(1, last)
    generate(either, chance, edited, kinds[edited])
    either.ingest(at=THAT_MORNING)
    rebuilt()
    assert replayed(moment=moment("2024-03-19")) == pytest.approx(before)
