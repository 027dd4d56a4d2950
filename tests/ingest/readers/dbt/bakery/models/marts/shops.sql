select shop_id, name, town, manager_email from {{ ref('shop_history') }} where dbt_valid_to is null
