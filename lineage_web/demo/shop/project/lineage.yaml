# What the SQL and the connectors cannot say: where topics are kept, who owns what, and who reads the marts.

x-connector: &connector {kind: connector, owner: data-platform, freshness: 3h}
x-raw: &raw {kind: file, layer: raw, owner: data-platform, freshness: 3h}
x-staging: &staging {layer: staging, owner: data-platform, freshness: 5h}
x-core: &core {layer: model, owner: analytics, freshness: 6h}
x-mart: &mart {layer: mart, owner: analytics, tier: 2, freshness: 7h}

nodes:
  shop.stores:
    layer: source
    owner: storefronts
    tier: 2
  shop.store_depots:
    layer: source
    owner: fulfilment
    tier: 2
  shop.products:
    layer: source
    owner: merchandising
    tier: 2
  shop.customers:
    layer: source
    owner: accounts
    tier: 2
    columns:
      email: {tags: [pii]}
  shop.orders:
    layer: source
    owner: checkout
    tier: 1
    holds: One row per order, as checkout last wrote it. Money is in euro cents.
  shop.order_items:
    layer: source
    owner: checkout
    tier: 2
  shop.shipments:
    layer: source
    owner: fulfilment
    tier: 2
  shop.refunds:
    layer: source
    owner: payments
    tier: 2

  stores-cdc: *connector
  store-depots-cdc: *connector
  products-cdc: *connector
  customers-cdc: *connector
  orders-cdc:
    <<: *connector
    holds: Each insert and update of shop.orders, numbered in the order of the database's log.
    could_corrupt: After an outage it resumes from the newest change, and skips those between.
  order-items-cdc: *connector
  shipments-cdc: *connector
  refunds-cdc: *connector

  raw/stores/*.json: *raw
  raw/store_depots/*.json: *raw
  raw/products/*.json: *raw
  raw/customers/*.json: *raw
  raw/orders/*.json:
    <<: *raw
    holds: One file a day, with a line for each change. An order appears when placed and again when settled.
  raw/order_items/*.json: *raw
  raw/shipments/*.json: *raw
  raw/refunds/*.json: *raw

  staging.stg_stores: {<<: *staging, key: store_id}
  staging.stg_store_depots: {<<: *staging, key: assignment_id}
  staging.stg_products: {<<: *staging, key: product_id}
  staging.stg_customers: {<<: *staging, key: customer_id}
  staging.stg_orders: {<<: *staging, key: order_id}
  staging.stg_order_items: {<<: *staging, key: order_item_id}
  staging.stg_shipments: {<<: *staging, key: shipment_id}
  staging.stg_refunds: {<<: *staging, key: refund_id}

  core.dim_stores: {<<: *core, key: store_id}
  core.dim_products: {<<: *core, key: product_id}
  core.dim_customers: {<<: *core, key: customer_id}
  core.fct_orders: {<<: *core, key: order_id, owner: finance, tier: 1}
  core.fct_order_items: {<<: *core, key: order_item_id}
  core.fct_baskets: {<<: *core, key: order_id}
  core.fct_shipments: {<<: *core, key: shipment_id}
  core.fct_refunds: {<<: *core, key: refund_id, owner: finance}

  marts.revenue_daily: {<<: *mart, key: [order_date, region, channel], owner: finance, tier: 1}
  marts.depot_load_daily: {<<: *mart, key: [order_date, depot], owner: fulfilment}
  marts.product_sales_daily: {<<: *mart, key: [order_date, product_id]}
  marts.category_margin_daily: {<<: *mart, key: [order_date, category]}
  marts.baskets_daily: {<<: *mart, key: order_date, tier: 3}
  marts.refunds_daily: {<<: *mart, key: [refund_date, reason], owner: finance}
  marts.shipping_daily: {<<: *mart, key: [ship_date, carrier], owner: fulfilment}
  marts.signups_daily: {<<: *mart, key: signup_date, owner: growth, tier: 3}
  marts.customer_value: {<<: *mart, key: customer_id, owner: growth}

  dashboard:Revenue: {owner: finance, tier: 1}
  dashboard:Merchandising: {owner: merchandising, tier: 2}
  dashboard:Operations: {owner: fulfilment, tier: 2}

# The shop runs no broker: each topic of connectors.json is kept as a folder of files.
aliases:
  topic:raw.stores: raw/stores/*.json
  topic:raw.store_depots: raw/store_depots/*.json
  topic:raw.products: raw/products/*.json
  topic:raw.customers: raw/customers/*.json
  topic:raw.orders: raw/orders/*.json
  topic:raw.order_items: raw/order_items/*.json
  topic:raw.shipments: raw/shipments/*.json
  topic:raw.refunds: raw/refunds/*.json

consumers:
  Finance month-end extract:
    owner: finance
    tier: 1
    description: A spreadsheet that finance refreshes to close the books.
    reads:
      marts.revenue_daily: [order_date, region, net_revenue]
      marts.refunds_daily: [refund_date, refunded]
  Newsletter audience:
    owner: growth
    tier: 3
    description: A nightly export to the mailing tool.
    reads:
      marts.customer_value: [email, accepts_marketing, lifetime_value]
