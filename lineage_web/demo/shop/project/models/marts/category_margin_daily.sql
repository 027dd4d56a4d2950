-- Margin by day and category.
create table marts.category_margin_daily as
select
    order_date,
    category,
    sum(sales) as sales,
    sum(margin) as margin
from marts.product_sales_daily
group by order_date, category;
