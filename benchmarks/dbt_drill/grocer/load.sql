create schema if not exists raw;

create table if not exists raw.transactions as
select *, null::timestamp as _loaded_at from upstream.transactions limit 0;
insert into raw.transactions
select *, transaction_timestamp::date + interval 26 hours
from upstream.transactions where transaction_timestamp::date between $since and $day;

create or replace table raw.coupon_redemptions as from upstream.coupon_redemptions where redemption_date <= $day;
create or replace table raw.products as from upstream.products;
create or replace table raw.coupons as from upstream.coupons;
create or replace table raw.campaigns as from upstream.campaigns;
create or replace table raw.households as
from upstream.household_versions where updated_at <= $day
qualify row_number() over (partition by household_id order by updated_at desc) = 1;
