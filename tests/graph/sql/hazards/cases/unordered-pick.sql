-- shown: LIMIT
select order_id from orders limit 10
-- shown (tsql): TOP in a subquery
-- columns: region
select o.order_id, (select top 1 region from stores s where s.store_id = o.store_id) as region from orders o
-- shown (snowflake): ordered by the partition
select * from a qualify row_number() over (partition by id order by id) = 1
-- shown (tsql): ordered by nothing
select id from (select id, row_number() over (partition by id order by (select null)) as n from a) d where n = 1
-- shown (duckdb): in a lookup, so only its columns
-- columns: region
with s as (select * from stores qualify row_number() over (partition by store_id) = 1)
select o.order_id, s.region from orders o left join s using (store_id)
-- shown (oracle): ROWNUM
select id from a where rownum <= 5
-- quiet (bigquery): ANY_VALUE
select id, any_value(name) as name from a group by id
-- silent: an ordered LIMIT
select order_id from orders order by amount desc limit 10
-- silent: an ordered union
select x from a union all select x from b order by x limit 3
-- silent: a named window with an order
select id, row_number() over w as n from a window w as (partition by id order by v)
-- silent: only one row to pick
select amount from orders where order_id = 5 limit 1
-- silent: inside EXISTS
select id from a where exists (select x from b where b.id = a.id limit 1)
-- shown (bigquery): ARRAY_AGG with LIMIT
select id, array_agg(x limit 1)[offset(0)] as x from a group by id
