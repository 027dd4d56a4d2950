-- Shipping speed by day and carrier. The promise is 36 hours.
create table marts.shipping_daily as
select
    ship_date,
    carrier,
    count(*) as parcels,
    count(*) filter (where hours_to_ship > 36) as late_parcels,
    avg(hours_to_ship) as average_hours
from core.fct_shipments
group by ship_date, carrier;
