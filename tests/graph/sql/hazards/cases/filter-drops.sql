-- shown: an exclusion on a nullable column
-- says: The filter status <> 'cancelled' (line 1) also drops the rows where status is null.
select order_id from orders where status <> 'cancelled'
-- shown (bigquery): NOT IN a list, with no schema
select id from a where kind not in ('test', 'void')
-- shown: a list of allowed labels
select order_id from orders where status in ('paid', 'shipped')
-- quiet: a range
select order_id from orders where amount > 0 and order_date >= '2024-01-01'
-- quiet: HAVING
select store_id from orders group by 1 having count(*) > 5
-- silent: an exclusion on a NOT NULL column
select order_id from orders where channel <> 'test'
-- silent: IS DISTINCT FROM
select order_id from orders where status is distinct from 'cancelled'
-- silent: through COALESCE
select order_id from orders where coalesce(status, '') <> 'cancelled'
-- silent: a de-duplication
select id from (select id, row_number() over (partition by id order by v) as n from a) d where n = 1
-- silent: a join's condition, and one that is always true
select o.order_id from orders o, customers c where c.customer_id = o.customer_id and 1 = 1
-- shown: several exclusions of one column
-- says: The filter on status (lines 1 and 2)
select order_id from orders where status <> 'void'
and status not like 'test%'
