-- shown: a translation of codes
-- columns: segment
select order_id, case when channel = 'web' then 1 when channel = 'shop' then 2 end as segment from orders
-- shown (oracle): DECODE with no default
select decode(kind, 'a', 1, 'b', 2) as n from a
-- shown: signs inside a sum
select sum(case kind when 'sale' then amount when 'refund' then -amount end) as net from a
-- quiet: a single branch
select case when amount > 100 then 'large' end as size from orders
-- silent: an ELSE, even of null
select case channel when 'web' then 1 when 'shop' then 2 else null end as segment from orders
-- silent: it picks the rows of an aggregate
select count(case when status = 'paid' then 1 end) as n, max(case when channel = 'web' then amount end) as top from orders
-- silent: inside COALESCE
select coalesce(case when channel = 'web' then 1 when channel = 'shop' then 2 end, 0) as segment from orders
-- silent: the tests leave nothing out
select case when amount > 100 then 'large' when amount <= 100 then 'small' end as size from orders
