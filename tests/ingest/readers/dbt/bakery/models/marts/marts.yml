version: 2

groups:
  - name: money
    owner:
      name: finance

models:
  - name: takings
    description: "{{ doc('takings') }}"
    config:
      group: money
      on_schema_change: append_new_columns
      meta:
        tier: 1
    columns:
      - name: shop_id
        data_tests: [not_null]
  - name: shops
    latest_version: 2
    columns:
      - name: shop_id
        data_tests: [unique]
    versions:
      - v: 1
      - v: 2

exposures:
  - name: morning_sheet
    type: analysis
    owner:
      name: finance
    depends_on:
      - ref('takings')
