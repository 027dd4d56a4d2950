{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='basket_id') }}

with baskets as (
    select basket_id, household_id, store_id, min(sold_at) as sold_at, sum(net_sales) as basket_value
    from {{ ref('fct_sales') }}
    {% if is_incremental() %}
    where sold_on > (select max(sold_on) from {{ this }}) - {{ var('lookback_days') }}
    {% endif %}
    group by basket_id, household_id, store_id
)

select b.*, cast(b.sold_at as date) as sold_on, h.loyalty_tier, h.income
from baskets as b
left join {{ ref('snap_households') }} as h
    on h.household_id = b.household_id
    and b.sold_at >= h.dbt_valid_from
    and (b.sold_at < h.dbt_valid_to or h.dbt_valid_to is null)
