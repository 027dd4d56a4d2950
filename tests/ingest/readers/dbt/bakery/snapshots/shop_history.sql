{% snapshot shop_history %}
{{ config(target_schema='history', unique_key='shop_id', strategy='timestamp', updated_at='changed_at') }}
select * from {{ ref('stg_shops') }}
{% endsnapshot %}
