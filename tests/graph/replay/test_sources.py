"""A source is held against its history, and judged by what it does to this number."""

from datetime import date, timedelta

import pytest

from graph.core.results import Basis
from graph.replay.forecast import Forecast
from graph.replay.results import Standing, Statistic
from tests.graph.replay.shops import BY_DAY, EMPTY, HIGH, LOW, TODAY, first, name, sure

UPDATE, DELETE = "update shop.raw_orders set ", f"delete from shop.raw_orders where {TODAY}"
PER_CUSTOMER = "select day, sum(cents) * 1.0 / count(distinct customer_id) from {} group by 1"
AVERAGE = "select day, avg(cents) from {} group by 1"
MONTH_TO_DATE = "select sum(cents) from {} where day >= date_trunc('month', current_date)"


def build(shop, tile=BY_DAY):
    shop.model(
        "fct", "select id, day, shop_id, customer_id, cents from shop.raw_orders where status = 'done'"
    )
    shop.ingest(tile.format("fct"))


@pytest.mark.parametrize(
    ("fault", "tile", "symptom", "headline", "is_sure"),
    [
        (DELETE, BY_DAY, EMPTY, "no rows", True),
        (f"{DELETE} and shop_id = 'shop1'", BY_DAY, LOW, "a segment has no rows", True),
        (f"{DELETE} and shop_id > 'shop1'", MONTH_TO_DATE, LOW, "a segment has no rows", True),
        (f"{DELETE} and id % 7 < 3", BY_DAY, LOW, "fewer rows", False),
        (f"{UPDATE}cents = cents / 100 where {TODAY}", BY_DAY, LOW, "cents is lower", True),
        (f"{UPDATE}cents = cents * 1.2 where {TODAY}", AVERAGE, HIGH, "cents is higher", False),
        (f"{UPDATE}cents = cents / 100 where {TODAY} and shop_id = 'shop0'", BY_DAY, LOW, "cents is lower in one segment", True),
        (f"{UPDATE}cents = null where {TODAY} and id % 20 = 3", BY_DAY, LOW, "more nulls in cents", True),
        (f"{UPDATE}cents = 0 where {TODAY} and id % 25 = 1", AVERAGE, LOW, "more zeros in cents", True),
        (f"{UPDATE}cents = cents * 100 where id = 49003", BY_DAY, HIGH, "outsized values in cents", False),
        (f"{UPDATE}customer_id = 'guest' where {TODAY} and id % 10 < 4", PER_CUSTOMER, HIGH, "one value of customer_id stands for many", True),
        (f"{UPDATE}cents = cents * (1 - (day - date '2024-03-03') * 0.012) where day > '2024-03-03'", BY_DAY, LOW, "cents has drifted down", False),
    ],
)  # fmt: skip
def test_a_fault_at_a_source_is_named_and_sized(shop, fault, tile, symptom, headline, is_sure):
    build(shop, tile)
    healthy = shop.probe(symptom)
    assert healthy.suspects == []
    assert healthy.usual_range[0] < healthy.value < healthy.usual_range[1]
    shop.run(fault)
    shop.build()
    found = shop.probe(symptom)
    assert [(name(e), e.headline, e.confident, e.basis) for e in found.suspects] == [
        ("raw_orders", headline, is_sure, Basis.ESTIMATED)
    ]
    assert found.suspects[0].effect == pytest.approx((found.value or 0) - healthy.value, rel=0.3)


def test_a_sources_figures_are_the_warehouses(either):
    build(either)
    probe = either.probe().probes[-1]
    figures = {(each.statistic, each.column): each.value for each in probe.figures}
    rows, cents = either.run(f"select count(*), sum(cents) from shop.raw_orders where {TODAY}")[0]
    assert (probe.standing, figures[Statistic.ROWS, ""], figures[Statistic.SUM, "cents"]) == (
        Standing.USUAL,
        rows,
        cents,
    )
    assert [each.value for each in probe.mixes[0].shares] == ["done", "void"]


def test_weekends_are_usual_in_counts_and_in_means(shop):
    build(shop, AVERAGE)
    for day in ("2024-03-16", "2024-03-17", "2024-03-18"):
        assert shop.probe(None, day).suspects == []


def test_a_real_swing_is_never_a_confident_cause(shop):
    build(shop)
    shop.run(
        f"insert into shop.raw_orders select id + 500, day, shop_id, customer_id || 'x', status, cents + 1 from shop.raw_orders where {TODAY}"
    )
    shop.build()
    found = shop.probe(HIGH)
    assert (first(found), sure(found)) == (("raw_orders", "more rows"), [])


def test_a_fault_in_rows_that_the_number_leaves_out_is_no_suspect(shop):
    build(shop, "select day, sum(cents) from {} where shop_id = 'shop2' group by 1")
    shop.run(f"{UPDATE}cents = cents / 100 where {TODAY} and shop_id = 'shop0'")
    shop.build()
    found = shop.probe()
    assert (found.suspects, name(found.cleared[-1])) == ([], "raw_orders")


def test_a_ratios_numerator_and_denominator_are_given_apart(shop):
    build(shop, PER_CUSTOMER)
    shop.run(f"{UPDATE}customer_id = 'guest' where {TODAY} and id % 10 < 4")
    shop.build()
    above, below = shop.probe(HIGH).parts
    assert above.value == pytest.approx(above.usual, rel=0.05)
    assert (below.label, below.value < 0.7 * below.usual) == ("COUNT(DISTINCT customer_id)", True)


def test_the_days_behind_a_monthly_table_are_compared(either):
    either.run(f"{DELETE} and shop_id = 'shop1'")
    either.model(
        "monthly",
        "select date_trunc('month', day) as month, sum(cents) as total from shop.raw_orders group by 1",
    )
    either.ingest("select month, total from monthly")
    found = either.probe()
    assert (sure(found), found.window.label) == (["raw_orders"], "2024-03-01..2024-03-31")
    assert found.value == either.one("select total from shop.monthly where month = '2024-03-01'")


@pytest.mark.parametrize(
    ("stored", "parsed"),
    [
        ("strftime(day, '%d/%m/%Y')", "strptime(placed, '%d/%m/%Y')::date"),
        ("epoch_ms(day::timestamp)", "epoch_ms(placed)"),
        ("strftime(day, '%Y-%m-%dT%H:%M:%S')", "cast(placed as timestamp)"),
    ],
)
def test_a_source_of_no_known_types_is_dated_as_its_reader_parses_it(shop, stored, parsed):
    shop.run(
        f"{UPDATE}cents = cents / 100 where {TODAY}; create table shop.feed as select {stored} as placed, cents from shop.raw_orders"
    )
    shop.model("clean", f"select {parsed} as placed_at, cents from shop.feed", "view")
    shop.ingest("select placed_at, sum(cents) from clean group by 1")
    assert first(shop.probe()) == ("feed", "cents is lower")


def test_a_table_that_cannot_be_recomputed_is_only_a_lead(shop):
    shop.run(f"{UPDATE}cents = cents / 100 where {TODAY}")
    build(shop)
    shop.run("drop table shop.raw_orders")
    found = shop.probe()
    assert (first(found), sure(found)) == (("fct", "cents is lower"), [])


def test_a_changed_price_list_shows_in_the_days_that_an_incremental_keeps(shop):
    shop.run("create table shop.prices as select shop_id, 5 as price from shop.raw_shops")
    shop.model(
        "fct",
        "select o.id, o.day, p.price as cents from shop.raw_orders o join shop.prices p using (shop_id)",
        "incremental",
    )
    shop.ingest(BY_DAY.format("fct"))
    right = shop.probe().value
    shop.run(
        f"update shop.prices set price = 50 where shop_id = 'shop0'; update shop.fct set cents = 50 where {TODAY} and id % 5 = 0"
    )
    found = shop.probe(HIGH)
    assert (first(found), sure(found)) == (("prices", "its values changed"), [])
    assert found.suspects[0].effect == pytest.approx(found.value - right, rel=0.05)


def test_few_earlier_days_show_a_gross_fault_and_never_that_all_is_well(shop):
    shop.run(
        f"{UPDATE}cents = cents / 100 where {TODAY}; delete from shop.raw_orders where day < '2024-03-18'"
    )
    build(shop)
    assert first(shop.probe())[0] == "raw_orders"
    healthy = shop.probe(period="2024-03-19")
    assert (healthy.suspects, healthy.probes[-1].standing) == ([], Standing.UNKNOWN)


def test_a_fault_on_an_earlier_day_that_the_number_reads_is_found(shop):
    shop.run(f"{UPDATE}cents = cents * 100 where day = '2024-03-18'")
    shop.model("fct", "select day + 2 as day, sum(cents) as cents from shop.raw_orders group by 1")
    shop.ingest(BY_DAY.format("fct"))
    found = shop.probe(HIGH)
    assert (first(found), found.probes[-1].standing) == (("raw_orders", "cents is higher"), Standing.ORIGIN)


def test_no_source_is_cleared_while_the_number_is_not_what_is_expected(shop):
    shop.run("create table shop.prices as select shop_id, 5 as price from shop.raw_shops")
    shop.model("fct", "select day, price as cents from shop.raw_orders join shop.prices using (shop_id)")
    shop.ingest(BY_DAY.format("fct"))
    healthy = shop.probe(HIGH)
    assert healthy.verdict.startswith("The pipeline carried its sources faithfully")
    found = shop.probe(HIGH, expected=healthy.value / 3)
    assert (first(found), [name(each) for each in found.cleared]) == (("prices", "may have changed"), ["fct"])


def test_a_forecast_follows_growth_and_weekdays():
    days = [date(2024, 1, 1) + timedelta(days=n) for n in range(57)]
    series = {
        day: (100 + 3 * n) * (0.4 if day.weekday() == 0 else 1) + n * n % 5 for n, day in enumerate(days)
    }
    expected = Forecast(series, days[-1]).at(days[-1])
    assert expected.usual == pytest.approx(series[days[-1]], rel=0.03)
    assert expected.noise < 0.05 * expected.usual
