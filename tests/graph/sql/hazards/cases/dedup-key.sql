-- shown (snowflake): an amount in the partition
-- says: keeps one row per payment_id and amount
select * from payments qualify row_number() over (partition by payment_id, amount order by updated_at desc) = 1
-- shown: RANK keeps ties
-- says: keeps all the rows that tie for first
with s as (select *, rank() over (partition by store_id order by valid_from desc) as n from stores)
select o.order_id, s.region from orders o left join s on s.store_id = o.store_id and s.n = 1
-- quiet: several columns
select region from (select *, row_number() over (partition by store_id, region order by valid_from) as n from stores) s
where n = 1
-- silent (bigquery): each day's latest extract
select * from extracts qualify dense_rank() over (partition by dt order by ts desc) = 1
-- silent: one column
select region from (select *, row_number() over (partition by store_id order by valid_from) as n from stores) s
where n = 1
-- silent: a rank that is only reported
select store_id, rank() over (partition by region order by valid_from) as n from stores
