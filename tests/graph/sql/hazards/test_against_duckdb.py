"""For each rule, data on which its bad example really goes wrong in DuckDB, and its good one does not."""

from decimal import Decimal
from typing import NamedTuple

import duckdb
import pytest

from graph.sql.hazards import RULES


class Incident(NamedTuple):
    data: str
    measure: str
    """Over `result`, which holds what the example gives."""
    wrong: object
    right: object


ORDERS = "create table orders as from (values (1, 7, 10.75), (2, 8, 20.75)) v (order_id, store_id, amount);"
REFUNDS = (
    "create table refunds as from (values (1, 5, 'paid'), (null, 1, 'paid')) v (order_id, amount, status);"
)

INCIDENTS = {
    "fan-out-join": Incident(
        ORDERS + "create table stores as from (values (7, 'n'), (7, 'n'), (8, 's')) v (store_id, region)",
        "sum(revenue)", Decimal("42.25"), Decimal("31.50"),
    ),
    "inner-join-drops": Incident(ORDERS + "create table stores as select 7 as store_id, 'n' as region", "count(*)", 1, 2),
    "outer-join-undone": Incident(ORDERS + REFUNDS, "count(*)", 1, 2),
    "filter-drops": Incident(
        "create table orders as from (values (1, 5, 'paid'), (2, 5, null)) v (order_id, amount, status)", "count(*)", 1, 2
    ),
    "not-in-null": Incident(ORDERS + REFUNDS, "count(*)", 0, 1),
    "union-dedup": Incident(
        "create table web_payments as select 1 as customer_id, 5 as amount; create table shop_payments as from web_payments",
        "sum(amount)", 5, 10,
    ),
    "wide-grain": Incident(
        "create table orders as from (values (1, 'Acme', 'pro', 5), (1, 'Acme Ltd', 'pro', 5)) v (customer_id, customer_name, plan, amount)",
        "count(*)", 2, 1,
    ),
    "dedup-key": Incident(
        "create table payments as from (values (1, 5, 1), (1, 6, 2)) v (payment_id, amount, updated_at)", "sum(amount)", 11, 6
    ),
    "late-rows": Incident(
        """create table fct_orders (order_id int primary key, ordered_at timestamp, amount int);
        insert into fct_orders values (1, '2024-03-02', 5);
        create table orders as from fct_orders; insert into orders values (2, '2024-03-01', 5);
        create view result as from fct_orders""",
        "count(*)", 1, 2,
    ),
    "lossy-cast": Incident(ORDERS, "sum(amount)", 32, Decimal("31.50")),
    "integer-division": Incident(
        "set integer_division = true; create table orders as from (values (7, 1), (7, null)) v (store_id, refunded_at)",
        "max(refund_rate)::double", 0, 0.5,
    ),
    "divide-by-zero": Incident(
        "create table orders as from (values (7, 6, 2), (8, 6, 0)) v (store_id, amount, quantity)",
        "avg(unit_price)", float("inf"), 3,
    ),
    "null-arithmetic": Incident(ORDERS + REFUNDS, "sum(net_amount)", Decimal("5.75"), Decimal("26.50")),
    "case-without-else": Incident(
        "create table orders as from (values (1, 'web'), (2, 'app')) v (order_id, channel)", "count(segment)", 1, 2
    ),
    "reaggregation": Incident(
        "create table orders as from (values (1, 10), (1, 10), (1, 10), (2, 50)) v (order_date, amount)",
        "max(avg_amount)", 30, 20,
    ),
    "time-zone": Incident(
        "set timezone = 'UTC'; create table orders as select timestamptz '2024-03-01 23:30Z' as ordered_at, 5 as amount",
        "max(day(order_date))", 1, 2,
    ),
    "wall-clock": Incident(
        """create table runs as select date '2020-03-02' as run_date;
        create table orders as select 1 as order_id, 5 as amount, date '2020-03-01' as order_date""",
        "count(*)", 0, 1,
    ),
    "unordered-pick": Incident(
        "create table customer_versions as from (values (1, 'old', 1), (1, 'new', 2)) v (customer_id, email, version)",
        "max(email)", "old", "new",
    ),
    "latest-by-arrival": Incident(
        """create table order_versions as
        from (values (1, 'shipped', 2, 10), (1, 'placed', 1, 11)) v (order_id, status, updated_at, _loaded_at)""",
        "max(status)", "placed", "shipped",
    ),
    "deletes-ignored": Incident(
        "create table raw_orders as from (values (1, 5, false), (2, 5, true)) v (order_id, amount, is_deleted)",
        "count(*)", 2, 1,
    ),
    "select-star": Incident(
        """create table orders as select 500 as amount, 1 as order_id;
        create table order_archive (order_id int, amount int); create view result as from order_archive""",
        "sum(amount)", 1, 500,
    ),
    "union-by-position": Incident(
        "create table web_orders as select 1 as order_id, 100 as amount, 20 as tax; create table shop_orders as from web_orders",
        "sum(amount)", 120, 200,
    ),
}  # fmt: skip


def measured(incident, example):
    statement = example.split(";")[-1].strip()
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(incident.data)
        database.execute(
            statement if statement.startswith("insert") else f"create table result as {statement}"
        )
        return database.execute(f"select {incident.measure} from result").fetchone()[0]


@pytest.mark.parametrize("name", RULES)
def test_the_corruption_really_happens(name):
    rule, incident = RULES[name], INCIDENTS[name]
    assert incident.wrong != incident.right
    assert (measured(incident, rule.bad), measured(incident, rule.good)) == (incident.wrong, incident.right)
