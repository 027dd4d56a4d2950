-- shown: the optional side of a join
-- says: is null whenever r.amount is null (as when the outer join finds no row)
-- columns: net
select o.order_id, o.amount - r.amount as net from orders o left join refunds r using (order_id)
-- shown: a nullable amount
select sum(amount - discount + tax) as net from orders
-- shown: a sum over an outer join
select o.order_id, max(o.amount) - sum(r.amount) as net from orders o left join refunds r using (order_id) group by 1
-- quiet: with no schema
select subtotal + shipping as total from a
-- silent: NOT NULL columns
select amount + tax as gross, amount * quantity as total from orders
-- silent: COALESCE, with no schema
select amount - coalesce(discount, 0) as net from a
-- silent: COALESCE in a CTE
with c as (select amount, coalesce(discount, 0) as discount from orders) select amount - discount as net from c
-- silent: a CASE or a filter
select case when discount is null then amount else amount - discount end as net from orders
union all select amount - discount from orders where discount is not null
-- silent: the time between two moments
select shipped_at - ordered_at as wait from orders
-- silent: one column and a constant
select discount * 100 + 1 as cents from orders
-- quiet: a product, with no schema
select price * quantity as total from a
