import pytest

from graph.coverage.names import names
from graph.coverage.results import Joined
from graph.questions.walk import walk
from tests.stored import csv, ingest, nodes

pytestmark = pytest.mark.django_db

MODELS = {
    "models.sql": """
        create table prod.mart.orders (id int, amount int);
        create table prod.mart.refunds (id int, amount int);
        create table prod.mart.customers as select id from landing.customers;
    """
}
TILES = {
    "tiles.csv": csv(
        "dashboard,tile,sql",
        [
            ("D", "Revenue", "select sum(amount) from dev.mart.orders"),
            ("D", "Refunded", "select sum(amount) from dev.mart.refunds"),
            ("D", "Typo", "select sum(amount) from prod.mart.order"),
            ("D", "Other", "select sum(weight) from far.away.orders"),
        ],
    ),
    "checks.csv": "dataset,check,status,period\nold.mart.refunds,unique,fail,2024-03-21\n",
}


@pytest.fixture(autouse=True)
def project():
    ingest(MODELS, at="2024-01-01")
    ingest(TILES, source="bi", at="2024-01-01")


def join(client, name, means):
    return client.post("/api/names", {"name": name, "means": means}, content_type="application/json")


def test_suggestions_fit_by_name_and_columns_and_never_lie_downstream():
    assert {each.name: [s.node for s in each.suggestions] for each in names().unmatched} == {
        "dev.mart.orders": ["prod.mart.orders"],
        "dev.mart.refunds": ["prod.mart.refunds"],
        "prod.mart.order": ["prod.mart.orders"],
        "old.mart.refunds": ["prod.mart.refunds"],
        "far.away.orders": [],
        "landing.customers": [],
    }


def test_a_rule_joins_a_whole_database_for_all_history_and_outlasts_an_ingest(local):
    suggestion = next(each for each in names().unmatched if each.name == "dev.mart.orders").suggestions[0]
    assert (suggestion.rule, suggestion.rule_joins) == (Joined("dev.*", "prod.*"), 2)
    assert join(local, "prod.mart.order", "prod.mart.orders").status_code == 204
    assert join(local, "dev.*", "prod.*").status_code == 204
    ingest(TILES, source="bi")
    for at in (None, "2024-02-01"):
        assert {spec.title for spec in nodes(at).values() if spec.metric and spec.traced} == {
            "Revenue",
            "Refunded",
            "Typo",
        }


def test_an_alias_can_be_taken_off(local):
    join(local, "Dev.Mart.Orders", "prod.mart.orders")
    assert local.get("/api/names").json()["joined"] == [
        {"name": "dev.mart.orders", "means": "prod.mart.orders"}
    ]
    join(local, "dev.mart.orders", None)
    assert not names().joined
    assert not nodes()["tile:D/Revenue"].traced


def test_an_alias_brings_checks_to_their_table(local):
    join(local, "old.mart.refunds", "prod.mart.refunds")
    assert walk("prod.mart.refunds", "2024-03-21").hops[0].state.status == "failed"


@pytest.mark.parametrize(
    ("name", "means", "why"),
    [
        ("landing.customers", "prod.mart.customers", "built from"),
        ("dev.*", "prod.mart.orders", "both sides"),
        ("dev.*", "nope.*", "begins with"),
        ("dev.mart.orders", "nope", "Nothing is called"),
    ],
)
def test_an_alias_that_cannot_be_right_is_refused(local, name, means, why):
    answer = join(local, name, means)
    assert (answer.status_code, why in answer.json()["detail"]) == (409, True)
