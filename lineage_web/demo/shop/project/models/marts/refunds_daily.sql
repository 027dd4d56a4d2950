-- Refunds by day and reason.
create table marts.refunds_daily as
select
    refund_date,
    reason,
    count(*) as refund_count,
    sum(refund_amount) as refunded
from core.fct_refunds
where refund_amount > 0
group by refund_date, reason;
