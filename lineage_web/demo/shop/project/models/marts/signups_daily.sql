-- New accounts by day.
create table marts.signups_daily as
select
    signup_date,
    count(*) as signups,
    count(*) filter (where accepts_marketing) as opt_ins
from core.dim_customers
group by signup_date;
