create table transactions as
select household_id, store_id, basket_id, product_id, quantity,
    sales_value::decimal(12, 2) as sales_value,
    retail_disc::decimal(12, 2) as retail_disc,
    coupon_disc::decimal(12, 2) as coupon_disc,
    transaction_timestamp
from '$data/transactions.parquet'
where transaction_timestamp >= date '2017-09-25'
order by transaction_timestamp;

create table products as select product_id, department, brand, product_category from '$data/products.parquet';
create table coupons as from '$data/coupons.parquet';
create table campaigns as from '$data/campaign_descriptions.parquet';
create table coupon_redemptions as
from '$data/coupon_redemptions.parquet' where redemption_date >= date '2017-09-25';

-- A household's tier is reviewed every 28 days, on its spending since the last review.
create table household_versions as
with reviews as (
    select distinct household_id, turn, date '2017-10-19' + (household_id % 28 + 28 * turn)::int as reviewed_on
    from transactions, range(3) as turns (turn)
),
tiers as (
    select r.*,
        case when sum(sales_value) >= 300 then 'gold' when sum(sales_value) >= 100 then 'silver' else 'basic' end
            as loyalty_tier
    from reviews as r
    left join transactions as t
        on t.household_id = r.household_id and transaction_timestamp::date between reviewed_on - 28 and reviewed_on - 1
    group by all
)
select household_id, loyalty_tier, income, kids_count,
    (case when turn = 0 then date '2017-01-01' else reviewed_on end)::timestamp as updated_at
from tiers
left join '$data/demographics.parquet' using (household_id)
qualify loyalty_tier is distinct from lag(loyalty_tier) over (partition by household_id order by turn);
