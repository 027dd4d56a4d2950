sources:
  - name: staging
    tables:
      - name: stg_orders
      - name: stg_refunds
