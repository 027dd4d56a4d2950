"""One consumer under one change, by dialect. The effects are model-labelled; see also test_against_*.py."""

import pytest

from tests.graph.impact.support import tried_in_memory

TABLES = {
    "orders": "create table orders (id int, amount int, note varchar(20))",
    "refunds": "create table refunds (id int, amount int, reason varchar(20))",
    "stores": "create table stores (store int, total int)",
    "copies": "create table copies (a int, b int, c varchar(20))",
}
DROP, TO_TEXT = "drop orders.amount", "retype orders.amount varchar(20)"

# The change, the consumer, and its effect by dialect.
CASES = [
    (DROP, "with spare as (select amount from orders) select 1 as n", {"duckdb": None, "postgres": "loud"}),
    (DROP, "with a as (select id, amount from orders) select id from a", {"duckdb": "loud", "mysql": "loud"}),
    (DROP, "select * except (amount) from orders", {"bigquery": "loud", "clickhouse": None}),
    (DROP, "select * rename (amount as n) from orders", {"snowflake": "loud", "duckdb": "silent"}),
    (DROP, "select id + 1 as amount from orders where amount > 0", {"snowflake": "silent", "postgres": "loud"}),
    (DROP, "select id from refunds where exists (select 1 from orders where amount > 0)", {"postgres": "silent"}),
    (DROP, "select * from orders union all select * from refunds", {"postgres": "loud"}),
    (DROP, "select * from orders union all by name select * from refunds", {"duckdb": "silent", "bigquery": "loud"}),
    (DROP, "select 1 as n from (select * from orders) o join refunds using (amount)", {"postgres": "loud"}),
    ("drop orders.note", "insert into copies select * from orders", {"postgres": "silent", "duckdb": "loud"}),
    ("rename orders.amount", "insert into copies select * from orders", {"postgres": None}),
    ("rename orders.amount", "select * from refunds union all select * from orders", {"postgres": None}),
    ("rename orders.amount", "select count(*) as n from (select distinct * from orders) o", {"postgres": None}),
    ("rename orders.amount", "select md5(o::text) as hash from orders o", {"duckdb": "silent"}),
    ("rename orders.amount total", "select total from orders join stores on id = store", {"postgres": "loud"}),
    ("rename orders.amount total", "select * from orders, stores", {"postgres": "loud", "duckdb": "silent"}),
    ("rename orders.note total", "select 1 as n from orders natural join (select id, 1 as total from refunds) r", {"postgres": "loud"}),
    ("rename stores.total id", "select store from orders cross join stores", {"postgres": None}),
    ("drop orders.id", "select 1 as n from orders natural join (select id from refunds) r", {"duckdb": "loud", "postgres": "silent"}),
    (TO_TEXT, "select sum(amount) as n from orders", {"postgres": "loud", "snowflake": "silent", "mysql": "silent", "": "unknown"}),
    (TO_TEXT, "select id from orders where amount = 5", {"postgres": "loud", "duckdb": None, "tsql": None}),
    (TO_TEXT, "select id from orders where amount > 5", {"duckdb": "loud", "snowflake": None}),
    (TO_TEXT, "select id from orders order by amount limit 3", {"snowflake": "silent"}),
    (TO_TEXT, "select tidy(amount) as n from orders", {"postgres": "unknown"}),
    (TO_TEXT, "insert into copies select * from orders", {"postgres": "loud", "duckdb": None}),
    ("retype orders.amount double precision", "select amount / 100 as n from orders", {"postgres": "silent", "duckdb": None}),
    ("retype orders.amount", "select id from orders where amount > 5", {"postgres": "unknown"}),
    ("retype orders.amount", "select count(amount) as n from orders", {"postgres": None}),
    ("drop orders", "select count(*) as n from orders", {"postgres": "loud"}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("change", "sql", "dialect", "effect"),
    [(change, sql, *pair) for change, sql, effects in CASES for pair in effects.items()],
)
def test_a_consumer_gets_its_dialects_verdict(change, sql, dialect, effect):
    assert list(tried_in_memory(TABLES | {"reader": sql}, change, dialect).values()) == [effect] * bool(
        effect
    )


UNDECLARED = {
    "everything": "select * from orders",
    "again": "with a as (select * from everything) select *, 1 as one from a",
    "named": "select amount from again",
    "other": "select id from again",
    "unused": "with a as (select id, amount from everything) select id from a",
    "either": "select amount from orders, refunds",
}


def test_a_rename_passes_through_stars_over_columns_that_are_not_known():
    assert tried_in_memory(UNDECLARED, "rename orders.amount") == {
        "everything": "silent", "again": "silent", "named": "loud", "unused": "loud", "either": "unknown",
    }  # fmt: skip


def test_a_lost_name_is_not_taken_to_be_in_a_table_whose_columns_are_not_known():
    models = TABLES | {"reader": "select amount from orders, somewhere"}
    assert tried_in_memory(models, DROP) == {"reader": "loud"}


def test_a_retype_passes_through_stars_over_columns_that_are_not_known():
    models = UNDECLARED | {"named": "select sum(amount) as n from again"}
    assert tried_in_memory(models, "retype orders.amount text") == {
        "everything": "silent", "again": "silent", "named": "loud", "either": "unknown",
    }  # fmt: skip


def test_a_packed_row_differs_only_in_the_field_that_changes():
    models = TABLES | {
        "landed": "select to_json(o) as payload from orders o",
        "amounts": "select payload ->> 'amount' as amount from landed",
        "notes": "select payload ->> 'note' as note from landed",
        "compared": "select count(*) as n from (select * from landed except select '{}') rest",
        "wrapped": "select s.rec.payload from (select t as rec from landed t) s",
    }
    expected = {"landed": "silent", "amounts": "silent", "compared": "silent", "wrapped": "unknown"}
    for change in (DROP, TO_TEXT, "rename orders.amount", "meaning orders.amount"):
        assert tried_in_memory(models, change) == expected


def test_blocked_overrides_loud_and_silent():
    models = TABLES | {
        "named": "select id, amount from orders",
        "both": "select o.* from orders o join named using (id)",
        "twice": "select o.amount from orders o join named using (id)",
    }
    assert tried_in_memory(models, DROP) == {"named": "loud", "both": "blocked", "twice": "blocked"}


def test_a_union_waits_for_both_of_its_sides():
    models = TABLES | {
        "near": "select * from orders",
        "far": "select * from near",
        "stacked": "select * from orders union all select * from far",
        "counted": "select count(id) as n from stacked",
    }
    assert tried_in_memory(models, DROP) == {"near": "silent", "far": "silent", "stacked": "silent"}


def test_a_table_that_reads_itself_hands_a_change_on_to_its_other_columns():
    models = TABLES | {
        "fill": "insert into copies select id, amount, note from orders",
        "amend": "update copies set a = b * 2",
        "reader": "select a from copies",
        "bystander": "select c from copies",
    }
    assert tried_in_memory(models, "meaning orders.amount") == {"copies": "silent", "reader": "silent"}
