tables:
  orders: {id: int, customer_id: int, amount: float, tax: float, status: text, day: date}
  customers: {customer_id: int, name: text, status: text, credit: float}
  refunds: {id: int, amount: float}
prelude: |
  import polars as pl
  orders = pl.scan_parquet("orders.parquet")
  customers = pl.scan_parquet("customers.parquet")
  refunds = pl.scan_parquet("refunds.parquet")
ending: out.lazy().collect().write_parquet("out.parquet")
cases:
  with_columns reads the columns as they were:
    code: |
      out = refunds.with_columns(pl.col("amount").alias("id"), old=pl.col.id * 2)
    columns: {id: refunds.amount, amount: refunds.amount, old: refunds.id}
  select, filter and cast:
    code: |
      out = orders.filter(pl.col("amount") > 5, status="paid").select("id", (pl.col("tax") / 2).cast(pl.Int32))
    columns: {id: orders.id, tax: orders.tax}
    rows: orders.amount orders.status
    hazards: [lossy-cast]
  when takes a string as a column:
    code: |
      out = orders.select(
          pl.when(pl.col("id") > 3).then("amount").when(pl.col("status") == "paid").then(pl.lit(1)).otherwise("tax")
      )
    columns: {amount: orders.id orders.amount orders.status orders.tax}
  several columns at once:
    code: |
      out = orders.select(pl.col("amount", "tax").fill_null(0).name.suffix("_0"), total=pl.sum_horizontal("amount", "tax"))
    columns: {amount_0: orders.amount, tax_0: orders.tax, total: orders.amount orders.tax}
  all and exclude:
    code: |
      out = customers.select(pl.exclude("name", "status")).with_columns(pl.all() * 2)
    columns: {customer_id: customers.customer_id, credit: customers.credit}
  rename and drop:
    code: |
      out = customers.rename({"credit": "limit"}).drop("name", "status")
    columns: {customer_id: customers.customer_id, limit: customers.credit}
  a join suffixes the right side:
    code: |
      out = orders.join(customers, on="customer_id", how="left").select("status", "status_right", "name")
    columns: {status: orders.status, status_right: customers.status, name: customers.name}
    rows: orders.customer_id customers.customer_id
  a join drops the right key:
    code: |
      out = refunds.join(customers.select("customer_id", "name"), left_on="id", right_on="customer_id")
    columns: {id: refunds.id, amount: refunds.amount, name: customers.name}
    rows: refunds.id customers.customer_id
    hazards: [inner-join-drops]
  an anti join:
    code: |
      out = refunds.join(orders, on="id", how="anti")
    columns: {id: refunds.id, amount: refunds.amount}
    rows: refunds.id orders.id
  group_by:
    code: |
      out = orders.group_by("status").agg(
          pl.sum("amount"), pl.len(), paid=pl.col("tax").filter(pl.col("id") > 2).mean(), last=pl.col("tax").sort_by("id").last()
      )
    columns: {status: orders.status, amount: orders.amount, len: orders., paid: orders.tax orders.id, last: orders.tax orders.id}
    rows: orders.status
  every other column is summed:
    code: |
      out = refunds.group_by("id").sum()
    columns: {id: refunds.id, amount: refunds.amount}
    rows: refunds.id
  aggregates in select give one row, and else a window:
    code: |
      out = orders.with_columns(share=pl.col("amount") / pl.col("tax").sum()).select(pl.col("share").max())
    columns: {share: orders.amount orders.tax}
    sql: ['OVER ()']
  over follows the last sort:
    code: |
      out = orders.sort("id").select(
          week=pl.col("amount").rolling_sum(2).over("customer_id"),
          before=pl.col("tax").shift(),
          total=pl.col("tax").sum().over("status"),
      )
    columns: {week: orders.amount orders.customer_id orders.id, before: orders.tax orders.id, total: orders.tax orders.status}
  unique keeps any row:
    code: |
      out = orders.unique("customer_id").select("amount")
    columns: {amount: orders.amount}
    rows: orders.customer_id
    hazards: [unordered-pick]
    runs: false
  the distinct values of a column:
    code: |
      out = orders.select(pl.col("status").unique())
    columns: {status: orders.status}
    rows: orders.status
  concat and head:
    code: |
      out = pl.concat([orders.select("id", "amount"), refunds]).sort("amount", "id", descending=True).head(3)
    columns: {id: orders.id refunds.id, amount: orders.amount refunds.amount}
    rows: orders.amount refunds.amount orders.id refunds.id
  a value and a series of another frame:
    code: |
      least = refunds.select(pl.col("amount").min()).collect().item()
      out = orders.filter((pl.col("tax") > least) & pl.col("id").is_in(refunds.collect()["id"].to_list())).select("day")
    columns: {day: orders.day}
    rows: orders.tax orders.id refunds.amount refunds.id
  functions take several names:
    code: |
      out = orders.select(pl.sum("amount", "tax"), top=pl.max_horizontal(pl.col("id", "customer_id")).max())
    columns: {amount: orders.amount, tax: orders.tax, top: orders.id orders.customer_id}
  bounds that are columns:
    code: |
      out = orders.filter(pl.col("id").is_between("tax", "amount", closed="left")).select("day")
    columns: {day: orders.day}
    rows: orders.id orders.tax orders.amount
  map_elements:
    code: |
      out = orders.select(pl.col("amount").map_elements(lambda x: x * 2 if x > 1 else 0.0, return_dtype=pl.Float64))
    columns: {amount: orders.amount}
  an unknown method costs only its column:
    code: |
      out = refunds.with_columns(pl.col("amount").no_such_method(pl.col("id")), label=pl.no_such_function("id"))
    columns: {id: refunds.id, amount: refunds.amount refunds.id, label: ""}
    marked: [amount, label]
    runs: false
  clip and pow take a string as a column:
    code: |
      out = orders.select(pl.col("amount").clip("tax"), pl.col("tax").pow("id"))
    columns: {amount: orders.amount orders.tax, tax: orders.tax orders.id}
  a selector that brings in another column:
    code: |
      import polars.selectors as cs
      out = refunds.with_columns(cs.float() / pl.col("id")).select("amount")
    columns: {amount: refunds.amount refunds.id}
    marked: [amount]
