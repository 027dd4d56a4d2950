-- Each customer, with the day on which they signed up.
create table core.dim_customers as
select
    customer_id,
    email,
    country,
    accepts_marketing,
    cast(signed_up_at as date) as signup_date
from staging.stg_customers;
