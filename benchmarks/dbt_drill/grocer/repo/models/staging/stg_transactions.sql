select
    basket_id,
    product_id,
    household_id,
    store_id,
    quantity,
    sales_value,
    retail_disc as shelf_discount,
    coupon_disc as coupon_discount,
    transaction_timestamp as sold_at
from {{ source('pos', 'transactions') }}
where basket_id is not null
