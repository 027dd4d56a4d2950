import pytest

from graph.impact import radius
from graph.impact.blast_radius import impact
from graph.impact.changes import BadChange
from graph.impact.results import ChangeType
from tests.graph.impact.support import effects
from tests.stored import ingest

pytestmark = pytest.mark.django_db

SHOP = {
    "ddl.sql": "create table shop.orders (id int, amount_cents int, status text)",
    "revenue.sql": "create table dwh.revenue as\nselect id,\n  amount_cents / 100.0 as amount\nfrom shop.orders",
    "everything.sql": "create view dwh.everything as select * from shop.orders",
    "statuses.sql": "create table dwh.statuses as select status from dwh.everything",
    "tiles.csv": (
        "dashboard,tile,sql,owner,views\n"
        "Sales,Takings,select sum(amount_cents) from dwh.everything,sales,3\n"
        "Sales,Orders,select count(*) from dwh.everything,sales,90\n"
    ),
    "checks.csv": (
        "dataset,check,status,period,column\n"
        "shop.orders,not_negative,pass,2024-03-21,amount_cents\n"
        "shop.orders,unique,pass,2024-03-21,id\n"
    ),
    "lineage.yaml": """
nodes:
  landing.orders: {layer: raw, owner: data-platform}
edges:
  - {from: shop.orders, to: landing.orders, by_name: true}
consumers:
  Finance extract: {owner: finance, tier: 1, reads: {shop.orders: [amount_cents]}}
""",
}


def test_renaming_amount_cents_finds_all_six_consumers():
    ingest(SHOP)
    found = impact("shop.orders.amount_cents", change=ChangeType.RENAME, to="amount_minor")
    assert {each.node: each.effect for each in found.affected} == {
        "dwh.revenue": "loud",
        "dwh.everything": "silent",
        "landing.orders": "silent",
        "tile:Sales/Takings": "loud",
        "external:Finance extract": "unknown",
    }
    assert [(each.node, each.check) for each in found.checks] == [("shop.orders", "not_negative")]
    assert [each.node for each in found.blind_spots] == ["external:Finance extract"]
    assert found.notify == ["data-platform", "finance", "sales"]
    named = next(each for each in found.affected if each.node == "dwh.revenue")
    assert (named.why, named.file, named.line) == (
        "raises: shop.orders has no column amount_cents",
        "revenue.sql",
        3,
    )


def test_silent_comes_first_then_tier_then_recent_use():
    ingest(SHOP)
    titles = [each.title for each in impact("shop.orders.amount_cents", change=ChangeType.DROP).affected]
    assert titles == ["everything", "orders", "Finance extract", "Takings", "revenue"]


def test_a_change_of_meaning_is_silent_for_all_that_read_the_column():
    ingest(SHOP)
    readers = ["revenue", "everything", "orders", "Takings", "Finance extract"]
    assert effects("shop.orders.amount_cents", "meaning") == dict.fromkeys(readers, "silent")


def test_a_table_that_goes_away_breaks_its_readers_and_blocks_theirs():
    ingest(SHOP)
    assert effects("dwh.everything", "rename") == {"statuses": "loud", "Takings": "loud", "Orders": "loud"}
    found = impact("shop.orders", change=ChangeType.DROP)
    assert found.rebuild_order == ["dwh.everything", "dwh.revenue", "dwh.statuses"]
    assert len(found.checks) == 2


def test_a_view_over_a_broken_view_has_no_old_data_to_keep():
    ingest(
        {
            "m.sql": """create table orders (amount int);
            create view staged as select amount from orders;
            create view over_view as select * from staged;
            create view further as select * from over_view;
            create table copied as select * from staged;
            create view over_table as select * from copied;"""
        }
    )
    found = impact("orders.amount", change=ChangeType.DROP).affected
    assert {each.node: each.why.partition(":")[0] for each in found if each.effect == "blocked"} == {
        "over_view": "can fail when it is read",
        "further": "can fail when it is read",
        "copied": "keeps old data",
        "over_table": "keeps old data",
    }


def test_what_reads_the_old_field_from_a_landing_layer_turns_null():
    staged = {
        f"{name}.sql": f"create view v_{name} as select {name} from landing.orders"
        for name in ("amount_cents", "status")
    }
    ingest(
        SHOP
        | staged
        | {
            "more.csv": "dataset,check,status,period,column\nv_amount_cents,range,pass,2024-03-21,amount_cents\n"
        }
    )
    found = impact("shop.orders.amount_cents", change=ChangeType.RENAME)
    by_title = {each.title: each for each in found.affected}
    assert (by_title["v_amount_cents"].effect, "v_status" in by_title) == ("silent", False)
    assert "turns null" in by_title["v_amount_cents"].why
    assert [each.check for each in found.checks] == ["not_negative", "range"]


@pytest.mark.parametrize(
    "edge", ["by_name: true", "columns: {amount_cents: payload, status: payload}"], ids=["by name", "listed"]
)
def test_only_the_paths_that_name_the_field_break_over_a_json_landing_zone(edge):
    ingest(
        {
            "ddl.sql": SHOP["ddl.sql"] + "; create table raw.events (seen date, payload jsonb)",
            "lineage.yaml": f"edges:\n  - {{from: shop.orders, to: raw.events, {edge}}}\n",
            "models.sql": """
                create view latest as select * from raw.events;
                create view cents as select (payload -> 'after' ->> 'amount_cents')::int as n from latest;
                create view states as select payload ->> 'status' as status, seen from latest;
            """,
        }
    )
    for change in ("rename", "meaning"):
        assert effects("orders.amount_cents", change) == {
            "events": "silent",
            "latest": "silent",
            "cents": "silent",
        }


def test_what_cannot_be_traced_is_unknown_and_so_is_what_reads_it():
    ingest(
        SHOP
        | {
            "x.sql": "create table x as select id, ) from shop.orders",
            "y.sql": "create table y as select n from x",
        }
    )
    found = impact("shop.orders.status", change=ChangeType.DROP)
    assert {each.node for each in found.affected if each.effect == "unknown"} == {"x", "y"}
    assert "x" in [each.node for each in found.blind_spots]


def test_a_reference_that_makes_no_edge_is_still_a_hop():
    ingest(
        SHOP
        | {"idle.sql": "create table idle as with spare as (select status from shop.orders) select 1 as n"}
    )
    found = impact("shop.orders.status", change=ChangeType.DROP)
    assert {each.node: each.effect for each in found.affected}["idle"] == "loud"
    assert {hop.node: hop.parent for hop in found.hops}["idle"] == "shop.orders"


@pytest.mark.parametrize("change", [None, ChangeType.MEANING, ChangeType.DROP])
def test_the_picture_is_capped_and_the_list_is_not(change, monkeypatch):
    monkeypatch.setattr(radius, "MOST_HOPS", 5)
    chain = [f"create view m{n} as select * from {f'm{n - 1}' if n > 2 else 'origin'};" for n in range(12)]
    ingest({"all.sql": "create table origin (a int, b int);" + "\n".join(chain)})
    found = impact("origin.a", change=change)
    drawn = {hop.node for hop in found.hops}
    assert (len(found.affected), len(drawn)) == (12, 5)
    assert {hop.parent for hop in found.hops} <= drawn | {None}
    assert {end for link in found.links for end in (link.source, link.target)} == drawn
    assert "leaves out 8" in found.caveats[-1]


@pytest.mark.parametrize(
    ("ref", "change", "to", "message"),
    [
        ("shop.orders.status", "rename", "ID", "already has a column called id"),
        ("shop.orders", "retype", "text", "Only a column"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(ref, change, to, message):
    ingest(SHOP)
    with pytest.raises(BadChange, match=message):
        impact(ref, change=ChangeType(change), to=to)


def test_queries_grow_with_depth_and_not_with_width(django_assert_max_num_queries):
    views = [f"create view v{n} as select * from origin;" for n in range(60)]
    ingest({"all.sql": "create table origin (a int, b int);" + "\n".join(views)})
    for change, to in (("rename", "c"), ("retype", "text"), ("meaning", "")):
        with django_assert_max_num_queries(25):
            assert len(effects("origin.a", change, to)) == 60
