grocer:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: ../warehouse.duckdb
      schema: analytics
      threads: 1
      keep_open: false
      settings: {threads: 1}
