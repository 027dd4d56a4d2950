with lines as (
    select f.*, coalesce(s.region, 'Franchise') as region
    from {{ ref('fct_sales') }} as f
    left join {{ ref('stores') }} as s on s.store_id = f.store_id
    where coalesce(s.is_trading, true)
)

select sold_on, region, division, sum(net_sales) as net_sales, sum(discount) as discount, sum(margin) as margin
from lines
group by sold_on, region, division
