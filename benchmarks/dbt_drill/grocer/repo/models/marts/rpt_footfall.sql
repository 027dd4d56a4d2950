{{ config(materialized='view') }}

select
    sold_on,
    count(*) as baskets,
    count(*) filter (where basket_value >= {{ var('big_shop_value') }}) as big_shops
from {{ ref('fct_baskets') }}
group by sold_on
