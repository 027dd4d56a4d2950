version: 2

sources:
  - name: tills
    schema: "{{ env_var('BAKERY_TILL_SCHEMA', 'till') }}"
    loader: nightly-copy
    config:
      loaded_at_field: sold_at
      freshness:
        warn_after: {count: 6, period: hour}
    tables:
      - name: sales
        identifier: sales_v2
      - name: shops
        config:
          freshness: null
        columns:
          - name: manager_email
            config:
              tags: [pii]
