-- Parcels handed to a carrier.
create table staging.stg_shipments as
with latest as (
    select *
    from read_json('raw/shipments/*.json')
    qualify row_number() over (partition by shipment_id order by _lsn desc) = 1
)

select
    shipment_id,
    order_id,
    carrier,
    cast(created_at as timestamp) as shipped_at
from latest
where _op <> 'delete';
