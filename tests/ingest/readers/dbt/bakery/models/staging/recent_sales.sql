{{ config(materialized='ephemeral') }}
with latest as (select max(sold_at) as sold_at from {{ ref('paid_sales') }})
select sales.* from {{ ref('paid_sales') }} as sales, latest
where sales.sold_at > {{ dbt.dateadd('day', -7, 'latest.sold_at') }}
