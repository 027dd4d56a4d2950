version: 2

sources:
  - name: pos
    schema: raw
    tables:
      - name: transactions
      - name: products
      - name: households
      - name: coupons
      - name: campaigns
      - name: coupon_redemptions

models:
  - name: stg_transactions
    columns:
      - name: store_id
        data_tests: [not_null]
  - name: dim_products
    columns:
      - name: product_id
        data_tests:
          - unique: {config: {severity: warn}}
  - name: fct_sales
    columns:
      # Warns every night: some sales are of products that the catalogue lacks.
      - name: department
        data_tests:
          - not_null: {config: {severity: warn}}
