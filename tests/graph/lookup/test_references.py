import pytest

from graph.lookup.references import AmbiguousReference, UnknownReference, find
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from graph.questions.walk import walk
from tests.stored import ingest


def found(ref):
    spec, column = find(StoredGraph(), ref)
    return spec.ref, column


@pytest.mark.parametrize(
    ("ref", "node", "column"),
    [
        ("app.orders", "app.orders", None),
        ("ORDERS", "app.orders", None),
        ('"app"."Orders"', "app.orders", None),
        ("prod.app.orders", "app.orders", None),
        ("orders.Amount", "app.orders", "amount"),
        ("net", "dwh.fct_orders", "net"),
        ("NET REVENUE", "tile:Sales/Net revenue", None),
        ("sales/net revenue", "tile:Sales/Net revenue", None),
        ("Net revenue.revenue", "tile:Sales/Net revenue", "revenue"),
        ("tile:net revenue", "tile:Sales/Net revenue", None),
        ("sales", "dashboard:Sales", None),
    ],
)
def test_any_unique_ending_finds_it(shop, ref, node, column):
    assert found(ref) == (node, column)


def test_every_node_in_a_walk_is_a_reference_to_itself(shop):
    titles = ["Revenue / day (v1.2)", "Größe: 50% off?", "a.b", "orders"]
    rows = "".join(f"A/B tests,{title},select 1 from app.orders,m/1\n" for title in titles)
    ingest({"tiles.csv": "dashboard,tile,sql,metric\n" + rows}, source="odd")
    for ref in [*(f"A/B tests/{title}" for title in titles), "net revenue"]:
        for hop in walk(ref).hops:
            assert found(hop.node) == (hop.node, None)
    assert found("revenue / day (v1.2)")[0] == "tile:A/B tests/Revenue / day (v1.2)"


def test_a_column_wins_over_a_bare_table_of_its_name(shop):
    ingest({"amount.sql": "select 1 as n"}, source="bare")
    assert found("app.orders.amount") == ("app.orders", "amount")


def test_an_ambiguous_reference_gets_candidates(shop):
    with pytest.raises(AmbiguousReference) as refusal:
        found("region")
    assert [each.node for each in refusal.value.candidates] == ["app.stores.region", "dwh.dim_stores.region"]


@pytest.mark.parametrize(
    ("ref", "candidate"),
    [
        ("fct_order", "dwh.fct_orders"),
        ("fct_odrers", "dwh.fct_orders"),
        ("orders.amuont", "app.orders.amount"),
    ],
)
def test_an_unknown_reference_gets_candidates(shop, ref, candidate):
    with pytest.raises(UnknownReference) as refusal:
        found(ref)
    assert refusal.value.candidates[0].node == candidate


@pytest.mark.parametrize("ref", ["", ".", "..", '"', "tile:", "%", "a" * 5000, "[]"])
def test_nonsense_is_only_unknown(shop, ref):
    with pytest.raises(UnknownReference):
        found(ref)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("rev", "tile:Sales/Net revenue"),
        ("sales count", "tile:Sales/Order count"),
        ("fct_orders.n", "dwh.fct_orders.net"),
        ("manag", "app.stores.manager"),
        ("https://bi.example/question/7-net-revenue?day=1", "tile:Sales/Net revenue"),
    ],
)
def test_search_finds_nodes_columns_and_urls(shop, query, first):
    assert search(StoredGraph(), query).matches[0].ref == first


def test_search_does_not_take_one_id_for_another(shop):
    assert search(StoredGraph(), "https://bi.example/question/70").matches == []
