-- shown: amounts with no key
select customer_id, amount from a union select customer_id, amount from b
-- shown (bigquery): UNION DISTINCT of stars
select * from a union distinct select * from b
-- quiet: a list of ids
select customer_id from a union select customer_id from b
-- silent: UNION ALL
select amount from a union all select amount from b
-- silent: no two rows can be alike
select 'order' as kind, order_id, amount from orders union select 'refund', refund_id, amount from refunds
-- silent: only tested for membership
select id from a where id in (select x from b union select x from c)
