-- shown (snowflake): QUALIFY
-- says: The latest row for each id is chosen by _fivetran_synced
select * from a qualify row_number() over (partition by id order by _fivetran_synced desc) = 1
-- shown: renamed on the way
with s as (select id, x, ingested_at as t from a)
select id, x from (select *, row_number() over (partition by id order by t desc) as n from s) d where n = 1
-- shown (trino): MAX_BY
-- columns: status
select id, max_by(status, received_at) as status from a group by id
-- shown: a correlated maximum
select id, x from a where loaded_at = (select max(loaded_at) from a b where b.id = a.id)
-- silent (snowflake): by the source's sequence
select * from a qualify row_number() over (partition by id order by lsn desc, _loaded_at desc) = 1
-- silent (snowflake): the first copy of an event
select * from a qualify row_number() over (partition by event_id order by _loaded_at) = 1
-- shown (bigquery): ARRAY_AGG with LIMIT
select id, array_agg(x order by _loaded_at desc limit 1)[offset(0)] as x from a group by id
