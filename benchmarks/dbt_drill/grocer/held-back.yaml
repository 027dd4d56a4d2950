# Kinds of fault that open.yaml lacks. They count as unseen only until someone who works on Walkback reads or runs them.
faults:
  shifted-to-local-time:
    kind: time zone edited
    origin: [stg_transactions]
    steps:
      - night: -1
        edits:
          - - repo/models/staging/stg_transactions.sql
            - transaction_timestamp as sold_at
            - transaction_timestamp + interval 5 hour as sold_at
  store-listed-twice:
    kind: row repeated in a seed
    origin: [stores]
    slice: [store_id, 429]
    steps:
      - edits:
          - [repo/seeds/stores.csv, "9999,", "429,West,true\n9999,"]
  pastry-deleted:
    kind: table patched by hand
    origin: [fct_sales]
    slice: [department, PASTRY]
    steps:
      - built: delete from analytics.fct_sales where sold_on = $day and department = 'PASTRY'
      - night: 1
  total-adjusted:
    kind: table patched by hand
    origin: [sales_daily]
    slice: [region, North]
    steps:
      - built: update analytics.sales_daily set net_sales = net_sales * 1.1 where sold_on = $day and region = 'North'
  bad-release-rolled-back:
    kind: edit reverted with no backfill
    origin: [fct_sales, int_sale_lines]
    steps:
      - edits:
          - [repo/models/staging/int_sale_lines.sql, "else quantity end", "else least(quantity, 2) end"]
      - night: 1
        edits:
          - [repo/models/staging/int_sale_lines.sql, "else least(quantity, 2) end", "else quantity end"]
  watermark-widened:
    kind: incremental logic edited
    origin: [fct_sales]
    steps:
      - night: 1
        edits:
          - [repo/models/marts/fct_sales.sql, "select max(sold_at) from", "select max(sold_at) - interval 1 hour from"]
  unique-key-changed:
    kind: incremental logic edited
    origin: [fct_baskets]
    steps:
      - night: 1
        edits:
          - [repo/models/marts/fct_baskets.sql, "unique_key='basket_id'", "unique_key='household_id'"]
      - night: 3
  column-dropped:
    kind: model fails to build
    origin: [raw.products, stg_products]
    steps:
      - loaded: alter table raw.products rename product_category to category_name
  prices-corrected:
    kind: source corrected after the build
    origin: [fct_sales]
    slice: [store_id, 406]
    steps:
      - loaded: >-
          update raw.transactions set sales_value = sales_value * 2
          where store_id = 406 and transaction_timestamp >= $day
      - night: 1
        loaded: >-
          update raw.transactions set sales_value = sales_value / 2, _loaded_at = $day + interval 26 hours
          where store_id = 406 and transaction_timestamp::date = $day - 1
  barcode-keyed-as-price:
    kind: bogus rows at a source
    origin: [raw.transactions]
    steps:
      - loaded: >-
          update raw.transactions set sales_value = 4011.00
          where rowid = (select max(rowid) from raw.transactions where quantity = 1)
  clock-ran-ahead:
    kind: watermark in the future
    origin: [fct_sales, raw.transactions]
    steps:
      - night: -1
        loaded: >-
          update raw.transactions set transaction_timestamp = $day + interval 42 hours
          where basket_id = (select max(basket_id) from raw.transactions where quantity = 1)
  discounts-nulled:
    kind: column turns null at a source
    origin: [raw.transactions]
    steps:
      - loaded: >-
          update raw.transactions set coupon_disc = null
          where transaction_timestamp >= $day + interval 22 hours
  households-nulled:
    kind: column turns null at a source
    origin: [raw.transactions]
    steps:
      - loaded: update raw.transactions set household_id = null where transaction_timestamp >= $day and store_id % 3 = 0
  validity-end-dropped:
    kind: validity join edited
    origin: [fct_baskets]
    steps:
      - edits:
          - - repo/models/marts/fct_baskets.sql
            - and (b.sold_at < h.dbt_valid_to or h.dbt_valid_to is null)
            - ""

cases:
  - {day: 2017-11-21, tile: Net sales, faults: [store-listed-twice]}
  - {day: 2017-11-27, tile: Units sold, faults: [bad-release-rolled-back]}
  - {day: 2017-11-29, tile: Net sales, faults: [discounts-nulled]}
  - {day: 2017-12-01, tile: Food sales, faults: [pastry-deleted]}
  - {day: 2017-12-04, tile: Net sales, faults: [shifted-to-local-time]}
  - {day: 2017-12-05, tile: Basket count, faults: [unique-key-changed]}
  - {day: 2017-12-07, tile: Sales by region, faults: [total-adjusted]}
  - {day: 2017-12-08, tile: Average basket, faults: [barcode-keyed-as-price]}
  - {day: 2017-12-10, tile: Weekly sales, span: week, faults: [watermark-widened]}
  - {day: 2017-12-11, tile: Net sales, faults: [prices-corrected]}
  - {day: 2017-12-13, tile: Net sales, faults: [clock-ran-ahead]}
  - {day: 2017-12-14, tile: Gold member sales, faults: [households-nulled]}
  - {day: 2017-12-18, tile: Sales month to date, faults: [column-dropped]}
  - {day: 2017-12-20, tile: Big shops, faults: [validity-end-dropped]}

  - {day: 2017-12-15, tile: Net sales, faults: [store-listed-twice, prices-corrected]}
  - {day: 2017-12-27, tile: Food sales, faults: [pastry-deleted, discount-taken-twice]}

  - {day: 2017-11-23, tile: Average basket}
  - {day: 2017-11-25, tile: Discounts given}
  - {day: 2017-12-05, tile: Own-brand share}
  - {day: 2017-12-10, tile: Footfall rolling average}
  - {day: 2017-12-22, tile: Big shops}
  - {day: 2017-12-24, tile: Basket count}
