-- shown: a dimension with no known key
-- says: The join to stores on store_id (line 2) repeats a row of orders if store_id is not unique in stores
select s.region, sum(o.amount) as revenue from orders o
left join stores s on s.store_id = o.store_id group by 1
-- shown: with no schema
select a.id, b.name from a join b using (b_id)
-- shown: a sum of the header after a join to its lines
-- says: since items has one row per order_id and line. Sums over orders then come out too high
select sum(o.amount) as revenue from orders o join items i on i.order_id = o.order_id
-- shown: the sum comes in a later query
with j as (select o.amount, i.price from orders o join items i using (order_id)) select sum(amount) as revenue from j
-- shown: a comma join
select o.order_id, s.region from orders o, stores s where s.store_id = o.store_id
-- shown: grouped by more than the join's key
select o.order_id, s.n from orders o
left join (select store_id, region, count(*) as n from stores group by 1, 2) s using (store_id)
-- shown: the key is changed on the way
select a.id from a join (select distinct email from customers) c on lower(c.email) = a.email
-- shown: RANK keeps ties
with s as (select *, rank() over (partition by store_id order by valid_from desc) as n from stores)
select o.order_id, s.region from orders o left join s on s.store_id = o.store_id and s.n = 1
-- shown (bigquery): a sum of the row after unnesting
select sum(e.amount) as revenue from events e, unnest(e.tags) as tag
-- shown (snowflake): a MERGE from a source with no key
merge into totals t using stores s on t.store_id = s.store_id
when not matched then insert (store_id, region) values (s.store_id, s.region)
-- quiet: from a row to its details
select o.order_id, i.price from orders o join items i on i.order_id = o.order_id
-- shown: a known key that the join does not use
-- says: if email is not unique in customers, whose known key is customer_id.
select a.id, c.country from a left join customers c on c.email = a.email
-- shown: an OR between two keys
select a.id, c.country from a left join customers c on c.customer_id = a.buyer or c.customer_id = a.payer
-- shown: a condition that forgets the joined table
select s.region from orders o join customers c using (customer_id) left join stores s on o.store_id = c.customer_id
-- shown: a table with a dot in its name
-- says: The join to geo.tracts on k
select a.id, t.name from a left join shop."geo.tracts" t using (k)
-- shown: the same through a CTE
-- says: The join to geo.tracts on k
with t as (select * from shop."geo.tracts") select a.id, t.name from a left join t using (k)
-- quiet: a cross join
select o.order_id, s.region from orders o cross join stores s
-- silent: a primary key
select c.country, sum(o.amount) as revenue from orders o join customers c using (customer_id) group by 1
-- silent: a key through a renaming CTE
with c as (select customer_id as id, country from customers) select c.country from orders o join c on c.id = o.customer_id
-- silent: a key cast to text
select c.country from a join customers c on cast(c.customer_id as text) = a.ref
-- silent: a unique index
create unique index one_store on stores (store_id);
select s.region from orders o join stores s using (store_id)
-- silent: grouped by the key, with no schema
select a.id, b.n from a left join (select a_id, count(*) as n from b group by a_id) b on b.a_id = a.id
-- silent (snowflake): de-duplicated with QUALIFY, with no schema
with b as (select * from raw_b qualify row_number() over (partition by id order by v desc) = 1)
select a.x, b.y from a join b on b.id = a.b_id
-- silent: de-duplicated in the join
with s as (select *, row_number() over (partition by store_id order by valid_from desc) as n from stores)
select o.order_id, s.region from orders o left join s on s.store_id = o.store_id and s.n = 1
-- silent: the rest of the key is a constant
select o.order_id, i.price from orders o left join items i on i.order_id = o.order_id and i.line = 1
-- silent: a single row
select o.amount / t.total as share from orders o cross join (select sum(amount) as total from orders) t
-- silent: an anti-join
select o.order_id from orders o left join refunds r on r.order_id = o.order_id where r.refund_id is null
-- silent: only the details are added up
select o.order_id, sum(i.price) as total from orders o join items i using (order_id) group by 1
-- silent: a distinct count does not mind repeats
select count(distinct o.order_id) as orders from orders o join stores s using (store_id)
-- silent: a temporary table grouped by the key
create temp table per_store as select store_id, count(*) as n from stores group by store_id;
select o.order_id, p.n from orders o left join per_store p using (store_id)
-- silent: a table made earlier in the script
create table per_store as select store_id, count(*) as n from stores group by store_id;
select o.order_id, p.n from orders o left join per_store p using (store_id)
-- silent: a lateral subquery with LIMIT 1
select o.order_id, s.region from orders o
left join lateral (select region from stores where store_id = o.store_id order by valid_from limit 1) s on true
-- silent (bigquery): plain unnesting
select e.id, tag from events e, unnest(e.tags) as tag
-- silent: in a CTE that nothing reads
with unused as (select o.order_id from orders o join stores s using (store_id)) select order_id from orders
-- quiet: to the row at the latest time
select a.x from a join (select k, day, max(t) as t from a group by 1, 2) m on m.k = a.k and m.t = a.t
