select
    shop_id,
    {{ dbt_utils.pivot('tender', var('tenders'), then_value='amount', suffix='_amount') }},
    {{ dbt_utils.safe_divide('sum(amount)', 'count(loaf_id)') }} as per_loaf,
    {{ dbt_utils.safe_add(['max(amount)', 'min(loaf_id)']) }} as oddity
from {{ ref('stg_sales') }}
{{ dbt_utils.group_by(1) }}
