import pytest

from graph.probes.rows import BadProbe, sample
from graph.replay.fate.following import follow_key
from graph.replay.tiles import tile_values
from tests.graph.probes.warehouses import DAY
from tests.stored import ingest

MODELS = """
create view shop.staged as select order_id as id, store_id, status, amount, email, ordered_at from shop.orders;
create view shop.sales as select id as "Sale", cast(ordered_at as date) as sold_on, s.region as "order", amount,
  upper(email) || '!' as greeting from shop.staged o join shop.stores s on s.store_id = o.store_id where status = 'paid';
"""
TAGS = "nodes:\n  shop.staged:\n    columns:\n      email: {tags: [pii]}\n"
TILES = {
    "Revenue": "select sold_on, sum(amount) as revenue from shop.sales where (1 = 1 or amount > $1) group by 1",
    "By region": 'select sold_on, "order", sum(amount) from shop.sales group by 1, 2',
    "Mean": 'select sold_on, "order", avg(amount) as mean from shop.sales group by 1, 2',
    "Total": "select count(*) from shop.sales",
    "Monthly": "select date_trunc('month', ordered_at) as month, count(*) as n from shop.orders group by 1",
    "By buyer": "select greeting, count(*) as n from shop.sales group by 1",
    "Broken": "select sum(amount) as total from shop.gone",
    "Harmful": "select max(nextval('ids')) as n, sum(amount) as total from shop.sales",
}


def shop(warehouse):
    quoted = {title: sql.replace('"', '""') for title, sql in TILES.items()}
    tiles = "dashboard,tile,sql\n" + "".join(f'Sales,{title},"{sql}"\n' for title, sql in quoted.items())
    warehouse.project(MODELS, lineage_yaml=TAGS, tiles_csv=tiles)
    return warehouse.asker()


def test_a_sample_holds_one_segment_of_the_period_and_no_tagged_value(warehouse):
    asker = shop(warehouse)
    source = sample("Revenue", "shop.orders", asker, DAY, column="Status", value="cancelled")
    assert sorted(row[0] for row in source.rows) == [800, 810, 820, 830]
    made = sample("Revenue", "shop.sales", asker, DAY, limit=3)
    assert (len(made.rows), made.truncated, made.error) == (3, True, "")
    assert (source.masked, made.masked) == (["email"], ["greeting"])
    assert "example.com" not in f"{source}{made}".lower()
    assert sample("Revenue", "shop.orders", asker, DAY, column="status", value="x' or '1'='1").rows == []


def test_rows_cannot_be_chosen_by_a_tagged_column_or_off_the_walk(duck):
    asker = shop(duck)
    with pytest.raises(BadProbe, match="tagged"):
        sample("Revenue", "shop.sales", asker, DAY, column="greeting", value="A")
    with pytest.raises(BadProbe, match="tagged"):
        follow_key("Revenue", "shop.orders", "email", "buyer1@example.com", asker)
    with pytest.raises(BadProbe, match="not on the walk"):
        sample("Revenue", "shop.refunds", asker, DAY)


def test_a_tag_added_later_masks_an_earlier_period(duck):
    duck.project(MODELS)
    ingest({"lineage.yaml": TAGS}, source="tags", at="2024-01-02")
    ingest({"lineage.yaml": TAGS + "      status: {tags: [private]}\n"}, source="tags", at="2024-06-01")
    assert sample("shop.sales", "shop.orders", duck.asker(), DAY).masked == ["status", "email"]


def test_a_key_is_followed_through_renames_to_where_it_is_lost(warehouse):
    trail = follow_key("Revenue", "shop.orders", "order_id", "810", shop(warehouse), DAY)
    assert [(hop.node, hop.matched_on, len(hop.rows), hop.error) for hop in trail.hops] == [
        ("shop.sales", ["sale"], 0, ""),
        ("shop.staged", ["id"], 1, ""),
        ("shop.orders", ["order_id"], 1, ""),
    ]


def test_tiles_show_their_real_values_and_one_bad_tile_spoils_no_other(warehouse):
    tiles = {each.node.rpartition("/")[2]: each for each in tile_values("Sales", shop(warehouse), DAY).tiles}
    assert {title: tile.value for title, tile in tiles.items()} == {
        "Revenue": 360, "By region": 360, "Mean": 10, "Total": 756, "Monthly": 840,
        "By buyer": 756, "Broken": None, "Harmful": None,
    }  # fmt: skip
    for title, daily in (("Revenue", 360), ("Total", 36)):
        assert [(each.at, each.value) for each in tiles[title].trend] == [
            (f"2024-03-{day:02}", daily) for day in range(8, 22)
        ]
    assert (tiles["Revenue"].for_period, tiles["Total"].for_period) == (True, False)
    assert [(each.label, each.value) for each in tiles["Mean"].series] == [("north", 10), ("south", 10)]
    assert "example.com" not in str(tiles).lower()
    assert "gone" in tiles["Broken"].error and "nextval" in tiles["Harmful"].error


def test_an_ephemeral_model_is_run_from_its_sql_in_a_database_of_another_name(duck):
    ingest(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\n",
            "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: other.duckdb, schema: shop}\n",
            "models/sources.yml": "version: 2\nsources:\n  - name: shop\n    tables: [{name: orders}]\n",
            "models/paid.sql": "{{ config(materialized='ephemeral') }} select order_id, ordered_at from {{ source('shop', 'orders') }} where status = 'paid'",
            "models/late.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('paid') }} where order_id > 836",
        },
        dialect="duckdb",
    )
    found = sample("late", "late", duck.asker(), DAY)
    assert (found.error, sorted(row[0] for row in found.rows)) == ("", [837, 838, 839])


def test_no_error_quotes_a_tagged_value_and_no_trend_lists_tagged_dates(warehouse):
    failing = "email::regclass" if warehouse.dialect == "postgres" else "now() at time zone email"
    tiles = (
        f"dashboard,tile,sql\nShop,Fails,select count(*) as n from shop.orders where ({failing}) is not null\n"
        'Shop,Dated,"select ordered_at, count(*) as n from shop.orders group by 1"\n'
        "Shop,Total,select count(*) as n from shop.orders\n"
    )
    tags = "nodes:\n  shop.orders:\n    columns: {email: {tags: [pii]}, ordered_at: {tags: [pii]}}\n"
    warehouse.project(tiles_csv=tiles, lineage_yaml=tags)
    found = {each.node.rsplit("/")[-1]: each for each in tile_values("Shop", warehouse.asker(), DAY).tiles}
    assert found["Fails"].error.startswith("A value in the data could not be converted")
    assert found["Dated"].note == "Its dates are tagged data."
    assert (found["Total"].value, found["Total"].trend) == (840, [])


def test_the_column_that_a_tagged_total_is_made_from_is_masked(duck):
    models = "create view shop.buyers as select store_id, max(email) as contact from shop.orders group by 1;"
    duck.project(models, lineage_yaml="nodes:\n  shop.buyers:\n    columns: {contact: {tags: [pii]}}\n")
    assert sample("shop.buyers", "shop.orders", duck.asker(), DAY).masked == ["email"]
