with sales as (select * from {{ ref('recent_sales') }})

select
    shops.shop_id,
    {{ dbt.concat(['shops.name', "', '", 'shops.town']) }} as label,
    {{ dbt.hash('shops.manager_email') }} as manager,
    {{ dbt.split_part('shops.manager_email', "'@'", 2) }} as mail_domain,
    {{ dbt.datediff('min(sales.sold_at)', 'max(sales.sold_at)', 'hour') }} as hours_open,
    {{ dbt.last_day('max(sales.sold_at)', 'month') }} as month_end,
    {{ dbt.listagg('sales.tender', "','", 'order by sales.sold_at') }} as tenders,
    {{ dbt.bool_or('sales.amount > 10') }} as sold_big,
    {{ dbt.safe_cast('sum(sales.amount)', dbt.type_numeric()) }} as amount
from {{ ref('shops') }} as shops
join sales on sales.shop_id = shops.shop_id
group by shops.shop_id, shops.name, shops.town, shops.manager_email
