-- The catalogue, with money in euros.
create table staging.stg_products as
with latest as (
    select *
    from read_json('raw/products/*.json')
    qualify row_number() over (partition by product_id order by _lsn desc) = 1
)

select
    product_id,
    product_name,
    category,
    price_cents * 0.01 as list_price,
    cost_cents * 0.01 as unit_cost,
    cast(created_at as timestamp) as listed_at
from latest
where _op <> 'delete';
