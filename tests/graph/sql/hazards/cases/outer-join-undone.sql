-- shown: a filter on the optional side
-- says: The filter r.status = 'paid' (line 2) drops the rows with no match in refunds
select o.order_id from orders o left join refunds r using (order_id)
where r.status = 'paid'
-- shown: with no schema, through a function
select a.id from a left join b on b.a_id = a.id where lower(b.kind) <> 'x'
-- shown: a right join
select r.refund_id from orders o right join refunds r using (order_id) where o.amount between 1 and 5
-- shown: a later inner join
select r.refund_id from refunds r left join orders o using (order_id) join customers c on c.customer_id = o.customer_id
-- quiet: IS NOT NULL says that it is meant
select o.order_id from orders o left join refunds r using (order_id) where r.status is not null
-- quiet: in a later query
with j as (select o.order_id, r.status from orders o left join refunds r using (order_id)) select order_id from j where status = 'paid'
-- silent: an anti-join
select o.order_id from orders o left join refunds r using (order_id) where r.refund_id is null
-- silent: OR IS NULL
select o.order_id from orders o left join refunds r using (order_id) where r.status = 'paid' or r.status is null
-- silent: through COALESCE
select o.order_id from orders o left join refunds r using (order_id) where coalesce(r.status, '') <> 'void'
-- silent: a filter on the side that is kept
select o.order_id from orders o left join refunds r using (order_id) where o.status = 'paid' and order_id > 5
