-- shown: a nullable column
-- says: is true for no row at all once refunds.order_id holds a single null
select order_id from orders where order_id not in (select order_id from refunds)
-- shown (snowflake): with no schema
select id from a where id not in (select a_id from b)
-- shown (tsql): NOT before the whole test
select id from a where not (id in (select a_id from b))
-- shown: a null in the list
select id from a where kind not in ('x', null)
-- shown: in a column
-- columns: clean
select order_id, order_id not in (select order_id from refunds) as clean from orders
-- silent: a NOT NULL column
select order_id from orders where order_id not in (select order_id from items)
-- silent: nulls are filtered out
select id from a where id not in (select a_id from b where a_id is not null)
-- silent: nulls are filtered out in a CTE
with known as (select a_id from b where a_id is not null) select id from a where id not in (select a_id from known)
-- silent: plain IN
select id from a where id in (select a_id from b)
