-- Basket size by day.
create table marts.baskets_daily as
select
    order_date,
    count(*) as baskets,
    avg(units) as units_per_basket
from core.fct_baskets
group by order_date;
