-- Each customer account as it now stands.
create table staging.stg_customers as
with latest as (
    select *
    from read_json('raw/customers/*.json')
    qualify row_number() over (partition by customer_id order by _lsn desc) = 1
)

select
    customer_id,
    lower(email) as email,
    country,
    accepts_marketing,
    cast(created_at as timestamp) as signed_up_at
from latest
where _op <> 'delete';
