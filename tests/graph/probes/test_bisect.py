"""Faults are planted in a real warehouse that has no checks and no loads; bisecting must name their hop."""

from datetime import UTC

import msgspec
import pytest

from graph.core.periods import parse_period
from graph.core.results import Symptom
from graph.lookup.paths import upstream
from graph.probes.asking import Limits
from graph.probes.bisect import bisect
from graph.probes.bisect.results import Standing, Statistic
from graph.probes.timing import PeriodColumn, dates_behind, within
from graph.sql.meaning.datatypes import Family
from graph.walk.moments import trace
from tests.graph.probes.warehouses import DAY, TABLES
from tests.stored import ingest

MODELS = """
create table shop.landed as select * from shop.orders;
create table shop.branches as select * from shop.stores;
create table shop.sales as
select o.order_id, o.amount, s.region, cast(o.ordered_at as date) as day
from shop.landed o join shop.branches s on s.store_id = o.store_id where o.status = 'paid';
create table shop.daily as select day, region, sum(amount) as revenue from shop.sales group by 1, 2;
"""
TILES = 'dashboard,tile,sql\nShop,Revenue,"select day, sum(revenue) from shop.daily group by 1"\n'
SOURCES = "nodes:\n  shop.orders: {layer: source}\n  shop.stores: {layer: source}\n"
TODAY = "order_id >= 800"
LOW, HIGH = Symptom.TOO_LOW, Symptom.TOO_HIGH


def build(warehouse, fault="", after="", declared=SOURCES):
    """The fault strikes a source, or else the model that it comes `after`."""
    steps = [each + ";" + fault * (f"table {after} " in each) for each in MODELS.strip().split(";")[:-1]]
    warehouse.run("".join([fault * (not after), *steps]))
    files = {"shop.sql": TABLES + MODELS, "tiles.csv": TILES, "lineage.yaml": declared}
    ingest(files, at="2024-01-01", dialect=warehouse.dialect)


def standings(found):
    return {probe.title: probe.standing for probe in found.probes}


@pytest.mark.parametrize(
    ("fault", "after", "symptom", "origin", "headline"),
    [
        (f"update shop.orders set amount = amount / 100 where {TODAY};", "", LOW, "orders", "amount is lower"),
        ("update shop.orders set status = 'sent' where order_id > 825;", "", LOW, "orders", "a new value in status"),
        ("update shop.orders set store_id = 77 where order_id > 825;", "", LOW, "orders", "unknown values in store_id"),
        ("update shop.orders set store_id = null where order_id > 825;", "", LOW, "orders", "more nulls in store_id"),
        ("update shop.orders set ordered_at = ordered_at + interval '9 hours' where order_id >= 800;", "", LOW, "orders", "hours with no rows"),
        ("insert into shop.stores values (1, 'west', true);", "", HIGH, "stores", "repeated keys"),
        ("delete from shop.branches where store_id = 1;", "shop.branches", LOW, "branches", "fewer rows than its input"),
        ("update shop.landed set amount = 12 where order_id = 801;", "shop.landed", HIGH, "landed", "amount is too high for its inputs"),
        (f"delete from shop.sales where {TODAY};", "shop.sales", Symptom.EMPTY, "sales", "no rows"),
    ],
)  # fmt: skip
def test_the_hop_where_a_fault_began_is_the_origin(duck, fault, after, symptom, origin, headline):
    build(duck, fault, after)
    found = bisect("Revenue", DAY, symptom, duck.asker())
    assert (found.suspects[0].node, found.suspects[0].headline) == (f"shop.{origin}", headline)
    assert found.origin == f"shop.{origin}"
    assert found.at_source == (origin in ("orders", "stores"))
    assert [title for title, each in standings(found).items() if each == Standing.ORIGIN] == [origin]


def test_a_healthy_day_is_quiet_and_its_figures_are_the_warehouses(warehouse):
    build(warehouse)
    found = bisect("Revenue", DAY, LOW, warehouse.asker())
    assert (found.suspects, found.origin) == ([], None)
    assert set(standings(found).values()) == {Standing.USUAL}
    assert found.queries <= 2 * len(found.probes) + 1
    orders = next(probe for probe in found.probes if probe.title == "orders")
    figures = {(each.statistic, each.column): (each.value, each.usual) for each in orders.figures}
    assert figures[Statistic.ROWS, ""] == figures[Statistic.DISTINCT_KEYS, "order_id"] == (40, 40)
    assert figures[Statistic.SUM, "amount"] == (400, 400)
    assert [(each.value, each.rows) for each in orders.mixes[0].shares] == [("paid", 36), ("cancelled", 4)]


def test_a_quiet_weekend_is_usual_and_a_weekday_as_quiet_is_not(duck):
    build(duck, f"delete from shop.orders where order_id % 5 > 0 and (isodow(ordered_at) > 5 or {TODAY});")
    assert bisect("Revenue", "2024-03-17", LOW, duck.asker()).suspects == []
    assert bisect("Revenue", DAY, LOW, duck.asker()).origin == "shop.orders"


def test_a_departure_that_would_move_the_number_the_other_way_is_no_suspect(duck):
    build(duck, f"update shop.orders set amount = 50 where {TODAY};")
    found = bisect("Revenue", DAY, LOW, duck.asker())
    assert (found.suspects, found.origin) == ([], None)
    assert "not in a way that explains this" in found.verdict


def test_the_segment_is_found_where_it_is_joined_in(warehouse):
    build(warehouse, f"update shop.orders set amount = 1000 where store_id >= 2 and {TODAY};")
    found = bisect("Revenue", DAY, HIGH, warehouse.asker())
    assert (found.origin, found.segment.column, found.segment.value) == ("shop.orders", "region", "south")


@pytest.mark.parametrize("tagged", ["shop.stores", "shop.daily"])
def test_no_value_of_a_tagged_column_is_read_at_any_hop(duck, tagged):
    declared = f"nodes:\n  {tagged}:\n    columns:\n      region: {{tags: [pii]}}\n"
    build(duck, f"update shop.orders set amount = 1000 where store_id >= 2 and {TODAY};", declared=declared)
    found = bisect("Revenue", DAY, HIGH, duck.asker())
    assert found.origin == "shop.orders"
    assert b"south" not in msgspec.json.encode(found)


def test_unknown_keys_are_sought_for_each_table_that_joins_a_dimension(duck):
    models = "create table shop.returns as select * from shop.kept;" + "".join(
        f"create view shop.{view} as select t.ordered_at, t.amount from shop.{table} t "
        "join shop.stores s on s.store_id = t.store_id;"
        for view, table in (("sold", "orders"), ("returned", "returns"))
    )
    duck.run("create table shop.kept as from shop.orders")
    duck.project(models + "create view shop.net as from shop.sold union all from shop.returned;")
    bisect("shop.net.amount", DAY, LOW, asker := duck.asker())
    sought = {each.node for each in asker.asked if each.purpose == "rows with no match in stores"}
    assert sought == {"shop.orders", "shop.kept"}


def test_a_range_names_its_worst_day(duck):
    build(duck, "delete from shop.sales where day = '2024-03-19';", "shop.sales")
    found = bisect("Revenue", f"2024-03-17..{DAY}", LOW, duck.asker())
    assert found.suspects[0].evidence[0].message.startswith("On 2024-03-19: It has no rows")
    assert found.periods[found.earlier :] == [f"2024-03-{day}" for day in range(17, 22)]


def test_an_hour_is_compared_with_the_same_hour_of_earlier_days(warehouse):
    build(warehouse, "update shop.landed set amount = 0 where order_id = 805;", "shop.landed")
    asked = {
        hour: bisect("shop.landed.amount", f"{DAY}T{hour}", LOW, warehouse.asker()) for hour in ("03", "04")
    }
    assert (asked["03"].origin, asked["04"].origin) == ("shop.landed", None)


def test_a_source_that_is_not_in_the_warehouse_is_unknown_and_leaves_its_copy_in_doubt(duck):
    build(duck, f"update shop.orders set amount = 1 where {TODAY};")
    duck.run("drop table shop.orders")
    found = bisect("Revenue", DAY, LOW, duck.asker())
    assert standings(found)["orders"] == Standing.UNKNOWN
    assert (found.suspects[0].node, found.suspects[0].confident) == ("shop.landed", False)
    assert "may have begun in shop.orders" in found.suspects[0].evidence[0].message


def test_what_the_budget_or_the_history_does_not_cover_is_unknown(duck):
    build(duck)
    spent = bisect("Revenue", DAY, LOW, duck.asker(limits=Limits(queries=2)))
    orders = next(probe for probe in spent.probes if probe.title == "orders")
    assert (orders.standing, orders.errors) == (Standing.UNKNOWN, ["The budget of 2 queries is spent."])
    assert "settled nothing" in spent.verdict
    early = bisect("Revenue", "2024-03-02", LOW, duck.asker())
    assert (standings(early)["orders"], early.suspects) == (Standing.UNKNOWN, [])


def test_columns_whose_types_no_input_gives_are_still_added_up(warehouse):
    warehouse.run(f"update shop.orders set amount = 1 where {TODAY}")
    tile = "dashboard,tile,sql\nShop,Paid,\"select date(ordered_at), sum(amount) from shop.orders where status = 'paid' group by 1\"\n"
    ingest({"tiles.csv": tile}, at="2024-01-01", dialect=warehouse.dialect)
    assert bisect("Paid", DAY, LOW, warehouse.asker()).suspects[0].headline == "amount is lower"


def dates_on(ref):
    traced = trace(ref, DAY, None, upstream)
    found = dates_behind(traced.graph, traced.path)
    return {key.removeprefix("shop."): each.name for key, each in found.items() if key.startswith("shop.")}


@pytest.mark.parametrize("ref", ["Revenue", "Total", "shop.daily.revenue"])
def test_the_period_column_is_followed_upstream_and_dimensions_have_none(db, ref):
    tiles = TILES + "Shop,Total,select sum(revenue) from shop.daily\n"
    ingest({"shop.sql": TABLES + MODELS, "tiles.csv": tiles}, at="2024-01-01")
    assert dates_on(ref) == {"daily": "day", "sales": "day", "landed": "ordered_at", "orders": "ordered_at"}


def test_of_several_dates_the_first_that_dates_events_is_taken_unless_another_is_declared(db):
    sql = "create table shop.trips (updated_at timestamp, began date, ended date, fare int); create view shop.v as select * from shop.trips;"
    ingest({"shop.sql": sql}, at="2024-01-01")
    assert dates_on("shop.v") == {"trips": "began", "v": "began"}
    ingest(
        {"lineage.yaml": "nodes:\n  shop.trips: {period_column: Ended}\n"}, source="notes", at="2024-01-01"
    )
    assert dates_on("shop.v") == {"trips": "ended", "v": "ended"}


@pytest.mark.parametrize(
    ("family", "condition"),
    [
        (Family.DATE, "c >= '2024-03-21' AND c < '2024-03-22'"),
        (Family.INTEGER, "c >= 20240321 AND c < 20240322"),
        (Family.TIMESTAMP, "c >= '2024-03-21 07:00:00' AND c < '2024-03-21 08:00:00'"),
        (Family.INSTANT, "c >= '2024-03-21 07:00:00+01:00' AND c < '2024-03-21 08:00:00+01:00'"),
    ],
)
def test_a_period_is_spelled_for_the_columns_type(settings, family, condition):
    settings.TIME_ZONE = "Europe/Paris"
    assert within(PeriodColumn("c", family), parse_period(f"{DAY}T06", UTC)).sql() == condition
