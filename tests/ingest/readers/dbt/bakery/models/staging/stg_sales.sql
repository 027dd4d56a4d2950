{# One row for each loaf sold. #}
select
    id as sale_id,
    shop_id,
    loaf_id,
    tender,
    {{ net('cents') }} as amount,
    sold_at
from {{ source('tills', 'sales') }}
