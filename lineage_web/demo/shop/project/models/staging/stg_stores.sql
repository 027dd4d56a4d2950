-- Each storefront as it now stands.
create table staging.stg_stores as
with latest as (
    select *
    from read_json('raw/stores/*.json')
    qualify row_number() over (partition by store_id order by _lsn desc) = 1
)

select
    store_id,
    store_name,
    country,
    region,
    cast(created_at as timestamp) as opened_at
from latest
where _op <> 'delete';
