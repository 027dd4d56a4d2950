-- shown: a soft delete
-- says: marks deleted rows in deleted_at
create table users (id int, deleted_at timestamp);
select count(*) as users from users
-- shown (duckdb): a log of changes
create table log (id int, op text, lsn bigint, x int);
select id, x from log qualify row_number() over (partition by id order by lsn desc) = 1
-- shown (duckdb): deletes are dropped too early
-- says: a deleted row comes back
select id, x from log where op <> 'd' qualify row_number() over (partition by id order by lsn desc) = 1
-- quiet (duckdb): a log whose columns are not known
select id, x from orders_cdc qualify row_number() over (partition by id order by ts desc) = 1
-- silent: the flag is filtered
create table users (id int, _fivetran_deleted boolean);
select id from users where not _fivetran_deleted
-- silent: the flag is passed on
create table users (id int, is_deleted boolean);
select id, is_deleted from users
-- silent: deletes are dropped after the pick
select id, x from (select *, row_number() over (partition by id order by lsn desc) as n from orders_cdc) d where n = 1 and op <> 'd'
-- silent (snowflake): a MERGE that deletes
create table log (id int, op text, x int);
merge into t using log s on t.id = s.id when matched and s.op = 'D' then delete when matched then update set x = s.x
-- silent: no such column
select order_id from orders
