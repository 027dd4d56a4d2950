-- The latest version of each order, with money in euros.
create table staging.stg_orders as
with latest as (
    select *
    from read_json('raw/orders/*.json')
    qualify row_number() over (partition by order_id order by _lsn desc) = 1
)

select
    order_id,
    customer_id,
    store_id,
    channel,
    status,
    amount_cents * 0.01 as amount,
    discount_cents * 0.01 as discount,
    referrer,
    cast(created_at as timestamp) as ordered_at
from latest
where _op <> 'delete';
