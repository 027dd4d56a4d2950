"""Each edit is undone: one that moved the number is the cause, and the others are cleared."""

import pytest

from graph.replay.results import ClearedKind
from tests.graph.replay.shops import BY_DAY, DAY, HIGH, THAT_MORNING, TODAY, first, name, sure

STG = "select id, day, shop_id, cents from shop.raw_orders where status = 'done'"
FCT = "select id, day, cents from [stg]"
TOTAL = f"select sum(cents) from shop.fct where {TODAY}"


def start(shop, materialized="table"):
    shop.model("stg", STG, "view")
    shop.model("fct", FCT, materialized)
    shop.ingest(BY_DAY.format("fct"))
    return shop.one(TOTAL)


def cleared_edits(found):
    return [name(each) for each in found.cleared if each.kind == ClearedKind.EDIT]


def test_of_two_edits_made_together_one_is_the_cause_and_one_is_cleared(either):
    right = start(either)
    either.model("stg", STG + " and shop_id <> 'shop3'", "view")
    either.model("fct", FCT + " where cents is not null")
    either.ingest(at=THAT_MORNING)
    found = either.probe()
    assert (sure(found), first(found), cleared_edits(found)) == (["stg"], ("stg", "SQL changed"), ["fct"])
    assert [each.effect for each in found.suspects] == [either.one(TOTAL) - right]
    assert abs(found.unexplained) < 0.05 * right


def test_an_edit_with_no_effect_is_cleared_in_so_many_words(shop):
    start(shop)
    shop.model("fct", FCT + " where cents is not null")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe()
    assert found.suspects == []
    assert [each.why for each in found.cleared if each.change] == [
        "The edit of 20 Mar 09:00 has no effect. Undone, it gives the same number."
    ]


def test_an_old_edit_among_many_is_found_in_few_queries_and_is_only_a_lead(shop):
    right = start(shop)
    for day in range(2, 19):
        shop.model("stg", STG + " and cents < 2300 and id % 50 > 0" * (day >= 6), "view", build=day == 18)
        shop.model("fct", f"{FCT} where cents > {day}", build=day == 18)
        shop.ingest(at=f"2024-03-{day:02}T09:00")
    found = shop.probe()
    assert (first(found)[0], found.suspects[0].long_standing, sure(found)) == ("stg", True, [])
    assert found.suspects[0].effect == shop.one(TOTAL) - right
    assert len(cleared_edits(found)) == 17 and found.queries <= 18
    assert sure(shop.probe(expected=round(right, -2))) == ["stg"]


def test_a_rename_is_undone_together_with_its_reader(shop):
    right = start(shop)
    shop.model("stg", STG.replace("cents", "cents as amount"), "view")
    shop.model("fct", "select id, day, amount as cents from [stg]")
    shop.ingest(at="2024-03-19T09:00")
    assert shop.probe().suspects == []
    shop.model("fct", "select id, day, amount * 0.9 as cents from [stg]")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe()
    assert (sure(found), found.suspects[0].effect) == (["fct"], pytest.approx(-0.1 * right))


def test_two_edits_that_cancel_are_no_cause(shop):
    start(shop)
    shop.model("stg", STG.replace("cents", "cents * 100 as cents"), "view")
    shop.model("fct", "select id, day, cents / 100 as cents from [stg]")
    shop.ingest(at=THAT_MORNING)
    assert shop.probe().suspects == shop.probe(HIGH).suspects == []


def test_an_edit_to_the_tile_after_the_period_is_the_cause(shop):
    start(shop)
    shop.ingest(
        "select day, sum(cents) as renamed from fct where id % 4 > 0 group by 1", at="2024-03-25T09:00"
    )
    found = shop.probe()
    assert (sure(found), found.suspects[0].later) == (["Tile"], True)


@pytest.mark.parametrize("jinja", ["{{ var('rate') }}", "{{ rate() }}"])
def test_a_variable_or_a_macro_is_blamed_on_the_model_that_it_changed(shop, jinja):
    for rate, at in ((1, "2024-02-01"), (0.5, THAT_MORNING)):
        shop.model("fct", f"select id, day, cents * {rate} as cents from shop.raw_orders")
        shop.files["models/fct.sql"] = f"select id, day, cents * {jinja} as cents from shop.raw_orders"
        shop.files["dbt_project.yml"] = f"name: p\nprofile: p\nvars: {{rate: {rate}}}"
        shop.files["macros/rate.sql"] = f"{{% macro rate() %}}{rate}{{% endmacro %}}"
        shop.ingest(BY_DAY.format("fct"), at)
    found = shop.probe()
    assert (sure(found), found.suspects[0].effect) == (["fct"], -shop.one(TOTAL))


def test_an_edit_to_a_seed_is_undone(either):
    for region, at in (("East", "2024-02-01"), ("Northeast", THAT_MORNING)):
        either.files["seeds/regions.csv"] = f"shop_id,region\nshop0,East\nshop1,{region}\nshop2,West\n"
        either.run(
            "drop table if exists shop.regions; create table shop.regions as select * from "
            f"(values ('shop0', 'East'), ('shop1', '{region}'), ('shop2', 'West')) t(shop_id, region)"
        )
        either.model(
            "fct", "select day, region, cents from shop.raw_orders left join [regions] r using (shop_id)"
        )
        either.ingest("select day, sum(cents) from fct where region = 'East' group by 1", at)
    found = either.probe()
    lost = either.one(f"select sum(cents) from shop.raw_orders where {TODAY} and shop_id = 'shop1'")
    assert (sure(found), first(found)[1], found.suspects[0].effect) == (["regions"], "seed edited", -lost)


def test_an_incremental_keeps_the_days_that_it_built_before_an_edit(shop):
    start(shop, "incremental")
    shop.model("stg", STG + " and shop_id <> 'shop3'", "view")
    shop.run(f"delete from shop.fct where {TODAY} and id not in (select id from shop.stg)")
    shop.ingest(at=THAT_MORNING)
    lost = shop.one(
        f"select sum(cents) from shop.raw_orders where {TODAY} and shop_id = 'shop3' and status = 'done'"
    )
    for period in (DAY, f"2024-03-17..{DAY}"):
        assert [(name(each), each.effect, each.confident) for each in shop.probe(period=period).suspects] == [
            ("stg", -lost, True)
        ]
    before = shop.probe(period="2024-03-18")
    assert before.suspects == shop.probe(HIGH, "2024-03-18").suspects == []
    assert "has not rebuilt this period" in before.caveats[-1]


def test_late_rows_beside_an_edit_to_an_incremental_add_up_to_the_gap(shop):
    right = start(shop, "incremental")
    shop.model("fct", FCT.replace("cents", "cents - 8 as cents"), "incremental", build=False)
    shop.run(
        f"update shop.fct set cents = cents - 8 where {TODAY}; delete from shop.fct where {TODAY} and id % 9 = 0"
    )
    shop.ingest(at=THAT_MORNING)
    (suspect,) = shop.probe().suspects
    assert (suspect.effect, suspect.basis) == (shop.one(TOTAL) - right, "replayed")


def test_an_edit_that_was_put_right_is_still_the_cause_for_the_day_that_it_built(shop):
    start(shop, "incremental")
    shop.model("fct", FCT + " where id % 5 > 0", "incremental", build=False)
    shop.run("delete from shop.fct where day = '2024-03-15' and id % 5 = 0")
    shop.ingest(at="2024-03-15T09:00")
    shop.model("fct", FCT, "incremental", build=False)
    shop.ingest(at="2024-03-16T09:00")
    assert sure(shop.probe(period="2024-03-15")) == ["fct"]
    assert shop.probe().suspects == shop.probe(HIGH).suspects == []


def test_an_edit_that_answers_a_change_at_the_source_is_no_cause(shop):
    start(shop)
    shop.run(f"update shop.raw_orders set cents = cents * 100 where {TODAY}")
    shop.model(
        "stg", STG.replace("cents", f"case when {TODAY} then cents // 100 else cents end as cents"), "view"
    )
    shop.build("fct")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe()
    assert (found.suspects, "keeps the number usual" in str(found.cleared)) == ([], True)


def test_a_model_that_was_renamed_as_it_was_changed_is_the_cause_and_its_reader_is_not(shop):
    start(shop)
    del shop.files["models/stg.sql"]
    shop.model("orders", STG + " and id % 5 > 0", "view")
    shop.model("fct", FCT.replace("[stg]", "[orders]"))
    shop.ingest(at=THAT_MORNING)
    assert [(name(each), each.confident) for each in shop.probe().suspects] == [("orders", True)]


def test_a_filter_that_was_added_in_two_places_is_not_cleared_in_either(shop):
    right = start(shop)
    shop.model("stg", STG + " and id % 5 > 0", "view")
    shop.model("fct", FCT + " where id % 5 > 0")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe()
    assert (first(found)[0], found.suspects[0].effect, cleared_edits(found)) == (
        "stg",
        shop.one(TOTAL) - right,
        [],
    )


def test_an_edit_to_an_upserts_clause_is_a_lead(shop):
    shop.run("create table shop.fct as select id, day, cents from shop.raw_orders")
    upsert = "insert into shop.fct (id, day, cents) select id, day, cents from shop.raw_orders on conflict (id) do update set cents = "
    for value, at in (("excluded.cents", "2024-02-01"), ("fct.cents + excluded.cents", THAT_MORNING)):
        shop.files = {"load.sql": upsert + value}
        shop.ingest(BY_DAY.format("shop.fct"), at)
    found = shop.probe(HIGH)
    assert (first(found), sure(found), found.cleared) == (("fct", "SQL changed"), [], [])


def test_a_fan_out_that_an_edit_made_is_one_cause(shop):
    start(shop)
    shop.files["models/schema.yml"] = (
        "version: 2\nmodels: [{name: fct, columns: [{name: id, tests: [unique]}]}]"
    )
    shop.model("stg", STG.replace("raw_orders", "raw_orders, (values (1), (2)) t(n)"), "view")
    shop.build("fct")
    shop.ingest(at=THAT_MORNING)
    found = shop.probe(HIGH)
    assert [(name(each), each.effect) for each in found.suspects] == [("stg", shop.one(TOTAL) / 2)]
