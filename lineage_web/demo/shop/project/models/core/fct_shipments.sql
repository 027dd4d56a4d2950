-- Parcels, with how long each waited for the carrier.
create table core.fct_shipments as
select
    shipments.shipment_id,
    shipments.order_id,
    shipments.carrier,
    cast(shipments.shipped_at as date) as ship_date,
    date_diff('hour', orders.ordered_at, shipments.shipped_at) as hours_to_ship
from staging.stg_shipments as shipments
left join staging.stg_orders as orders
    on orders.order_id = shipments.order_id;
