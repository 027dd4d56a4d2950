-- Money paid back, in euros.
create table staging.stg_refunds as
with latest as (
    select *
    from read_json('raw/refunds/*.json')
    qualify row_number() over (partition by refund_id order by _lsn desc) = 1
)

select
    refund_id,
    order_id,
    refund_cents * 0.01 as refund_amount,
    reason,
    cast(refunded_at as timestamp) as refunded_at,
    cast(created_at as timestamp) as recorded_at
from latest
where _op <> 'delete';
