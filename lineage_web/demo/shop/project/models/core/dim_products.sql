-- Each product, with its price band.
create table core.dim_products as
select
    product_id,
    product_name,
    category,
    unit_cost,
    case
        when list_price < 20 then 'budget'
        when list_price < 45 then 'standard'
        else 'premium'
    end as price_band,
    listed_at
from staging.stg_products;
