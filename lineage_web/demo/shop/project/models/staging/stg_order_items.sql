-- The lines of each order, with money in euros.
create table staging.stg_order_items as
with latest as (
    select *
    from read_json('raw/order_items/*.json')
    qualify row_number() over (partition by order_item_id order by _lsn desc) = 1
)

select
    order_item_id,
    order_id,
    product_id,
    quantity,
    unit_price_cents * 0.01 as unit_price,
    cast(created_at as timestamp) as added_at
from latest
where _op <> 'delete';
