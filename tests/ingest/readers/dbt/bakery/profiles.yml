bakery:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: bakery.duckdb
      schema: shop
