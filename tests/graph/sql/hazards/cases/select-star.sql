-- shown: an INSERT
insert into archive select * from orders
-- quiet: a view
-- columns: customer_id, email, country
create view v as select * from customers
-- quiet: through CTEs, with no schema
-- says: (line 1)
with source as (select * from a),
final as (select source.*, 1 as one from source) select * from final
-- silent: over a CTE that names its columns
with source as (select * from orders), final as (select order_id, amount from source) select * from final
-- silent: COUNT and EXISTS
select count(*) as n from a where exists (select * from b where b.id = a.id)
