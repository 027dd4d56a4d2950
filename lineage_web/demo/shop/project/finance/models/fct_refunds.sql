-- Refunds, dated by when they were paid out.
{{ config(materialized='incremental', unique_key='refund_id') }}
select
    refunds.refund_id,
    refunds.order_id,
    coalesce(orders.channel, 'unknown') as channel,
    refunds.reason,
    refunds.refunded_at,
    cast(refunds.refunded_at as date) as refund_date,
    refunds.refund_amount
from {{ source('staging', 'stg_refunds') }} as refunds
left join {{ source('staging', 'stg_orders') }} as orders
    on orders.order_id = refunds.order_id
{% if is_incremental() %}
where refunds.refunded_at > (select max(refunded_at) from {{ this }})
{% endif %}
