name: grocer
version: "1.0"
profile: grocer

vars:
  lookback_days: 2
  # Fuel is counted in thousandths of a gallon, so a line with more than this is one unit.
  max_units: 100
  big_shop_value: 100

models:
  grocer:
    staging:
      +materialized: view
    marts:
      +materialized: table
