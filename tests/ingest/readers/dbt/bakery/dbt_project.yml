name: bakery
profile: bakery
config-version: 2

flags:
  send_anonymous_usage_stats: false

on-run-start: "{{ create_till_tables() }}"

vars:
  tenders: [cash, card]
  ovens:
    loaf_table: "{{ ref('loaves') }}"

models:
  bakery:
    staging:
      +schema: staging
    marts:
      +materialized: table
      +tags: daily
      retired:
        +enabled: "{{ var('keep_retired', false) | as_bool }}"
  ovens:
    +schema: kitchen

seeds:
  +schema: reference
