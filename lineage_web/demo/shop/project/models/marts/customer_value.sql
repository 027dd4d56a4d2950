-- What each buyer has spent so far.
create table marts.customer_value as
select
    customers.customer_id,
    customers.email,
    customers.accepts_marketing,
    min(orders.order_date) as first_order_date,
    count(*) as lifetime_orders,
    sum(orders.net_amount) as lifetime_value
from core.dim_customers as customers
join core.fct_orders as orders
    on orders.customer_id = customers.customer_id
group by customers.customer_id, customers.email, customers.accepts_marketing;
