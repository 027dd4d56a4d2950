"""Serialization YAML, run on DuckDB, and what tiles say of themselves."""

import pytest
import yaml

from graph.core.facts import Declaration, Formula, Placement, Unreadable
from ingest.readers import metabase
from ingest.readers.shared.reading import Options
from tests.ingest.readers.metabase import shop
from tests.ingest.readers.metabase.shop import COUNT, MONTH, PAID, TOTAL, card, question, run, statement
from tests.support import file_set

ORDERS = ["Shop", "shop", "orders"]
CUSTOMERS = ["Shop", "shop", "customers"]


def entity(model, name, **data):
    # Metabase writes the operator `=` bare.
    return yaml.safe_dump({"name": name, **data, "serdes/meta": [{"model": model}]}).replace("'='", "=")


def field(name, table=ORDERS, **options):
    return ["field", options, [*table, name]]


def saved(key, *stages, **more):
    query = {"database": "Shop", "stages": list(stages)}
    return entity("Card", f"Card {key}", entity_id=key, database_id="Shop", dataset_query=query, **more)


def read(*documents):
    texts = [entity("Database", "Shop", engine="duckdb", created_at="2024-01-02T03:04:05Z"), *documents]
    (reading,) = metabase.read(file_set({f"{at}.yaml": text for at, text in enumerate(texts)}), Options())
    return reading


def declared(reading):
    return {each.title or each.name: each for each in reading.facts if isinstance(each, Declaration)}


REVENUE = {"source-table": ORDERS, "aggregation": [["sum", {}, field("total")]]}
PAID_ROWS = {"source-table": ORDERS, "filters": [["=", {}, field("status"), "paid"]]}


def test_cards_metrics_segments_and_snippets_link_by_entity_id():
    big = {"stages": [{"source-table": ORDERS, "filters": [[">", {}, field("total"), 20]]}]}
    tags = {
        "#99-paid": {"type": "card", "card-id": "paid"},
        "town": {"type": "dimension", "dimension": field("Home Town", CUSTOMERS), "default": ["Oslo"]},
    }
    native = "select {{snippet: n}} from {{#99-paid}} p join customers on p.customer_id = customers.id [[where {{town}}]]"
    legacy = {
        "type": "query",
        "query": {"source-table": "paid", "aggregation": [["max", ["field", [*ORDERS, "total"], None]]]},
    }
    reading = read(
        saved("paid", PAID_ROWS, type="model"),
        saved("revenue", REVENUE, type="metric"),
        entity("Segment", "Big", entity_id="big", definition=big),
        entity("NativeQuerySnippet", "n", entity_id="n", content="count(*)"),
        saved(
            "a",
            {
                "source-card": "paid",
                "aggregation": [["metric", {}, "revenue"]],
                "filters": [["segment", {}, "big"]],
            },
        ),
        saved("b", {"native": native, "template-tags": tags}),
        entity("Card", "c", entity_id="c", database_id="Shop", dataset_query=legacy),
    )
    assert [run(statement(reading, key).sql.text) for key in "abc"] == [[(25,)], [(2,)], [(25,)]]
    assert reading.source == "metabase:2024-01-02T03:04:05"
    assert "shop.orders" not in declared(reading)


def test_a_dashboard_places_and_filters_its_cards():
    target = ["dimension", ["field", [*ORDERS, "placed_at"], None]]
    dashcard = {
        "card_id": "a",
        "size_x": 12,
        "dashboard_tab_id": ["board", "tab"],
        "series": [{"card_id": "b", "position": 0}],
        "parameter_mappings": [{"card_id": "a", "parameter_id": "p", "target": target}],
    }
    board = entity(
        "Dashboard",
        "Board",
        entity_id="board",
        creator_id="owner@shop.example",
        collection_id="c",
        dashcards=[dashcard],
        tabs=[{"entity_id": "tab", "name": "Money"}],
        parameters=[{"id": "p", "name": "When", "type": "date/single", "default": "2024-02"}],
    )
    reading = read(
        board, saved("a", REVENUE), saved("b", REVENUE), entity("Collection", "Sales", entity_id="c")
    )
    placed = [(each.tile, each.column, each.tab) for each in reading.facts if isinstance(each, Placement)]
    assert placed == [("tile:metabase/a", 0, "Money"), ("tile:metabase/b", 6, "Money")]
    assert [run(statement(reading, key).sql.text) for key in "ab"] == [[(40,)], [(210,)]]
    node = declared(reading)["Board"]
    assert (node.owners, node.addresses) == (("owner@shop.example",), ("/dashboard/entity/board",))
    assert ("collection", "Sales") in node.properties


@pytest.mark.parametrize(("position", "complete"), [(1, True), (4, False)])
def test_the_data_model_gives_foreign_keys_and_whole_tables(position, complete):
    town = field("Home Town", CUSTOMERS, **{"source-field": [*ORDERS, "customer_id"]})
    reading = read(
        entity("Table", "customers", db_id="Shop", schema="shop"),
        entity("Field", "id", table_id=CUSTOMERS),
        entity("Field", "Home Town", table_id=CUSTOMERS, database_position=position),
        entity("Field", "customer_id", table_id=ORDERS, fk_target_field_id=[*CUSTOMERS, "id"]),
        saved("a", {**REVENUE, "filters": [["=", {}, town, "Rome"]]}),
    )
    assert run(statement(reading, "a").sql.text) == [(95,)]
    assert [each.complete for name, each in declared(reading).items() if name == "shop.customers"] == [
        True
    ] * complete


def test_a_summary_of_a_missing_card_keeps_its_columns_and_is_not_called_traced():
    reading = read(saved("a", {"source-card": "gone", "aggregation": REVENUE["aggregation"]}))
    found = statement(reading, "a")
    assert run(found.sql.text) == [(210,)]
    assert "card gone, which was not given" in found.gap


@pytest.mark.parametrize("text", ["name: [\nserdes/meta:\n", "serdes/meta: 3\n", entity("Field", "x")])
def test_a_bad_file_sinks_no_other(text):
    reading = read(text, saved("a", REVENUE))
    assert [each.file for each in reading.facts if isinstance(each, Unreadable)] == ["1.yaml"]
    assert statement(reading, "a").gap == ""


def test_formulas_are_written_as_the_editor_shows_them():
    metric = card(
        2,
        question(
            aggregation=[["sum", ["expression", "Net"]]],
            filter=PAID,
            expressions={"Net": ["*", ["-", TOTAL, 1], 0.8]},
        ),
        type="metric",
    )
    shown = card(1, question(aggregation=[["metric", 2]], breakout=[MONTH], filter=["segment", 1]))
    node = declared(shop.read(shop.database(), shown, metric))["Card 1"]
    assert node.formulas[0] == Formula("Card 2", 'Sum([Net]) where [status] = "paid"', "sum")
    assert set(node.formulas[1:]) == {
        Formula("Filter", "[Big]"),
        Formula("Big", "[total] > 30"),
        Formula("Net", "([total] - 1) * 0.8"),
    }
    assert (node.metric, node.period_column, node.approximate) == ("Card 2", "placed_at", False)


def test_a_card_has_addresses_and_the_nearest_cache_setting():
    settings = [
        {"model": "root", "model_id": 0, "strategy": {"type": "duration", "duration": 5, "unit": "minutes"}},
        {"model": "question", "model_id": 2, "strategy": {"type": "nocache"}},
    ]
    cards = [card(key, question(aggregation=[COUNT]), type="model", public_uuid="secret") for key in (1, 2)]
    site = {"site-url": "https://bi.example/mb/", "setup-token": "secret"}
    reading = shop.read(shop.database(), cards, {"data": settings}, site)
    one, two = (declared(reading)[f"Card {key}"] for key in (1, 2))
    assert (one.addresses, one.url) == (("/model/1", "/question/1"), "https://bi.example/mb/model/1")
    assert [dict(each.properties).get("cache_seconds") for each in (one, two)] == ["300", None]
    assert "secret" not in repr(reading)
