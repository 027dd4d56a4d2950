import pytest

from tests.graph.sql.meaning.support import written

pytestmark = pytest.mark.usefixtures("no_swallowed_faults")

# The keys, apart by "|"; "-" for a single row.
CASES = {
    "select id as order_id, amount from orders": "order_id",
    "select amount from orders": "",
    "with a as (select * from orders), b (n, c) as (select id, customer_id from a) select * from b": "n",
    "select id::text as ref from orders": "ref",
    "select md5(id::text) as k from orders": "k",
    "select md5(concat_ws('-', coalesce(day::text, ''), coalesce(status, ''))) as k, day, status from orders group by day, status": "day status|k",
    "select md5(coalesce(order_id::text, '') || '-' || coalesce(line::text, '')) as k from items": "k",
    "select concat_ws('/', order_id, line) as k from items": "k",
    "select sha256(concat(order_id, ':', line, '')) as k from items": "k",
    "with a as (select md5(concat_ws('-', coalesce(day::text, ''), coalesce(status, ''))) as k, * from orders) select k, day, status from a"
    " join customers c on c.id = a.customer_id group by all": "k",
    "select md5(a || '-' || b) as k from unknown group by a, b": "",
    "select concat_ws('-', a, b) as k from unknown group by a, b": "",
    "select md5(order_id::text || line::text) as k from items": "",
    "select md5(order_id || '-' || price) as k from items": "",
    "select left(md5(id::text), 2) as k from orders": "",
    "select md5(o.id::text) as k from orders o join items i on i.order_id = o.id": "",
    "select amount::int as whole from (select distinct amount from orders)": "",
    "select day, status, sum(amount) as total from orders group by 1, status": "day status",
    "select date_trunc('month', day) as m, count(*) as n from orders group by date_trunc('month', day)": "m",
    "select day, 'all' as kind, count(*) as n from orders group by all": "day",
    "select count(*) as n from orders group by day": "",
    "select day, status, count(*) as n from orders group by rollup (day, status)": "",
    "select c.id, c.name, count(*) as n from customers c join orders o on o.customer_id = c.id group by 1, 2": "id",
    "select distinct day, status from orders": "day status",
    "select distinct on (customer_id) customer_id, amount from orders order by customer_id, day": "customer_id",
    "select * from unknown qualify row_number() over (partition by k order by v) = 1": "k",
    "select k from (select *, row_number() over (partition by k order by v) as n from unknown) where n < 2": "k",
    "select k, row_number() over (partition by k order by v) as n from unknown": "k n",
    "select k from unknown qualify rank() over (partition by k order by v) = 1": "",
    "select sum(amount) as total from orders": "-",
    "select sum(amount) over () as total from orders": "",
    "select amount from refunds order by amount limit 1": "-",
    "select o.id, c.name from orders o left join customers c on c.id = o.customer_id": "id",
    "select o.id, c.name from customers c join orders o on c.id = o.customer_id": "id",
    "select o.id, i.line from orders o join items i on i.order_id = o.id": "id line",
    "select o.id from orders o join refunds r on r.order_id = o.id": "",
    "select a.id, b.name from customers a left join customers b on b.id = a.referrer_id": "id",
    "with c as (select * from customers) select b.id from c a join c b on b.id = a.referrer_id": "",
    "select order_id, price from items where line = 1": "order_id",
    "select order_id from items where line = (select max(line) from items)": "order_id",
    "select order_id from items i where line = (select min(line) from items where quantity = i.line)": "",
    "select order_id from items where line = 1 or line = 2": "",
    "select id, unnest([1, 2]) as n from orders": "",
    "select 'o' as kind, id from orders union all select 'c', id from customers": "kind id",
    "select 'o' as kind, id from orders union all select 'o', id from customers": "",
    "select order_id from refunds union select id from orders": "order_id",
    "select * from (values ('a', 1), ('b', 1)) v (code, n)": "code",
    "with recursive r (n) as (select 1 union all select 2 from r where n < 2) select n from r": "",
    "create temp table t as select day from orders group by day; select day as d from t": "d",
    "create temp table t (d date); insert into t select distinct day from orders; select d from t": "d",
    "create temp table t as select id from orders; insert into t select id from customers; select id from t": "",
    "create temp table t as select id from orders; update t set id = 1; select id from t": "",
    "create table t as select id from orders; alter table t rename id to n; select n from t": "n",
    "insert into elsewhere select distinct day from orders": "",
    "create table if not exists t (d date); insert into t select distinct day from orders": "",
}


# The columns that repeated input rows would not change.
STEADY = {
    "select day, min(amount) as least, sum(amount) as total from orders group by day": "day least",
    "select count(distinct customer_id) as buyers, count(*) as n from orders": "buyers",
    "with a as (select distinct day, status from orders) select day from a where status = 'paid'": "day",
    "select c.id, max(o.day) as last from customers c join orders o on o.customer_id = c.id group by 1": "id last",
    "select day, own_total(amount) as total from orders group by day": "day",
    "select day, max(amount, 3) as top, arg_max(id, amount, 3) as ids from orders group by day": "day",
    "select distinct day from orders tablesample (10 rows)": "",
    "select day from orders": "",
    "select day from orders group by day having count(*) > 1": "",
    "select day from orders group by day order by sum(amount) limit 3": "",
    "select distinct day, row_number() over () as n from orders": "",
    "select n from (select count(*) as n from orders group by day) group by n": "",
    "select d.day from (select distinct day from orders) d join orders o on o.day = d.day": "",
}


@pytest.mark.parametrize("sql", STEADY)
def test_columns_that_ignore_repeats(sql):
    assert " ".join(each.name for each in written(sql).columns if each.repeats == "ignored") == STEADY[sql]


@pytest.mark.parametrize("sql", CASES)
def test_keys_are_inferred(sql):
    assert "|".join(" ".join(key) or "-" for key in written(sql).keys) == CASES[sql]


def test_a_table_that_is_overwritten_has_its_querys_grain():
    assert written("insert overwrite table t select distinct day from orders", "spark").keys == (("day",),)
