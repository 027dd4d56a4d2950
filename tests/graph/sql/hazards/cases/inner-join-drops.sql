-- shown: a lookup
-- says: The inner join to stores (line 1) drops every row of orders whose store_id is null or has no match.
select o.order_id, s.region from orders o join stores s on s.store_id = o.store_id
-- shown (mysql): with no schema
select a.id, b.name from a inner join b on a.b_id = b.id
-- quiet: there to choose rows
select o.order_id from orders o join customers c using (customer_id) where c.country = 'FR'
-- quiet: from a row to its details
select i.price from orders o join items i using (order_id)
-- silent: a left join
select o.order_id, s.region from orders o left join stores s on s.store_id = o.store_id
-- silent: a cross join
select o.order_id, t.n from orders o join (select count(*) as n from stores) t on true
-- quiet: a NOT NULL column to a key
select o.order_id, c.country from orders o join customers c using (customer_id)
