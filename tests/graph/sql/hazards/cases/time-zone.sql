-- shown: a truncation
-- columns: day
select order_id, date_trunc('day', ordered_at) as day from orders
-- shown (bigquery): DATE of a timestamp
-- says: is taken in UTC
select date(ordered_at) as day from orders
-- shown (snowflake): TO_DATE in a filter
-- columns:
select order_id from orders where to_date(ordered_at) = '2024-01-01'
-- shown: against a time with no zone
select order_id from orders where shipped_at > ordered_at
-- quiet (duckdb): with no schema
select created_at::date as day from a
-- silent (bigquery): a zone is named
select date(ordered_at, 'Europe/Paris') as day, timestamp_trunc(ordered_at, day, 'UTC') as start from orders
-- silent (snowflake): converted in a CTE
with c as (select convert_timezone('Europe/Paris', created_at) as created_at from a) select created_at::date as day from c
-- silent: a date, and a time with no zone
select date_trunc('month', order_date) as month, shipped_at::date as day from orders
-- silent: seconds since the epoch
select extract(epoch from ordered_at) as seconds from orders
