-- What each paid order held.
create table core.fct_baskets as
select
    order_id,
    order_date,
    count(distinct product_id) as products,
    sum(quantity) as units
from core.fct_order_items
group by order_id, order_date;
