-- Revenue by day, region and channel.
create table marts.revenue_daily as
select
    order_date,
    region,
    channel,
    count(*) as paid_orders,
    sum(gross_amount) as gross_revenue,
    sum(discount) as discounts,
    sum(net_amount) as net_revenue
from core.fct_orders
where channel <> 'test'
group by order_date, region, channel;
