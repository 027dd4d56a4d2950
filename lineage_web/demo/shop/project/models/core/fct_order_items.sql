-- The lines of paid orders, with what each earned and cost.
create table core.fct_order_items as
select
    items.order_item_id,
    items.order_id,
    items.product_id,
    cast(orders.ordered_at as date) as order_date,
    items.quantity,
    items.quantity * items.unit_price as sales,
    items.quantity * products.unit_cost as cost
from staging.stg_order_items as items
join staging.stg_orders as orders
    on orders.order_id = items.order_id
join core.dim_products as products
    on products.product_id = items.product_id
where orders.status = 'paid';
