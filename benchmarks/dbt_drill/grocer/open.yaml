# The cases that may be looked at while working on Walkback.
faults:
  # At a source
  store-feed-lost:
    kind: rows missing at a source
    origin: [raw.transactions]
    slice: [store_id, 367]
    steps:
      - loaded: delete from raw.transactions where store_id = 367 and transaction_timestamp >= $day
  evening-lost:
    kind: rows missing at a source
    origin: [raw.transactions]
    steps:
      - loaded: delete from raw.transactions where transaction_timestamp >= $day + interval 19 hours
  store-in-cents:
    kind: unit changed at a source
    origin: [raw.transactions]
    slice: [store_id, 406]
    steps:
      - loaded: >-
          update raw.transactions set sales_value = sales_value * 100
          where store_id = 406 and transaction_timestamp >= $day
  department-renamed:
    kind: new label
    origin: [raw.products]
    slice: [department, FRESH PRODUCE]
    steps:
      - loaded: update raw.products set department = 'FRESH PRODUCE' where department = 'PRODUCE'
  tier-renamed:
    kind: new label
    origin: [raw.households]
    slice: [loyalty_tier, Gold]
    steps:
      - loaded: >-
          update raw.households set loyalty_tier = 'Gold', updated_at = $day
          where loyalty_tier = 'gold' and household_id % 5 = 0
  campaign-retyped:
    kind: new label
    origin: [raw.campaigns]
    slice: [campaign_type, Type B2]
    steps:
      - loaded: update raw.campaigns set campaign_type = 'Type B2' where campaign_id = 22
  products-listed-twice:
    kind: repeated key in a dimension
    origin: [raw.products]
    slice: [department, DELI]
    steps:
      - loaded: insert into raw.products from raw.products where department = 'DELI'
  products-recategorised:
    kind: repeated key in a dimension
    origin: [raw.products]
    steps:
      - loaded: >-
          insert into raw.products select * replace ('SEASONAL' as product_category)
          from raw.products where product_id % 97 = 0

  # In a load
  file-loaded-twice:
    kind: rows loaded twice
    origin: [raw.transactions]
    slice: [store_id, 367]
    steps:
      - loaded: >-
          insert into raw.transactions select * replace (_loaded_at + interval 9 minutes as _loaded_at)
          from raw.transactions where store_id = 367 and transaction_timestamp >= $day
  day-loaded-twice:
    kind: rows loaded twice
    origin: [raw.transactions]
    steps:
      - loaded: insert into raw.transactions from raw.transactions where transaction_timestamp >= $day
  load-failed:
    kind: failed load
    origin: [raw.transactions]
    steps:
      - loaded: delete from raw.transactions where transaction_timestamp >= $day
        reported: raw.transactions,$day,$morning 02:00:00,failed,,connection reset
  catalogue-cut-short:
    kind: keys with no match
    origin: [raw.products]
    steps:
      - loaded: delete from raw.products where product_id > 12000000
  late-store:
    kind: late rows
    origin: [fct_sales]
    slice: [store_id, 292]
    steps:
      - loaded: delete from raw.transactions where store_id = 292 and transaction_timestamp >= $day
      - night: 1
        loaded: >-
          insert into raw.transactions select *, $day + interval 26 hours
          from upstream.transactions where store_id = 292 and transaction_timestamp::date = $day - 1
  late-tills:
    kind: late rows
    origin: [fct_sales]
    steps:
      - night: -1
        loaded: delete from raw.transactions where basket_id % 11 = 0 and transaction_timestamp >= $day
      - loaded: >-
          insert into raw.transactions select *, $day + interval 26 hours
          from upstream.transactions where basket_id % 11 = 0 and transaction_timestamp::date = $day - 1
  load-overran:
    kind: built before its input
    origin: [fct_sales]
    steps:
      - loaded: delete from raw.transactions where transaction_timestamp >= $day + interval 21 hours
        built: >-
          insert into raw.transactions select *, $day + interval 27 hours + interval 10 minutes
          from upstream.transactions
          where transaction_timestamp >= $day + interval 21 hours and transaction_timestamp < $day + 1

  # In a build
  appended-twice:
    kind: double append
    origin: [fct_sales]
    steps:
      - built: insert into analytics.fct_sales from analytics.fct_sales where sold_on = $day
      - night: 1
  baskets-appended-twice:
    kind: double append
    origin: [fct_baskets]
    steps:
      - built: >-
          insert into analytics.fct_baskets
          from analytics.fct_baskets where sold_at >= $day + interval 23 hours
  mart-left-out:
    kind: model not run
    origin: [sales_daily]
    steps:
      - dbt: [--exclude, sales_daily]
  test-blocks-build:
    kind: failed test skips models
    origin: [raw.transactions, stg_transactions]
    steps:
      - loaded: >-
          update raw.transactions set store_id = null
          where basket_id = (select max(basket_id) from raw.transactions where transaction_timestamp >= $day)
  snapshot-ran-twice:
    kind: overlapping validity
    origin: [snap_households]
    steps:
      - loaded: >-
          insert into analytics.snap_households
          from analytics.snap_households where dbt_valid_to is null and dbt_valid_from >= $day - 9
  versions-closed-late:
    kind: overlapping validity
    origin: [snap_households]
    steps:
      - loaded: >-
          update analytics.snap_households set dbt_valid_to = dbt_valid_to + interval 30 days
          where dbt_valid_to >= $day - 14

  # In code
  cheap-lines-filtered:
    kind: edited filter
    origin: [stg_transactions]
    steps:
      - edits:
          - - repo/models/staging/stg_transactions.sql
            - "from {{ source('pos', 'transactions') }}"
            - "from (select * from {{ source('pos', 'transactions') }} where sales_value >= 0.6) as paid"
  fuel-filtered-days-ago:
    kind: edited filter
    origin: [sales_daily]
    slice: [division, Fuel]
    steps:
      - night: -4
        edits:
          - - repo/models/marts/sales_daily.sql
            - where coalesce(s.is_trading, true)
            - where coalesce(s.is_trading, true) and f.division <> 'Fuel'
  outer-join-undone:
    kind: edited join
    origin: [fct_baskets]
    steps:
      - edits:
          - - repo/models/marts/fct_baskets.sql
            - or h.dbt_valid_to is null)
            - or h.dbt_valid_to is null) where h.income <> 'Under 15K'
  departments-inner-joined:
    kind: edited join
    origin: [dim_products]
    steps:
      - edits:
          - [repo/models/marts/dim_products.sql, left join, join]
  distinct-dropped:
    kind: edited join
    origin: [fct_redemptions]
    steps:
      - edits:
          - [repo/models/marts/fct_redemptions.sql, select distinct, select]
  coupons-left-out:
    kind: edited formula
    origin: [int_sale_lines]
    steps:
      - edits:
          - [repo/models/staging/int_sale_lines.sql, shelf_discount + coupon_discount, shelf_discount]
  discount-taken-twice:
    kind: edited macro
    origin: [int_sale_lines]
    steps:
      - edits:
          - [repo/macros/sales.sql, sales_value - coupon_discount, sales_value - coupon_discount - shelf_discount]
  margin-rounded:
    kind: edited macro
    origin: [fct_sales]
    steps:
      - night: -2
        edits:
          - [repo/macros/sales.sql, "0.2), 2)", "0.2), 0)"]
  unit-cap-lowered:
    kind: edited variable
    origin: [int_sale_lines]
    steps:
      - edits:
          - [repo/dbt_project.yml, "max_units: 100", "max_units: 10"]
  big-shop-raised:
    kind: edited variable
    origin: [rpt_footfall]
    steps:
      - edits:
          - [repo/dbt_project.yml, "big_shop_value: 100", "big_shop_value: 110"]
  rate-mistyped:
    kind: edited seed
    origin: [departments]
    slice: [department, MEAT]
    steps:
      - edits:
          - [repo/seeds/departments.csv, "MEAT,Fresh,0.28", "MEAT,Fresh,0.82"]
  store-marked-closed:
    kind: edited seed
    origin: [stores]
    slice: [store_id, 356]
    steps:
      - edits:
          - [repo/seeds/stores.csv, "356,South,true", "356,South,false"]
  tile-narrowed:
    kind: edited tile
    origin: [Average basket]
    steps:
      - edits:
          - - tiles.csv
            - as average from analytics.fct_baskets
            - as average from analytics.fct_baskets where basket_value > 2

cases:
  - {day: 2017-11-19, tile: Net sales, faults: [late-store]}
  - {day: 2017-11-20, tile: Net sales, faults: [products-listed-twice]}
  - {day: 2017-11-21, tile: Discounts given, faults: [coupons-left-out]}
  - {day: 2017-11-22, tile: Sales month to date, faults: [store-marked-closed]}
  - {day: 2017-11-24, tile: Sales by region, faults: [file-loaded-twice]}
  - {day: 2017-11-26, tile: Coupons redeemed, span: week, faults: [distinct-dropped]}
  - {day: 2017-11-27, tile: Food sales, faults: [department-renamed]}
  - {day: 2017-11-28, tile: Basket count, faults: [evening-lost]}
  - {day: 2017-11-29, tile: Margin rate, faults: [rate-mistyped]}
  - {day: 2017-11-30, tile: Monthly margin, span: month, faults: [margin-rounded]}
  - {day: 2017-12-01, tile: Average basket, faults: [tile-narrowed]}
  - {day: 2017-12-02, tile: Units sold, faults: [unit-cap-lowered]}
  - {day: 2017-12-03, tile: Weekly sales, span: week, faults: [late-tills]}
  - {day: 2017-12-04, tile: Net sales, faults: [appended-twice]}
  - {day: 2017-12-05, tile: Gold member sales, faults: [snapshot-ran-twice]}
  - {day: 2017-12-06, tile: Average basket, faults: [store-in-cents]}
  - {day: 2017-12-07, tile: Net sales, faults: [load-failed]}
  - {day: 2017-12-08, tile: Sales in the last 7 days, faults: [mart-left-out]}
  - {day: 2017-12-09, tile: Big shops, faults: [big-shop-raised]}
  - {day: 2017-12-10, tile: Weekly shoppers, span: week, faults: [outer-join-undone]}
  - {day: 2017-12-11, tile: Food sales, faults: [catalogue-cut-short]}
  - {day: 2017-12-12, tile: Sales to families, faults: [versions-closed-late]}
  - {day: 2017-12-13, tile: Basket count, faults: [test-blocks-build], symptom: stale}
  - {day: 2017-12-14, tile: Net sales, faults: [store-feed-lost]}
  - {day: 2017-12-15, tile: Own-brand share, faults: [discount-taken-twice]}
  - {day: 2017-12-16, tile: Footfall rolling average, faults: [baskets-appended-twice]}
  - {day: 2017-12-18, tile: Net sales, faults: [fuel-filtered-days-ago]}
  - {day: 2017-12-19, tile: Gold member sales, faults: [tier-renamed]}
  - {day: 2017-12-20, tile: Units sold, faults: [load-overran]}
  - {day: 2017-12-21, tile: Sales month to date, faults: [day-loaded-twice]}
  - {day: 2017-12-23, tile: Net sales, faults: [products-recategorised]}
  - {day: 2017-12-24, tile: Coupons redeemed, span: week, faults: [campaign-retyped]}
  - {day: 2017-12-28, tile: Net sales, faults: [cheap-lines-filtered]}
  - {day: 2017-12-28, tile: Own-brand share, faults: [departments-inner-joined]}

  - {day: 2017-11-28, tile: Net sales, faults: [products-listed-twice, discount-taken-twice]}
  - {day: 2017-12-06, tile: Net sales, faults: [late-store, store-marked-closed]}
  - {day: 2017-12-12, tile: Margin rate, faults: [rate-mistyped, department-renamed]}
  - {day: 2017-12-19, tile: Gold member sales, faults: [file-loaded-twice, snapshot-ran-twice]}

  # Healthy: Thanksgiving's eve and morrow, Christmas and its eve, the highs and lows, and ordinary days.
  - {day: 2017-11-22, tile: Food sales}
  - {day: 2017-11-24, tile: Net sales}
  - {day: 2017-11-26, tile: Coupons redeemed, span: week}
  - {day: 2017-11-30, tile: Units sold}
  - {day: 2017-12-03, tile: Average basket}
  - {day: 2017-12-07, tile: Margin rate}
  - {day: 2017-12-13, tile: Gold member sales}
  - {day: 2017-12-17, tile: Weekly shoppers, span: week}
  - {day: 2017-12-23, tile: Net sales}
  - {day: 2017-12-25, tile: Sales by region}
  - {day: 2017-12-26, tile: Basket count}
  - {day: 2017-12-28, tile: Sales in the last 7 days}
