-- shown: cents to an integer
-- columns: whole
select order_id, amount::int as whole from orders
-- shown (snowflake): NUMBER has no fraction, with no schema
select price::number as price from a
-- shown (tsql): CONVERT
select convert(int, amount) as amount from a
-- shown (spark): DECIMAL has no fraction
select cast(amount as decimal) as amount from orders
-- shown: fewer decimal places
select cast(amount as decimal(12, 1)) as amount from orders
-- shown: a four-byte float
select cast(amount as real) as amount from orders
-- shown: a shorter text
select cast(email as varchar(20)) as email from customers
-- shown (bigquery): SAFE_CAST of an amount
select safe_cast(amount_text as numeric) as amount from a
-- shown: in a column that only feeds a filter
-- columns:
with c as (select order_id, amount::int as whole from orders) select order_id from c where whole > 0
-- quiet: a column of unknown type
select cast(reading as integer) as reading from a
-- silent: widening
select cast(quantity as bigint) as q, cast(amount as decimal(18, 4)) as a, cast(order_id as text) as id from orders
-- silent: after rounding
select cast(round(amount * 100) as bigint) as cents from orders
-- silent: an id, or an amount that keeps its cents, with no schema
select cast(user_id as int) as user_id, cast(amount as numeric(18, 2)) as amount from a
-- silent: in a column that nothing uses
with c as (select order_id, amount::int as whole from orders) select order_id from c
