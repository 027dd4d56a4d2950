-- Paid orders. Net means after discounts; refunds are reported on their own.
create table core.fct_orders as
select
    orders.order_id,
    orders.customer_id,
    orders.store_id,
    stores.region,
    stores.depot,
    orders.channel,
    orders.ordered_at,
    cast(orders.ordered_at as date) as order_date,
    orders.amount as gross_amount,
    orders.discount,
    orders.amount - coalesce(orders.discount, 0) as net_amount
from staging.stg_orders as orders
join core.dim_stores as stores
    on stores.store_id = orders.store_id
where orders.status in ('paid', 'settled');
