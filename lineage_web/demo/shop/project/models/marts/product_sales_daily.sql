-- Sales and margin by day and product.
create table marts.product_sales_daily as
select
    items.order_date,
    items.product_id,
    products.product_name,
    products.category,
    sum(items.quantity) as units,
    sum(items.sales) as sales,
    sum(items.sales - items.cost) as margin
from core.fct_order_items as items
join core.dim_products as products
    on products.product_id = items.product_id
group by items.order_date, items.product_id, products.product_name, products.category;
