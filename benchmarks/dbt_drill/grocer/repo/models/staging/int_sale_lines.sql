{{ config(materialized='ephemeral') }}

select
    basket_id,
    product_id,
    household_id,
    store_id,
    sold_at,
    case when quantity > {{ var('max_units') }} then 1 else quantity end as units,
    {{ net_sales() }} as net_sales,
    shelf_discount + coupon_discount as discount
from {{ ref('stg_transactions') }}
where {{ is_sale() }}
