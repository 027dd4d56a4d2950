select sales.shop_id, sum(times.minutes) as minutes
from {{ ref('stg_sales') }} as sales
join {{ ref('ovens', 'baking_times') }} as times using (loaf_id)
group by 1
