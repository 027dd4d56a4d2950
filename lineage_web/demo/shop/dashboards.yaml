# The demo writes these out as a BI queries file. `sql_at_first` is a tile before someone edited it.

Revenue:
  - tile: Net revenue
    metric: net_revenue
    sql: |
      select
          order_date,
          sum(net_revenue) as net_revenue
      from marts.revenue_daily
      group by order_date
      order by order_date
  - tile: Paid orders
    metric: paid_orders
    sql: |
      select
          order_date,
          sum(paid_orders) as paid_orders
      from marts.revenue_daily
      where channel <> 'marketplace'
      group by order_date
      order by order_date
    sql_at_first: |
      select
          order_date,
          sum(paid_orders) as paid_orders
      from marts.revenue_daily
      group by order_date
      order by order_date
  - tile: Average order value
    metric: average_order_value
    sql: |
      select
          order_date,
          sum(net_revenue) / sum(paid_orders) as average_order_value
      from marts.revenue_daily
      group by order_date
      order by order_date
  - tile: Revenue by region
    metric: regional_revenue
    sql: |
      select
          order_date,
          region,
          sum(net_revenue) as regional_revenue
      from marts.revenue_daily
      group by order_date, region
      order by order_date, region
  - tile: Discount rate
    metric: discount_rate
    sql: |
      select
          order_date,
          sum(discounts) / nullif(sum(gross_revenue), 0) as discount_rate
      from marts.revenue_daily
      group by order_date
      order by order_date
  - tile: Refunds paid
    metric: refunds_paid
    sql: |
      select
          refund_date,
          sum(refunded) as refunds_paid
      from marts.refunds_daily
      group by refund_date
      order by refund_date

Merchandising:
  - tile: Units sold
    metric: units_sold
    sql: |
      select
          order_date,
          sum(units) as units_sold
      from marts.product_sales_daily
      group by order_date
      order by order_date
  - tile: Margin by category
    metric: margin_rate
    sql: |
      select
          order_date,
          category,
          sum(margin) / nullif(sum(sales), 0) as margin_rate
      from marts.category_margin_daily
      group by order_date, category
      order by order_date, category
  - tile: Kitchen sales
    metric: kitchen_sales
    sql: |
      select
          order_date,
          sum(sales) as kitchen_sales
      from marts.product_sales_daily
      where category = 'kitchen'
      group by order_date
      order by order_date
  - tile: Basket size
    metric: basket_size
    sql: |
      select
          order_date,
          avg(units_per_basket) as basket_size
      from marts.baskets_daily
      group by order_date
      order by order_date

Operations:
  - tile: Orders by depot
    metric: orders_assigned
    sql: |
      select
          order_date,
          depot,
          sum(orders_assigned) as orders_assigned
      from marts.depot_load_daily
      group by order_date, depot
      order by order_date, depot
  - tile: Hours to ship
    metric: hours_to_ship
    sql: |
      select
          ship_date,
          avg(average_hours) as hours_to_ship
      from marts.shipping_daily
      group by ship_date
      order by ship_date
  - tile: Late parcels
    metric: late_share
    sql: |
      select
          ship_date,
          sum(late_parcels) / sum(parcels) as late_share
      from marts.shipping_daily
      group by ship_date
      order by ship_date
  - tile: New accounts
    metric: new_accounts
    sql: |
      select
          signup_date,
          sum(signups) as new_accounts
      from marts.signups_daily
      group by signup_date
      order by signup_date
  - tile: First-time buyers
    metric: first_time_buyers
    sql: |
      select
          first_order_date,
          count(*) as first_time_buyers
      from marts.customer_value
      group by first_order_date
      order by first_order_date
