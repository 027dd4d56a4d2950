-- Refunds, dated by when they were paid out.
create table core.fct_refunds as
select
    refunds.refund_id,
    refunds.order_id,
    coalesce(orders.channel, 'unknown') as channel,
    refunds.reason,
    cast(refunds.refunded_at as date) as refund_date,
    refunds.refund_amount
from staging.stg_refunds as refunds
left join staging.stg_orders as orders
    on orders.order_id = refunds.order_id;
