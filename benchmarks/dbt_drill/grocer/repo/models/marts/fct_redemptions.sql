with issued as (
    select distinct coupon_upc, campaign_id from {{ source('pos', 'coupons') }}
)

select r.household_id, r.coupon_upc, r.redeemed_on, c.campaign_type
from {{ ref('stg_redemptions') }} as r
join issued as i on i.coupon_upc = r.coupon_upc and i.campaign_id = r.campaign_id
join {{ source('pos', 'campaigns') }} as c on c.campaign_id = r.campaign_id
where c.campaign_type in ('Type A', 'Type B', 'Type C')
