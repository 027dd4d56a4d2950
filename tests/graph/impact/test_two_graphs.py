"""Verdicts on the difference between two graphs in memory, as the gate asks for them."""

import pytest

from graph.impact.verdicts import judge
from tests.graph.impact.support import graph

BASE = {
    "orders": "create table orders (id int, cents int, status text)",
    "items": "create table items (order_id int, sku text)",
    "stg": "select id, cents / 100 as amount, status from orders",
    "everything": "select * from stg",
    "total": "select sum(amount) as total from everything",
    "statuses": "select status, count(*) as n from everything group by 1",
    "skus": "select sku, o.id + 1 as next from orders o join items i on i.order_id = o.id",
    "last_sku": "select max(next) as last from skus",
    "broken": "select nothing, status from orders",
}

CASES = {
    "reformatting affects nothing": (
        {"stg": "SELECT o.id,\n (o.cents / 100) amount, status FROM orders o"},
        {},
    ),
    "a rename breaks what names it and blocks the rest": (
        {"orders": "create table orders (id int, minor int, status text)"},
        {"stg": "loud", "everything": "blocked", "total": "blocked", "statuses": "blocked"},
    ),
    "a consumer mended for a rename passes nothing on": (
        {
            "orders": "create table orders (id int, minor int, status text)",
            "stg": "select id, minor / 100 as amount, status from orders",
        },
        {},
    ),
    "a mend that also changes the logic is silent for its readers": (
        {
            "orders": "create table orders (id int, minor int, status text)",
            "stg": "select id, minor / 10 as amount, status from orders",
        },
        {"everything": "silent", "total": "silent"},
    ),
    "a mend holds where another table has the new name": (
        {
            "orders": "create table orders (order_id int, cents int, status text)",
            "stg": "select order_id as id, cents / 100 as amount, status from orders",
            "skus": "select sku, o.order_id + 1 as next from orders o join items i on i.order_id = o.order_id",
        },
        {},
    ),
    "a star passes a rename on, and the error shows a layer later": (
        {"stg": "select id, cents / 100 as euros, status from orders"},
        {"everything": "silent", "total": "loud"},
    ),
    "a mend behind a star passes nothing on": (
        {
            "stg": "select id, cents / 100 as euros, status from orders",
            "total": "select sum(euros) as total from everything",
        },
        {"everything": "silent"},
    ),
    "a new filter is silent for all that read the rows": (
        {"stg": "select id, cents / 100 as amount, status from orders where id > 0"},
        {"everything": "silent", "total": "silent", "statuses": "silent"},
    ),
    "an edited model is listed where it raises": (
        {"total": "select sum(amunt) as total from everything"},
        {"total": "loud"},
    ),
    "an edited model is listed where a change upstream alters it too": (
        {
            "stg": "select id, cents / 10 as amount, status from orders",
            "total": "select sum(amount) as total, 1 as one from everything",
        },
        {"everything": "silent", "total": "silent"},
    ),
    "a removed model breaks its readers": ({"skus": None}, {"last_sku": "loud"}),
    "a model that is renamed with its readers affects nothing": (
        {"skus": None, "sold": BASE["skus"], "last_sku": "select max(next) as last from sold"},
        {},
    ),
    "a model that stops parsing leaves its readers unknown": (
        {"skus": "select sku, ) from orders"},
        {"last_sku": "unknown"},
    ),
}


@pytest.mark.parametrize(("edits", "expected"), CASES.values(), ids=CASES)
def test_an_edit_gets_these_verdicts(edits, expected):
    verdicts = judge(graph(BASE), graph(BASE | edits), set(edits))
    assert {each.key: each.effect for each in verdicts} == expected


def test_a_verdict_names_file_and_line():
    before = BASE | {"total": "select\n  sum(amount) as total\nfrom everything"}
    after = before | {"stg": "select id, status from orders"}
    total = next(each for each in judge(graph(before), graph(after), {"stg"}) if each.key == "total")
    assert (total.why, total.file, total.line) == ("raises: everything has no column amount", "total.sql", 2)
