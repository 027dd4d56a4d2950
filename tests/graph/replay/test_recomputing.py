"""A stored table that is not what its SQL gives is the cause, and replay's own artefacts never are."""

import pytest

from graph.core.results import Basis
from graph.probes.asking import Limits
from graph.replay.results import Standing
from tests.graph.replay.shops import BY_DAY, DAY, EMPTY, HIGH, LOW, THAT_MORNING, TODAY, first, name, sure

TOTAL = f"select sum(cents) from shop.fct where {TODAY}"


def chain(shop, fct="select id, day, cents from [stg]", materialized="incremental"):
    shop.model("stg", "select * from shop.raw_orders where cents > 0", "view")
    shop.model("fct", fct, materialized)
    shop.model("daily", "select day, sum(cents) as cents from [fct] group by 1")
    shop.ingest(BY_DAY.format("daily"))


def skipped(found):
    return {name(each): each.why for each in found.not_replayed}


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        (f"delete from shop.fct where {TODAY} and id % 100 = 7", LOW),
        (f"insert into shop.fct select * from shop.fct where {TODAY}", HIGH),
        (f"update shop.fct set cents = cents + 9 where {TODAY}", HIGH),
    ],
)
def test_a_table_that_differs_from_its_inputs_is_named_with_its_exact_effect(either, fault, symptom):
    chain(either)
    right = either.one(TOTAL)
    either.run(fault)
    either.build("daily")
    found = either.probe(symptom)
    assert sure(found) == ["fct"]
    assert (found.value, found.suspects[0].basis) == (either.one(TOTAL), Basis.REPLAYED)
    assert found.suspects[0].effect == either.one(TOTAL) - right
    assert found.usual == pytest.approx(right, rel=0.05)
    assert {name(each) for each in found.cleared} == {"daily", "stg", "raw_orders"}
    assert [each.standing for each in found.probes] == ["inherits", "origin", "usual", "usual"]
    assert either.probe(symptom, "2024-03-19").suspects == []


def test_two_tables_that_differ_each_get_their_effect(shop):
    chain(shop)
    right = shop.one(TOTAL)
    shop.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")
    shop.build("daily")
    shop.run(f"update shop.daily set cents = cents - 500 where {TODAY}")
    effects = {name(each): each.effect for each in shop.probe().suspects}
    assert effects == {"fct": shop.one(TOTAL) - right, "daily": -500}


def test_a_table_that_was_not_built_makes_the_number_empty(shop):
    chain(shop)
    shop.run(f"delete from shop.daily where {TODAY}")
    found = shop.probe(EMPTY)
    assert (found.value, sure(found), found.suspects[0].effect) == (None, ["daily"], -shop.one(TOTAL))


def test_a_table_that_went_wrong_after_its_reader_was_built_is_no_cause(shop):
    chain(shop)
    shop.run(f"delete from shop.fct where {TODAY} and id % 2 = 0")
    assert shop.probe(HIGH).suspects == shop.probe(LOW).suspects == []


def test_a_source_that_lost_rows_after_the_build_does_not_make_the_table_wrong(shop):
    chain(shop)
    shop.run(f"delete from shop.raw_orders where {TODAY}")
    found = shop.probe(HIGH)
    assert (found.suspects, skipped(found)["fct"]) == ([], "its inputs have changed since it was built")


def test_a_difference_that_every_day_has_is_only_a_lead(shop):
    chain(shop)
    shop.run("delete from shop.fct where id % 20 = 0")
    shop.build("daily")
    found = shop.probe()
    assert (first(found)[0], found.suspects[0].long_standing, sure(found)) == ("fct", True, [])


def test_a_lookup_that_changed_after_the_build_is_no_part_of_a_tables_fault(shop):
    shop.run("create table shop.rates as select shop_id, 1.0 as rate, true as is_open from shop.raw_shops")
    shop.run(
        f"insert into shop.rates values ('new', 1, true); update shop.raw_orders set shop_id = 'new' where {TODAY} and id % 9 = 0"
    )
    chain(
        shop,
        "select id, day, cents * rate as cents from [stg] join shop.rates r using (shop_id) where r.is_open",
    )
    shop.run("update shop.rates set is_open = false where shop_id = 'new'")
    assert sure(shop.probe(HIGH)) == []
    shop.run("update shop.rates set rate = 1.1, is_open = true")
    right = shop.one(TOTAL)
    shop.run(f"delete from shop.fct where {TODAY} and id % 5 < 2")
    shop.build("daily")
    found = shop.probe()
    assert (sure(found), found.suspects[0].effect) == (["fct"], pytest.approx(shop.one(TOTAL) - right))


def test_the_clock_is_set_to_the_build(either):
    recent = "select id, day, cents from [stg] where day between {0} - 30 and {0} - 1"
    chain(either, recent.format("current_date"), "table")
    either.run("insert into shop.fct " + recent.format("date '2024-03-21'").replace("[stg]", "shop.stg"))
    either.build("daily")
    assert either.probe().suspects == []
    either.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")
    either.build("daily")
    assert sure(either.probe()) == ["fct"]


def test_a_value_that_depends_on_when_it_was_built_is_not_replayed(shop):
    chain(shop, "select id, day, cents * (current_date - day) as cents from [stg]")
    shop.run("update shop.fct set cents = cents // 7")
    shop.build("daily")
    found = shop.probe()
    assert (sure(found), skipped(found)["fct"]) == ([], "it depends on when it was built")


@pytest.mark.parametrize(
    "pick",
    [
        "select id, day, cents from [stg] qualify row_number() over (partition by day, shop_id) = 1",
        "select id, day, cents from [stg] qualify row_number() over (partition by day, shop_id order by status) = 1",
        "select shop_id, day, any_value(cents) as cents from [stg] group by 1, 2",
        "select distinct on (day, shop_id) id, day, cents from [stg]",
    ],
)
def test_a_pick_among_ties_is_never_reported_as_a_difference(shop, pick):
    chain(shop, pick)
    shop.run(f"update shop.fct set cents = cents - 50 where {TODAY}")
    shop.build("daily")
    found = shop.probe()
    assert (sure(found), skipped(found)["fct"]) == ([], "it picks among rows that tie")


def test_a_pick_with_no_ties_is_replayed(shop):
    chain(
        shop, "select id, day, cents from [stg] qualify row_number() over (partition by id order by day) = 1"
    )
    shop.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")
    shop.build("daily")
    assert sure(shop.probe()) == ["fct"]


def test_only_the_numbers_own_columns_can_stop_a_replay(shop):
    shop.run("create macro secret_sauce(x) as x + 1")
    chain(shop, "select id, day, cents, secret_sauce(id) as other, random() as r, now() as at from [stg]")
    shop.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")
    shop.build("daily")
    assert sure(shop.probe()) == ["fct"]
    shop.model("fct", "select id, day, secret_sauce(cents) as cents from [stg]")
    shop.build("daily")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe()
    assert skipped(found)["fct"] != "" and sure(found) == []
    assert "secret_sauce" in " ".join(each.why for each in found.not_replayed)


def test_replay_stops_before_a_source_that_is_not_in_the_warehouse(shop):
    shop.model("stg", "select * from shop.raw_orders")
    shop.model("fct", "select id, day, cents from [stg]")
    shop.ingest(BY_DAY.format("fct"))
    shop.run(f"drop table shop.raw_orders; delete from shop.fct where {TODAY} and id % 10 = 1")
    found = shop.probe()
    assert (sure(found), skipped(found)) == (["fct"], {"stg": "its input raw_orders cannot be read"})
    assert found.probes[-1].standing == Standing.UNKNOWN


def test_a_model_whose_sql_fails_is_passed_over(shop):
    chain(shop, materialized="table")
    shop.model("fct", "select id, day, cents from [stg] where no_such_column", build=False)
    shop.files["ddl/raw.sql"] = ""
    shop.ingest(at=THAT_MORNING)
    shop.run(f"update shop.daily set cents = 5 where {TODAY}")
    found = shop.probe()
    assert sure(found) == ["daily"]
    assert "its SQL failed" in " ".join(each.why for each in found.not_replayed)


def test_a_table_whose_new_sql_fails_is_recomputed_by_the_sql_before(shop):
    chain(shop)
    shop.run(f"delete from shop.daily where {TODAY}")
    shop.model("daily", "select day, sum(cent) as cents from [fct] group by 1", build=False)
    shop.ingest(at=THAT_MORNING)
    found = shop.probe(EMPTY)
    assert (sure(found), found.suspects[0].effect) == (["daily"], -shop.one(TOTAL))
    assert "cent" in skipped(found)["daily"] and not any(each.change for each in found.cleared)


@pytest.mark.parametrize("budget", [0, 2, 5])
def test_what_the_budget_does_not_cover_is_not_cleared(shop, budget):
    chain(shop)
    shop.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")
    shop.build("daily")
    asker = shop.warehouse.asker(limits=Limits(queries=budget))
    found = shop.probe(asker=asker)
    assert asker.sent <= budget
    assert "fct" not in {name(each) for each in found.cleared}
    assert "budget" in found.caveats[-1]


def inserted(shop, script):
    shop.run(script)
    shop.files = {"ddl/raw.sql": shop.files["ddl/raw.sql"], "load.sql": script}
    shop.ingest(BY_DAY.format("shop.fct"))
    shop.run(f"delete from shop.fct where {TODAY} and id % 10 = 1")


def test_a_table_that_one_insert_fills_is_recomputed_as_its_columns_take_the_values(either):
    inserted(
        either,
        "create table shop.fct (cents int, day date, id bigint); delete from shop.fct;"
        "insert into shop.fct (id, day, cents) select id, day, cents / 7.0 from shop.raw_orders;",
    )
    lost = either.one(f"select sum((cents / 7.0)::int) from shop.raw_orders where {TODAY} and id % 10 = 1")
    assert [(name(e), e.effect, e.confident) for e in either.probe().suspects] == [("fct", -lost, True)]


def test_an_insert_of_some_days_says_nothing_of_the_others(shop):
    inserted(
        shop,
        "create table shop.fct (id bigint, day date, cents int);"
        "insert into shop.fct select id, day, cents from shop.raw_orders where day = '2024-03-01';",
    )
    shop.run("insert into shop.fct select id, day, cents from shop.raw_orders where day > '2024-03-01'")
    found = shop.probe(HIGH)
    assert (sure(found), list(skipped(found))) == ([], ["fct"])


def test_a_month_to_date_tile_shows_a_fault_of_an_earlier_day(either):
    either.model("fct", "select id, day, shop_id, cents from shop.raw_orders")
    either.run("delete from shop.fct where day = '2024-03-19' and shop_id = 'shop0'")
    either.ingest("select sum(cents) from fct where day >= date_trunc('month', current_date)")
    found = either.probe()
    assert (sure(found), found.window.label) == (["fct"], f"2024-03-01..{DAY}")
    assert either.probe(period="2024-03-18").suspects == []
