"""Repeated keys, overlapping versions, keys with no match and new labels are repaired, and so measured."""

import msgspec
import pytest

from graph.core.results import Basis
from tests.graph.replay.shops import BY_DAY, DAY, EMPTY, HIGH, TODAY, first, name, sure

JOINED = "select o.id, o.day, s.region, o.cents from shop.raw_orders o join [shops] s on s.shop_id = o.shop_id where o.status = 'done'"
TOTAL = f"select sum(cents) from shop.fct where {TODAY}"
SNAPSHOT = "{% snapshot snap %}{{ config(unique_key='shop_id', strategy='check', check_cols=['region']) }}\nselect shop_id, region from shop.raw_shops\n{% endsnapshot %}"


def joined(shop, materialized="table", tile=BY_DAY):
    shop.model("stg_shops", "select shop_id, region from shop.raw_shops")
    shop.model("shops", "select shop_id, upper(region) as region from [stg_shops]")
    shop.model("fct", JOINED, materialized)
    shop.ingest(tile.format("fct"))
    return shop.one(TOTAL)


@pytest.mark.parametrize(
    ("fault", "origin"),
    [
        ("insert into shop.raw_shops values ('shop1', 'north')", "raw_shops"),
        (
            f"insert into shop.raw_orders select * from shop.raw_orders where {TODAY} and id % 100 = 7",
            "raw_orders",
        ),
    ],
)
def test_repeats_are_traced_to_the_first_table_that_has_them(either, fault, origin):
    right = joined(either)
    either.run(fault)
    either.build()
    found = either.probe(HIGH)
    assert [(name(e), e.headline, e.effect, e.basis, e.confident) for e in found.suspects] == [
        (origin, "repeated keys", either.one(TOTAL) - right, Basis.REPLAYED, True)
    ]


def test_a_repeat_is_not_blamed_for_the_days_that_were_built_before_it(either):
    right = joined(either, "incremental")
    either.run("insert into shop.raw_shops values ('shop1', 'north')")
    either.build("stg_shops", "shops")
    either.run(
        f"delete from shop.fct where {TODAY}; insert into shop.fct {JOINED.replace('[shops]', 'shop.shops')} and {TODAY}"
    )
    found = either.probe(HIGH)
    assert [(name(e), e.effect, e.confident) for e in found.suspects] == [
        ("raw_shops", either.one(TOTAL) - right, True)
    ]
    assert either.probe(HIGH, "2024-03-18").suspects == either.probe(period="2024-03-18").suspects == []


def test_repeats_that_the_number_does_not_count_are_no_cause(shop):
    joined(shop, tile="select day, count(distinct id) from {} group by 1")
    shop.run("insert into shop.raw_shops values ('shop1', 'north')")
    shop.build()
    assert shop.probe(HIGH).suspects == []


def test_an_orders_several_payments_are_no_repeats(shop):
    shop.run(
        "create table shop.payments as select id as order_id, cents - 100 * (id % 10 = 0)::int as paid from shop.raw_orders "
        "union all select id, 100 from shop.raw_orders where id % 10 = 0"
    )
    shop.model(
        "fct",
        "select o.day, p.paid as cents from shop.raw_orders o join shop.payments p on p.order_id = o.id",
    )
    shop.ingest(BY_DAY.format("fct"))
    assert shop.probe(HIGH).suspects == []


def versioned(shop, on):
    shop.files["snapshots/snap.sql"] = SNAPSHOT
    shop.run(
        "create table shop.snap as select *, shop_id as dbt_scd_id, timestamp '2024-01-01' as dbt_updated_at, "
        "timestamp '2024-01-01' as dbt_valid_from, null::timestamp as dbt_valid_to from shop.raw_shops;"
        "insert into shop.snap values ('shop0', 'old', 'x', '2023-01-01', '2023-01-01', '2024-01-01')"
    )
    shop.model(
        "fct",
        f"select o.day, s.region, o.cents from shop.raw_orders o join [snap] s on o.shop_id = s.shop_id and {on}",
    )
    shop.ingest(BY_DAY.format("fct"))
    return shop.one(TOTAL)


@pytest.mark.parametrize(
    "on",
    [
        "s.dbt_valid_to is null",
        "o.day >= s.dbt_valid_from and o.day < coalesce(s.dbt_valid_to, '9999-01-01')",
    ],
)
def test_a_snapshot_is_blamed_only_where_its_versions_overlap(either, on):
    right = versioned(either, on)
    healthy = either.probe(HIGH)
    assert (healthy.suspects, [(name(e), e.why) for e in healthy.not_replayed]) == (
        [],
        [("snap", "a snapshot")],
    )
    either.run("insert into shop.snap values ('shop2', 'east', 'y', '2024-03-19', '2024-03-19', null)")
    either.build()
    found = either.probe(HIGH)
    assert (sure(found), first(found)[1], found.suspects[0].effect) == (
        ["snap"],
        "versions overlap",
        either.one(TOTAL) - right,
    )


@pytest.mark.parametrize(
    ("key", "origin"),
    [("'shop9'", "raw_shops"), ("'unknown'", "raw_orders"), ("upper(shop_id)", "raw_orders")],
)
def test_keys_that_newly_find_no_match_are_blamed_on_the_side_that_changed(either, key, origin):
    right = joined(either)
    either.run(f"update shop.raw_orders set shop_id = {key} where {TODAY} and id % 20 in (1, 2)")
    either.build()
    found = either.probe()
    assert [(name(e), e.effect, e.confident) for e in found.suspects] == [
        (origin, either.one(TOTAL) - right, True)
    ]


def test_rows_that_a_join_drops_every_day_are_no_incident(shop):
    shop.run("delete from shop.raw_shops where shop_id = 'shop4'")
    joined(shop)
    found = shop.probe()
    assert [(name(each), each.long_standing, each.confident) for each in found.suspects] == [
        ("raw_shops", True, False)
    ]


@pytest.mark.parametrize(
    ("label", "rows", "is_sure"),
    [("Done ", "id % 100 = 1", True), ("ENDED", "id % 2 = 1", True), ("ENDED", "true", True)],
)
def test_a_new_label_is_read_as_the_one_that_it_replaced(either, label, rows, is_sure):
    right = joined(either)
    either.run(f"update shop.raw_orders set status = '{label}' where {TODAY} and status = 'done' and {rows}")
    either.build()
    found = either.probe()
    assert (first(found), found.suspects[0].confident) == (("raw_orders", "a new value in status"), is_sure)
    assert found.suspects[0].effect == (found.value or 0) - right
    assert (found.segment.column, found.segment.value) == ("status", label)


def test_a_new_label_is_not_put_down_to_a_filter_that_loses_nulls(shop):
    shop.model("stg_orders", "select id, day, cents, status from shop.raw_orders where status <> 'void'")
    shop.model("fct", "select id, day, cents from [stg_orders] where status = 'done'")
    shop.ingest(BY_DAY.format("fct"))
    shop.run(f"update shop.raw_orders set status = 'DONE' where {TODAY} and status = 'done' and id % 2 = 1")
    shop.build()
    said = " ".join(each.message for each in shop.probe().suspects[0].evidence)
    assert "new, and unknown to fct and stg_orders." in said
    assert "null" not in said


def test_a_status_that_only_the_latest_rows_still_have_is_never_a_confident_cause(shop):
    joined(shop)
    shop.run(f"update shop.raw_orders set status = 'pending' where {TODAY} and id % 2 = 0")
    shop.build()
    assert sure(shop.probe()) == []


@pytest.mark.parametrize("tile", [BY_DAY, "select day, avg(cents) from {} group by 1"])
def test_rows_that_an_outer_join_keeps_without_a_match_are_no_cause(shop, tile):
    shop.run(f"update shop.raw_orders set shop_id = 'shop9', cents = cents + 9 where {TODAY} and id % 9 = 0")
    shop.model(
        "fct",
        "select o.day, s.region, o.cents from shop.raw_orders o left join shop.raw_shops s using (shop_id)",
    )
    shop.ingest(tile.format("fct"))
    assert shop.probe(None).suspects == []


@pytest.mark.parametrize("label", ["East ", "eastern", "orient"])
def test_a_lookups_label_that_no_model_names_is_a_lead(shop, label):
    both = "region = 'east' as is_east, region = 'west' as is_west"
    shop.model("fct", f"select day, cents, {both} from shop.raw_orders join shop.raw_shops using (shop_id)")
    shop.ingest("select day, sum(cents) from fct where is_east group by 1")
    right = shop.probe()
    shop.run(f"update shop.raw_shops set region = '{label}' where shop_id = 'shop1'")
    shop.build()
    found = shop.probe()
    assert right.suspects == []
    assert [(name(e), e.effect, e.confident) for e in found.suspects] == [
        ("raw_shops", found.value - right.value, False)
    ]


def test_a_row_that_is_loaded_again_later_is_a_repeat_whatever_else_departs(shop):
    shop.run(
        "create table shop.feed as select day, shop_id, customer_id, cents, day + 1 as _loaded_at from shop.raw_orders"
    )
    shop.model("fct", "select day, cents from shop.feed")
    shop.ingest(BY_DAY.format("fct"))
    shop.run(f"delete from shop.feed where {TODAY} and cents % 3 = 0")
    shop.build()
    right = shop.one(TOTAL)
    shop.run(
        f"insert into shop.feed select * replace (day + 2 as _loaded_at) from shop.feed where {TODAY} and cents % 25 = 0"
    )
    shop.build()
    found = shop.probe(HIGH)
    assert [(name(e), e.effect, e.confident) for e in found.suspects] == [
        ("feed", shop.one(TOTAL) - right, True)
    ]


def test_a_shop_that_opens_is_no_new_name_for_another(shop):
    shop.model("fct", "select day, shop_id, cents from shop.raw_orders")
    shop.ingest("select day, sum(cents) from fct where shop_id = 'shop1' group by 1")
    shop.run(
        f"insert into shop.raw_orders select id + 500, day, 'shop5', customer_id, status, cents from shop.raw_orders where {TODAY} and id % 3 = 0"
    )
    shop.build()
    assert shop.probe().suspects == []


def test_no_value_of_a_tagged_column_is_read(shop):
    shop.files["lineage.yaml"] = (
        "nodes:\n  shop.raw_orders:\n    columns:\n      status: {tags: [pii]}\n      shop_id: {tags: [pii]}\n"
    )
    joined(shop)
    shop.run(
        f"update shop.raw_orders set status = 'SECRET' where {TODAY} and id % 2 = 0; update shop.raw_orders set shop_id = 'HIDDEN' where {TODAY} and id % 3 = 0"
    )
    shop.build()
    asker = shop.warehouse.asker()
    found = shop.probe(asker=asker)
    seen = msgspec.json.encode([found, list(asker._answers.values())])
    assert b"SECRET" not in seen and b"HIDDEN" not in seen
    assert found.suspects and sure(found) == []


def test_a_key_that_is_joined_to_a_tagged_one_is_not_shown(shop):
    shop.files["lineage.yaml"] = "nodes:\n  shop.raw_shops:\n    columns:\n      shop_id: {tags: [pii]}\n"
    joined(shop)
    assert b"shop3" not in msgspec.json.encode(shop.probe())


def test_a_child_table_with_no_date_takes_its_parents(either):
    either.run(
        f"create table shop.raw_items as select id, id as order_id, 'sku' || (id % 3) as sku from shop.raw_orders where day < '{DAY}'"
    )
    either.model("products", "select 'sku' || i as sku, 5 + i as price from generate_series(0, 2) t(i)")
    either.model("stg_items", "select id, order_id, sku from shop.raw_items")
    either.model("stg_orders", "select id as order_id, day from shop.raw_orders")
    either.model(
        "items",
        "select i.id, o.day, p.price from [stg_items] i left join [stg_orders] o on i.order_id = o.order_id left join [products] p on i.sku = p.sku",
    )
    either.ingest("select day, sum(price) from items group by 1")
    found = either.probe(EMPTY)
    right = either.one(f"select sum(5 + id % 3) from shop.raw_orders where {TODAY}")
    assert [(name(e), e.confident, e.effect) for e in found.suspects] == [
        ("raw_items", True, pytest.approx(-right, rel=0.02))
    ]
    assert either.probe(period="2024-03-19").suspects == []
