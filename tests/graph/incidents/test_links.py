import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from graph.lookup.references import UnknownReference
from graph.questions.links import for_links
from graph.questions.walk import walk
from lineage_web.access.accounts import set_member
from tests.graph.incidents.state import loads
from tests.stored import ingest

follow = for_links(walk)


def replaced(files, *pairs, at):
    for old, new in pairs:
        files.update({name: text.replace(old, new) for name, text in files.items()})
    ingest(files, at=at)


@pytest.mark.parametrize(
    ("link", "pairs", "now"),
    [
        ("tile:Sales/Net revenue", [("Net revenue", "Takings")], "tile:Sales/Takings"),
        (
            "tile:Sales/Net revenue",
            [("Sales,Net", "Money,Net"), ("sum(net)", "max(net)")],
            "tile:Money/Net revenue",
        ),
        ("dwh.fct_orders.net", [("fct_orders", "sales")], "dwh.sales"),
        ("dwh.refunded", [("dwh.refunded", "dwh.returns"), ("sum(amount)", "max(amount)")], "dwh.returns"),
        ("dwh.dim_stores", [("dwh.", "mart.")], "mart.dim_stores"),
    ],
    ids=["tile", "moved and edited", "column", "edited, with its readers", "schema"],
)
def test_a_link_follows_a_rename(shop, link, pairs, now):
    replaced(shop, *pairs, at="2024-02-01")
    for period in (None, "2024-03-01"):
        found = follow(ref=link, period=period)
        assert found.node == now
        assert f"became {now}" in found.caveats[0]
    assert follow(ref=link, period="2024-01-15").caveats == []


def test_a_dbt_model_is_followed_through_a_new_alias_and_a_new_name(db):
    project = {"dbt_project.yml": "name: shop\n"}
    ingest({**project, "models/a.sql": "{{ config(alias='one') }} select 1 as n"}, at="2024-01-01")
    ingest({**project, "models/a.sql": "{{ config(alias='two') }} select 2 as m"}, at="2024-02-01")
    ingest({**project, "models/b.sql": "select 2 as m"}, at="2024-03-01")
    assert {follow(ref=ref).hops[0].title for ref in ("one", "two", "model.shop.a")} == {"b"}


def test_of_two_equal_heirs_neither_is_picked(db):
    ingest({"a.sql": "create table a as select x from t"}, at="2024-01-01")
    ingest({f"{name}.sql": f"create table {name} as select x from t" for name in "bc"}, at="2024-02-01")
    assert follow(ref="a").caveats[0] == "a was removed on 1 Feb 00:00. It is shown as it last was."


def test_a_removed_tile_is_shown_as_it_last_was_on_every_route_of_the_page(shop, client):
    loads()
    replaced(shop, ("count(*) from dwh.fct_orders", "count(*) from dwh.stg_orders"), at="2024-03-05")
    replaced(shop, ("Order count,select count(*)", "Largest,select max(amount)"), at="2024-03-10T12:00")
    client.force_login(set_member("someone", "viewer").user)
    found = client.get("/api/walk", {"ref": "tile:Sales/Order count"}).json()
    assert "was removed on 10 Mar 12:00" in found["caveats"][0]
    assert found["period"]["label"] == "2024-03-10"
    assert [hop["title"] for hop in found["hops"]][2:] == ["stg_orders", "orders"]
    assert client.get("/api/node", {"ref": found["node"], "as_of": found["as_of"]}).status_code == 200
    for route in ("impact", "briefing"):
        assert "was removed" in client.get(f"/api/{route}", {"ref": "order count"}).text


def test_a_dropped_column_is_shown_as_it_last_was(shop):
    replaced(shop, ("  upper(o.note) as note,\n", ""), at="2024-02-01")
    found = follow(ref="dwh.fct_orders.note")
    assert (found.column, found.caveats[0][:31]) == ("note", "dwh.fct_orders.note was removed")


def test_what_never_was_stays_unknown_and_a_good_link_costs_no_more(shop, django_assert_num_queries):
    with pytest.raises(UnknownReference):
        follow(ref="dwh.fct_orders.nothing")
    with CaptureQueriesContext(connection) as plain:
        walk("net revenue")
    with django_assert_num_queries(len(plain)):
        follow(ref="net revenue")
