-- Each storefront, with the depot that ships its orders.
create table core.dim_stores as
select
    stores.store_id,
    stores.store_name,
    stores.country,
    stores.region,
    depots.depot,
    stores.opened_at
from staging.stg_stores as stores
left join staging.stg_store_depots as depots
    on depots.store_id = stores.store_id
    and depots.is_active;
