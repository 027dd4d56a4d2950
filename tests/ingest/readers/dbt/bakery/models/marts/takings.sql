{{ config(materialized='incremental', unique_key=['shop_id', 'day'], alias='daily_takings') }}

select
    shop_id,
    {{ dbt.date_trunc('day', 'sold_at') }} as day,
    {%- for tender in var('tenders') %}
    sum(case when tender = '{{ tender }}' then amount end) as {{ tender }}_amount,
    {%- endfor %}
    sum(amount) as amount
from {{ ref('paid_sales') }}
{% if is_incremental() %}
where sold_at >= (select max(day) from {{ this }})
{% endif %}
group by 1, 2
