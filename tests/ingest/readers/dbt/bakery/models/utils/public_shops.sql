select
    {{ dbt_utils.generate_surrogate_key(['s.shop_id', 's.town']) }} as shop_key,
    {{ dbt_utils.star(ref('stg_shops'), relation_alias='s', except=['MANAGER_EMAIL'], prefix='shop_') }}
from {{ ref('stg_shops') }} as s
