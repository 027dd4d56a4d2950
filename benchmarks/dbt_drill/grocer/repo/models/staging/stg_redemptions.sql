select household_id, coupon_upc, campaign_id, cast(redemption_date as date) as redeemed_on
from {{ source('pos', 'coupon_redemptions') }}
where coupon_upc is not null
