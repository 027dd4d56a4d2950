-- shown: an incremental model that reads itself
-- says: The watermark on ordered_at (line 1) takes only rows past the latest ordered_at already in result
select order_id, ordered_at from orders where ordered_at > (select max(ordered_at) from result)
-- shown (snowflake): an INSERT, with a default for the first run
insert into mart.f select id, event_time from a where event_time >= (select coalesce(max(event_time), '1900-01-01') from mart.f)
-- shown: the watermark is in a CTE
with mark as (select max(ts) as latest from result) select a.id, a.ts from a cross join mark where mark.latest < a.ts
-- shown (tsql): a MERGE from a filtered source
merge into f using (select id, ts from a where ts > (select max(ts) from f)) s on f.id = s.id
when not matched then insert (id, ts) values (s.id, s.ts);
-- shown: a table of watermarks
select id from a where updated_at > (select value from etl_watermarks where job = 'a')
-- quiet: by the time of loading
select id, _loaded_at from a where _loaded_at > (select max(_loaded_at) from result)
-- silent: a lookback outside the subquery
select id, ts from a where ts > (select max(ts) from result) - interval '3 days'
-- silent (snowflake): a lookback inside it
select id, ts from a where ts > (select dateadd(day, -3, max(ts)) from result)
-- silent (bigquery): a lookback by function
select id, ts from a where ts > (select timestamp_sub(max(ts), interval 3 day) from result)
-- silent: the latest of another table
select id from a where ts >= (select max(ts) from b)
