tables:
  orders: {id: int, customer_id: int, amount: float, status: text, day: date}
  customers: {customer_id: int, name: text, credit: float}
prelude: |
  from snowflake.snowpark import Window, functions as F
  from snowflake.snowpark.context import get_active_session
  session = get_active_session()
  orders = session.read.parquet("orders.parquet")
  customers = session.read.parquet("customers.parquet")
ending: |
  out.write.copy_into_location("out.parquet")
cases:
  snake case:
    code: |
      out = (orders.with_column("cents", F.col("amount") * 100).with_column_renamed("status", "state")
             .filter(F.col("id").in_([1, 2, 3]) & F.col("day").is_not_null()).select("cents", "state"))
    columns: {cents: orders.amount, state: orders.status}
    rows: orders.id orders.day
  with_columns takes two lists:
    code: out = orders.with_columns(["a", "b"], [F.iff(F.col("status") == "a", F.col("amount"), F.lit(0.0)), orders["id"] + 1]).select("a", "b")
    columns: {a: orders.status orders.amount, b: orders.id}
  grouping after a join:
    code: out = orders.join(customers, "customer_id").group_by("name").agg(F.sum("amount").as_("total"), F.count_distinct("status").alias("kinds"))
    columns: {name: customers.name, total: orders.amount, kinds: orders.status}
    rows: orders.customer_id customers.customer_id customers.name
  a window:
    code: out = orders.select(F.sum("amount").over(Window.partition_by("status").order_by("id").rows_between(-1, Window.CURRENT_ROW)).alias("pair"))
    columns: {pair: orders.amount orders.status orders.id}
  union removes repeats:
    code: out = orders.select("customer_id").union(customers.select("customer_id"))
    columns: {customer_id: orders.customer_id customers.customer_id}
    rows: orders.customer_id customers.customer_id
    sql: ["UNION SELECT"]
  datediff takes its unit first:
    code: out = orders.select(F.datediff("year", F.dateadd("year", F.col("id"), F.col("day")), F.col("day")).alias("years"))
    columns: {years: orders.id orders.day}
  to_pandas gives names in upper case:
    code: |
      local = orders.select("id", F.col("amount").alias("price")).to_pandas()
      local["PRICE"] = local["PRICE"] * local["ID"]
      out = session.create_dataframe(local)
    columns: {id: orders.id, price: orders.amount orders.id}
