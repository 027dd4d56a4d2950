{% snapshot snap_households %}
{{ config(unique_key='household_id', strategy='timestamp', updated_at='updated_at') }}
select household_id, loyalty_tier, income, kids_count, updated_at
from {{ source('pos', 'households') }}
{% endsnapshot %}
