-- How many orders each depot was given.
create table marts.depot_load_daily as
select
    order_date,
    depot,
    count(distinct order_id) as orders_assigned
from core.fct_orders
group by order_date, depot;
