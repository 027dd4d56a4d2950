-- Which depot ships for which storefront, now and in the past.
create table staging.stg_store_depots as
with latest as (
    select *
    from read_json('raw/store_depots/*.json')
    qualify row_number() over (partition by assignment_id order by _lsn desc) = 1
)

select
    assignment_id,
    store_id,
    depot,
    is_active,
    cast(created_at as timestamp) as assigned_at
from latest
where _op <> 'delete';
