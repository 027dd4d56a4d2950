select id as shop_id, name, town, manager_email, changed_at from {{ source('tills', 'shops') }}
