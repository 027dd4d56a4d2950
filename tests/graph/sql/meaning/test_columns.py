"""Direction, additivity, types and nulls."""

import pytest
from msgspec.structs import replace

from graph.core.sql_types import ColumnDef, Sql, TableSchema
from graph.sql import describe
from graph.sql.resolving import resolve
from tests.graph.sql.meaning.support import column, written

JOINED = "from orders o left join refunds r on r.order_id = o.id"

DIRECTIONS = {
    f"select round(sum(o.amount) - coalesce(sum(r.amount), 0), 2)::double as x {JOINED}": "+orders.amount -refunds.amount",
    "select -0.01 * sum(fee) as x from orders": "-orders.fee",
    "select sum(price * quantity) as x from items": "+items.price +items.quantity",
    "select amount * (1 - fee) as x from orders": "+orders.amount -orders.fee",
    "select sum(fee) / nullif(sum(amount), 0) as x from orders": "+orders.fee -orders.amount",
    "select case when sum(amount) = 0 then 0 else sum(fee) / sum(amount) end as x from orders": "+orders.fee -orders.amount",
    "select sum(case when status = 'paid' then amount else -fee end) as x from orders": "+orders.amount -orders.fee",
    "select sum(case when status = 'paid' then amount else -amount end) as x from orders": "",
    "select amount * case when status = 'paid' then 1 else -1 end as x from orders": "",
    "select avg(amount) + max(fee) as x from orders": "",
    "select count(*) as x from orders": "+orders.",
    "select count(distinct customer_id) filter (where fee > 0) as x from orders": "+orders.customer_id",
    f"select count(*) as x {JOINED} where r.order_id is null": "+orders. -refunds.",
    "with m as (select amount from orders union all select -amount from refunds) select sum(amount) as x from m": "+orders.amount -refunds.amount",
    "select (select sum(amount) from orders) - (select sum(amount) from refunds) as x": "+orders.amount -refunds.amount",
    "create temp table t as select -a as b from unknown; insert into u select sum(b) as x from t": "-unknown.a",
}
SUBTRACTED = {
    f"select o.id {JOINED} where r.order_id is null": ("refunds",),
    f"select o.id {JOINED} where r.amount is null": (),
    "select id from orders o where not exists (select 1 from refunds where order_id = o.id)": ("refunds",),
    "select id from orders where id not in (select order_id from refunds)": ("refunds",),
    "select id from orders where id in (select order_id from refunds)": (),
    "select id from orders anti join refunds on id = order_id": ("refunds",),
    "select id from orders except (select order_id from refunds except select order_id from items)": (
        "refunds",
    ),
    "delete from orders where id in (select order_id from refunds)": ("refunds",),
}
FACTS = {
    "select count(*) as x from orders": ("bigint", True, ""),
    "select sum(amount) as x from orders": ("decimal(38, 2)", False, ""),
    "select sum(quantity) as x from items group by order_id": ("bigint", True, ""),
    "select coalesce(fee, 0) as x from orders": ("decimal(12,2)", True, ""),
    "select status as x from orders where status <> 'void'": ("text", True, ""),
    "select o.id as x from refunds r left join orders o on o.id = r.order_id": ("int", False, ""),
    "select day as x from orders group by rollup (day)": ("date", False, ""),
    "select max(a) as x from unknown": ("", False, ""),
    "select 100 * avg(a) as x from unknown": ("", False, "an average"),
    "select count(distinct a) as x from unknown": ("bigint", True, "a distinct count"),
    "select sum(a) / count(*) as x from unknown": ("", False, "a ratio"),
    "select sum(a) / 100 as x from unknown": ("", False, ""),
}


@pytest.mark.parametrize("sql", DIRECTIONS)
def test_inputs_raise_or_lower_a_column(sql):
    found = column(sql)
    signed = [
        sign + ".".join(each)
        for sign, pairs in (("+", found.raised_by), ("-", found.lowered_by))
        for each in sorted(pairs)
    ]
    assert found.logic
    assert " ".join(signed) == DIRECTIONS[sql]


@pytest.mark.parametrize("sql", SUBTRACTED)
def test_the_far_side_of_an_anti_join_is_subtracted(sql):
    assert written(sql).subtracted == SUBTRACTED[sql]


@pytest.mark.parametrize("sql", FACTS)
def test_a_column_has_its_type_nulls_and_additivity(sql):
    found = column(sql)
    assert (found.type, found.not_null, found.nonadditive) == FACTS[sql]


def test_what_an_upstream_column_is_comes_from_the_catalog():
    catalog = {"daily": TableSchema((ColumnDef("n", nonadditive="a distinct count"),))}
    (write,) = resolve(Sql("select sum(n) as users from daily", target="result"), catalog).writes
    assert [(each.rule, each.quiet) for each in write.hazards] == [("reaggregation", False)]


def test_lineage_only_gives_the_same_lineage_and_no_meaning():
    sql = f"select o.amount - r.amount as x {JOINED}"
    full, plain = written(sql), written(sql, lineage_only=True)
    assert (full.rows, full.columns[0].inputs) == (plain.rows, plain.columns[0].inputs)
    assert full.hazards
    assert not (plain.hazards or plain.row_logic or plain.columns[0].logic)


def test_a_fault_in_reading_meaning_costs_no_lineage(monkeypatch):
    monkeypatch.setattr(describe, "row_logic", None)
    sql = "select amount + fee as x from orders"
    marked = written(sql)
    assert replace(marked, unanalysed="") == written(sql, lineage_only=True)
    assert "TypeError" in marked.unanalysed
