-- shown: two counts
-- columns: rate
select store_id, count(discount) / count(*) as rate from orders group by 1
-- shown (tsql): a sum of flags, with no schema
select sum(case when ok = 1 then 1 else 0 end) / count(*) as rate from a
-- shown (redshift): cents, with no schema
select amount_cents / 100 as amount from a
-- shown (trino): the cast comes too late
select cast(quantity / 2 as double) as half from orders
-- quiet: columns of unknown type
select x / y as z from a
-- silent: a cast first
select quantity::float / 2 as half, 1.0 * quantity / 3 as third, x / 100.0 as part from orders, a
-- silent: a decimal
select amount / quantity as each from orders
-- silent: PostgreSQL adds bigints up as numeric
with d as (select store_id, count(*) as n from orders group by 1) select sum(n) / count(*) as mean from d
-- silent: inside FLOOR
select floor(quantity / 12) as dozens from orders
-- silent (snowflake): its division keeps the fraction
select quantity / 2 as half from orders
-- silent (bigquery): so does this one
select quantity / 2 as half from orders
-- silent (duckdb): and this one
select quantity / 2 as half from orders
-- silent (mysql): and this one
select quantity / 2 as half from orders
-- shown (tsql): an average of integers
select avg(quantity) as mean from orders
