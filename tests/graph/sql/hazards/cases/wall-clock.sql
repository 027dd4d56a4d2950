-- shown: a window
-- columns:
select order_id from orders where ordered_at > now() - interval '7 days'
-- shown (tsql): an age
-- columns: age
select id, datediff(day, born, getdate()) as age from a
-- shown (clickhouse): today
select id from a where day = today()
-- shown (sqlite): now as text
select id from a where day > date('now', '-1 day')
-- shown (oracle): SYSDATE through a CTE
with t as (select sysdate as moment from dual) select a.id from a, t where a.ts < t.moment
-- quiet: the day of a snapshot
select order_id, current_date as snapshot_date from orders
-- silent: a stamp of loading
select order_id, current_timestamp as _loaded_at from orders
-- silent: a fixed day
select order_id from orders where order_date > date '2024-01-01' and status = 'now'
-- quiet: it only leaves out the future
select order_id from orders where order_date <= current_date
