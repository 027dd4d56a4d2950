"""Bisecting warehouses whose dates are text, are missing or are few, and whose inputs come late."""

import pytest

from graph.core.results import EvidenceKind, Outcome, Symptom
from graph.probes.bisect import bisect
from graph.probes.bisect.results import Standing
from graph.probes.hazards.confirming import confirm
from graph.probes.rows import sample
from graph.questions.walk import walk
from tests.graph.probes.warehouses import DAY
from tests.stored import csv, days, ingest

LOW, HIGH = Symptom.TOO_LOW, Symptom.TOO_HIGH
TODAY = "order_id >= 800"
CHEAP = f"update shop.orders set amount = amount / 100 where {TODAY};"


def build(warehouse, models, tile, **files):
    """Only the models are ingested, so that no type or key of their inputs is known."""
    warehouse.run(models)
    tiles = csv("dashboard,tile,sql", [("Shop", "Revenue", f'"{tile}"')])
    ingest({"models.sql": models, "tiles.csv": tiles, **files}, at="2024-01-01", dialect=warehouse.dialect)


def first(found):
    return found.suspects[0].node, found.suspects[0].headline


@pytest.mark.parametrize(
    ("stored", "parsed"),
    [
        ("strftime(ordered_at, '%d/%m/%Y')", "strptime(placed, '%d/%m/%Y')::date"),
        ("epoch_ms(ordered_at)", "epoch_ms(placed)"),
        ("strftime(ordered_at, '%Y-%m-%dT%H:%M:%S')", "cast(placed as timestamp)"),
    ],
)
def test_an_input_is_dated_as_its_reader_parses_it(duck, stored, parsed):
    duck.run(f"{CHEAP} create table shop.feed as select {stored} as placed, amount from shop.orders")
    models = f"create view shop.clean as select {parsed} as placed_at, amount from shop.feed"
    build(duck, models, "select placed_at, sum(amount) from shop.clean group by 1")
    assert first(bisect("Revenue", DAY, LOW, duck.asker())) == ("shop.feed", "amount is lower")
    assert len(sample("Revenue", "shop.feed", duck.asker(), DAY).rows) == 40


def test_a_monthly_mart_is_unknown_and_the_days_behind_it_are_compared(warehouse):
    warehouse.run(CHEAP)
    models = (
        "create table shop.monthly as select date_trunc('month', ordered_at) as month, sum(amount) as total "
        "from shop.orders group by 1"
    )
    build(warehouse, models, "select month, total from shop.monthly")
    found = bisect("Revenue", DAY, LOW, warehouse.asker())
    assert first(found) == ("shop.orders", "amount is lower")
    assert (found.probes[0].standing, found.probes[0].period_column) == (Standing.UNKNOWN, "month")


def test_a_table_of_totals_is_held_against_its_history(duck):
    duck.run(CHEAP)
    models = "create table shop.daily as select date(ordered_at) as day, sum(amount) as total from shop.orders group by 1"
    build(duck, models, "select day, total from shop.daily")
    duck.run("drop table shop.orders")
    assert first(bisect("Revenue", DAY, LOW, duck.asker())) == ("shop.daily", "total is lower")
    assert bisect("Revenue", "2024-03-20", LOW, duck.asker()).suspects == []
    assert first(bisect("Revenue", "2024-03-22", LOW, duck.asker())) == ("shop.daily", "no rows")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (f"update shop.payments set paid = 1 where {TODAY}", ("shop.payments", "paid is lower")),
        ("delete from shop.payments where order_id >= 820", ("shop.payments", "loses rows")),
        ("delete from shop.orders where order_id >= 802", ("shop.orders", "fewer rows")),
    ],
)
def test_amounts_with_no_date_take_their_parents(warehouse, fault, expected):
    payments = "select order_id, amount as paid from shop.orders"
    warehouse.run(f"create table shop.payments as {payments} union all {payments}; {fault}")
    models = (
        "create table shop.sales as select o.ordered_at, p.paid from shop.orders o "
        "join shop.payments p on p.order_id = o.order_id"
    )
    build(warehouse, models, "select date(ordered_at), sum(paid) from shop.sales group by 1")
    found = bisect("Revenue", DAY, LOW, warehouse.asker())
    assert first(found) == expected
    assert [each.node for each in found.probes if each.standing == Standing.ORIGIN] == [expected[0]]
    assert bisect("Revenue", "2024-03-20", None, warehouse.asker()).suspects == []


def test_a_copy_of_the_parent_lends_its_date_where_the_source_cannot_be_read(duck):
    duck.run(f"{CHEAP} create table shop.payments as select order_id, amount as paid from shop.orders")
    models = (
        "create table shop.landed as select order_id, ordered_at from shop.orders;"
        "create table shop.sales as select o.ordered_at, p.paid from shop.landed o join shop.payments p "
        "on p.order_id = o.order_id"
    )
    build(duck, models, "select date(ordered_at), sum(paid) from shop.sales group by 1")
    duck.run("drop table shop.orders")
    assert first(bisect("Revenue", DAY, LOW, duck.asker())) == ("shop.payments", "paid is lower")


def test_a_price_list_has_no_history_so_its_reader_shows_the_change_and_names_it(duck):
    duck.run("create table shop.prices as select store_id, 5 as price from shop.stores")
    models = (
        "create table shop.sales as select o.order_id, o.ordered_at, p.price from shop.orders o "
        "join shop.prices p on p.store_id = o.store_id"
    )
    build(duck, models, "select date(ordered_at), sum(price) from shop.sales group by 1")
    duck.run(f"update shop.sales set price = 500 where {TODAY}")
    found = bisect("Revenue", DAY, HIGH, duck.asker())
    assert (first(found), found.suspects[0].confident) == (("shop.sales", "price is higher"), False)
    assert "may have begun in shop.prices" in found.suspects[0].evidence[0].message
    assert next(each for each in found.probes if each.title == "prices").standing == Standing.UNKNOWN


def test_two_earlier_days_show_a_gross_fault_and_never_that_all_is_well(duck):
    duck.run(f"{CHEAP} delete from shop.orders where order_id < 680")
    build(
        duck,
        "create view shop.v as select ordered_at, amount from shop.orders",
        "select sum(amount) from shop.v",
    )
    assert first(bisect("Revenue", DAY, LOW, duck.asker())) == ("shop.orders", "amount is lower")
    healthy = bisect("Revenue", "2024-03-20", LOW, duck.asker())
    assert (healthy.suspects, {each.standing for each in healthy.probes}) == ([], {Standing.UNKNOWN})


LATE = """
create view shop.clean as select ordered_at, order_id, amount{} from shop.orders;
create table shop.sales as select ordered_at, order_id, amount from shop.clean;
"""
BY_DAY = "select date(ordered_at), sum(amount) from shop.sales group by 1"


@pytest.mark.parametrize("lacks", [TODAY, "order_id >= 820"])
def test_an_input_whose_loads_show_that_it_missed_the_build_outranks_its_reader(duck, lacks):
    loads = [
        (table, day, f"{after}T{hour if str(day) != DAY else late}:00Z")
        for day, after in zip(days(), days("2024-03-22"), strict=True)
        for table, hour, late in (("shop.orders", "02", "09"), ("shop.sales", "04", "04"))
    ]
    build(duck, LATE.format(""), BY_DAY, **{"loads.csv": csv("dataset,period,loaded_at", loads)})
    duck.run(f"delete from shop.sales where {lacks}")
    assert bisect("Revenue", DAY, LOW, duck.asker()).suspects[0].node == "shop.orders"


@pytest.mark.parametrize(("hours", "order"), [(33, ["orders"]), (26, ["sales", "orders"])])
def test_with_no_loads_the_rows_own_load_times_tell_a_late_input_from_a_failed_build(duck, hours, order):
    duck.run(
        "alter table shop.orders add column _loaded_at timestamp; update shop.orders set _loaded_at = "
        f"date(ordered_at) + to_hours(case when {TODAY} then {hours} else 26 end)"
    )
    build(duck, LATE.format(", _loaded_at"), BY_DAY)
    duck.run(f"delete from shop.sales where {TODAY}")
    found = bisect("Revenue", DAY, LOW, duck.asker())
    assert [each.node for each in found.suspects] == [f"shop.{name}" for name in order]


def test_a_note_that_data_ruled_out_is_not_given_as_the_mechanism(duck):
    duck.run(f"update shop.orders set amount = 50 where {TODAY}")
    models = (
        "create table shop.sales as select o.ordered_at, o.amount from shop.orders o "
        "join shop.stores s on s.store_id = o.store_id"
    )
    build(duck, models, BY_DAY)
    duck.run(f"insert into shop.sales select * from shop.sales where ordered_at >= '{DAY}'")

    def mechanisms():
        suspects = bisect("Revenue", DAY, HIGH, duck.asker()).suspects
        return [each for suspect in suspects for each in suspect.evidence if each.kind == EvidenceKind.HAZARD]

    duck.run("insert into shop.stores values (9, 'west', true), (9, 'west', true)")
    assert mechanisms()
    notes = [note for hop in walk("Revenue", DAY).hops for note in hop.could_corrupt if note.hazard]
    assert {confirm("Revenue", note.hazard, duck.asker(), DAY).outcome for note in notes} == {
        Outcome.RULED_OUT
    }
    assert not mechanisms()
