select shop_id, name from {{ ref('stg_shops') }}
