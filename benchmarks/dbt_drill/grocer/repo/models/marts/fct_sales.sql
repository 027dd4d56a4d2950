{{ config(materialized='incremental', incremental_strategy='append') }}

select
    l.basket_id,
    l.product_id,
    l.household_id,
    l.store_id,
    l.sold_at,
    cast(l.sold_at as date) as sold_on,
    p.department,
    coalesce(p.division, 'Other') as division,
    p.brand,
    l.units,
    l.net_sales,
    l.discount,
    {{ margin('l.net_sales', 'p.margin_rate') }} as margin
from {{ ref('int_sale_lines') }} as l
left join {{ ref('dim_products') }} as p on p.product_id = l.product_id
{% if is_incremental() %}
where l.sold_at > (select max(sold_at) from {{ this }})
{% endif %}
