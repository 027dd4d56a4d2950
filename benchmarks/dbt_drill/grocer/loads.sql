select 'raw.transactions' as dataset, _loaded_at::date - 1 as period, max(_loaded_at) as loaded_at,
    'success' as status, count(*) as rows, null as error
from raw.transactions
where _loaded_at::date - 1 between $since and $day
group by all
union all
select 'raw.products', $day, $day + interval 25 hours, 'success', count(*), null from raw.products
