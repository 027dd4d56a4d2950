tables:
  orders: {id: int, customer_id: int, amount: float, status: text, day: date}
  customers: {id: int, name: text, region: text, amount: float}
  regions: {region: text, name: text, rate: float}
prelude: |
  from pyspark.sql import SparkSession, Window, functions as F, types as T
  spark = SparkSession.builder.getOrCreate()
  orders = spark.read.parquet("orders.parquet")
  customers = spark.read.parquet("customers.parquet")
  regions = spark.read.parquet("regions.parquet")
ending: |
  out.write.mode("overwrite").parquet("out.parquet")
cases:
  select, alias and cast:
    code: out = orders.select("ID", (F.col("amount") * 100).cast("long").alias("cents"), orders.day.cast(T.StringType()))
    columns: {id: orders.id, cents: orders.amount, day: orders.day}
    hazards: [lossy-cast]
  a column is replaced, renamed and dropped:
    code: |
      out = (orders.withColumn("amount", F.round(F.col("amount") / F.col("id"), 2))
             .withColumnRenamed("status", "state").withColumnRenamed("absent", "x").drop("day", "missing", "customer_id"))
    columns: {id: orders.id, amount: orders.amount orders.id, state: orders.status}
  several columns at once see the old values:
    code: |
      out = orders.withColumns({"id": F.col("customer_id"), "customer_id": F.col("id")}).select("id", "customer_id")
    columns: {id: orders.customer_id, customer_id: orders.id}
  filters as columns and as text:
    code: out = orders.filter(F.col("status").isin("a", "b")).where("amount > 2 and day is not null")[orders.id > 1].select("customer_id")
    columns: {customer_id: orders.customer_id}
    rows: orders.status orders.amount orders.day orders.id
  when, coalesce and concat_ws:
    code: |
      out = orders.select(
          F.when(orders.status == "a", orders.amount).when(orders.id > 3, 1).otherwise(0).alias("paid"),
          F.coalesce("customer_id", "id").alias("who"), F.concat_ws("id", "status", "day").alias("label"), F.lit("amount").alias("word"))
    columns: {paid: orders.status orders.amount orders.id, who: orders.customer_id orders.id, label: orders.status orders.day, word: ""}
  text that is a format names no column:
    code: out = orders.select(F.date_format("day", "d").alias("a"), F.regexp_replace("status", "a", "id").alias("b"), F.datediff(F.date_add("day", "id"), F.lit("2024-01-01")).alias("c"))
    columns: {a: orders.day, b: orders.status, c: orders.day orders.id}
  selectExpr and expr:
    code: out = orders.selectExpr("*", "amount * id as total").select("total", F.expr("if(status = 'a', customer_id, 0)").alias("x"))
    columns: {total: orders.amount orders.id, x: orders.status orders.customer_id}
  grouping:
    code: out = orders.groupBy("status").agg(F.sum("amount").alias("total"), F.countDistinct("customer_id").alias("buyers"), F.max("day"), F.count("*"))
    columns: {status: orders.status, total: orders.amount, buyers: orders.customer_id, max(day): orders.day, count(1): orders.}
    rows: orders.status
  grouping's shorthands:
    code: |
      out = (orders.groupBy("status").agg({"amount": "avg"}).withColumnRenamed("avg(amount)", "mean")
             .join(orders.groupBy("status").count(), "status").join(orders.groupby("status").sum("id"), "status"))
    columns: {status: orders.status, mean: orders.amount, count: orders., sum(id): orders.id}
    rows: orders.status
  an aggregate in select:
    code: out = orders.select((F.sum("amount") / F.max("id")).alias("ratio"))
    columns: {ratio: orders.amount orders.id}
  rollup:
    code: out = orders.rollup("status").agg(F.expr("sum(amount)").alias("total"))
    columns: {status: orders.status, total: orders.amount}
    rows: orders.status
  a pivot with its values:
    code: out = orders.groupBy("customer_id").pivot("status", ["a", "b"]).sum("amount")
    columns: {customer_id: orders.customer_id, a: orders.status orders.amount, b: orders.status orders.amount}
    rows: orders.customer_id
  windows:
    code: |
      w = Window.partitionBy("customer_id").orderBy(F.desc("day"))
      out = orders.select(F.sum("amount").over(w.rowsBetween(Window.unboundedPreceding, 0)).alias("running"),
                          F.lag("id").over(w).alias("before"), F.avg("amount").over(Window.partitionBy("status")).alias("mean"))
    columns:
      running: orders.amount orders.customer_id orders.day
      before: orders.id orders.customer_id orders.day
      mean: orders.amount orders.status
  the latest row of each key:
    code: |
      w = Window.partitionBy("customer_id").orderBy(orders.day.desc())
      out = orders.withColumn("n", F.row_number().over(w)).filter("n = 1").select("amount")
    columns: {amount: orders.amount}
    rows: orders.customer_id orders.day
  dropDuplicates keeps any row:
    code: out = orders.orderBy("day").dropDuplicates(["customer_id"]).select("amount")
    columns: {amount: orders.amount}
    rows: orders.customer_id
    hazards: [unordered-pick]
    runs: false
  the top rows:
    code: out = orders.orderBy("amount", ascending=False).limit(3).select("id")
    columns: {id: orders.id}
    rows: orders.amount
  a join by name:
    code: out = customers.join(regions.drop("name"), "region", "left").select("name", "rate", "region")
    columns: {name: customers.name, rate: regions.rate, region: customers.region}
    rows: customers.region regions.region
  a join keeps apart the columns that both sides have:
    code: |
      both = orders.join(customers, orders.customer_id == customers.id).filter(customers.amount > 2)
      out = both.withColumn("gap", orders.amount - customers.amount).select(customers.id.alias("who"), orders["amount"], "gap")
    columns: {who: customers.id, amount: orders.amount, gap: orders.amount customers.amount}
    rows: orders.customer_id customers.id customers.amount
  aliases through two joins:
    code: |
      out = (orders.alias("o").join(customers.alias("c"), F.col("o.customer_id") == F.col("c.id"))
             .join(regions.alias("r"), F.expr("c.region = r.region"), "left")
             .selectExpr("c.amount * r.rate as owed", "r.name", "o.id"))
    columns: {owed: customers.amount regions.rate, name: regions.name, id: orders.id}
    rows: orders.customer_id customers.id customers.region regions.region
  a self join:
    code: out = orders.alias("a").join(orders.alias("b"), F.col("a.id") == F.col("b.customer_id")).groupBy("a.status").agg(F.sum("b.amount").alias("total"))
    columns: {status: orders.status, total: orders.amount}
    rows: orders.id orders.customer_id orders.status
  all of one side:
    code: out = customers.join(orders, orders.customer_id == customers.id).select(customers["*"], orders.amount.alias("spent"))
    columns: {id: customers.id, name: customers.name, region: customers.region, amount: customers.amount, spent: orders.amount}
    rows: orders.customer_id customers.id
  dropping one side's column:
    code: |
      out = (customers.join(F.broadcast(regions), customers.region == regions.region)
             .drop(regions.region).drop(customers.name).select("region", "name"))
    columns: {region: customers.region, name: regions.name}
    rows: customers.region regions.region
  an anti join:
    code: out = customers.join(orders, customers.id == orders.customer_id, "left_anti").select("name")
    columns: {name: customers.name}
    rows: orders.customer_id customers.id
  union goes by position:
    code: out = orders.select("id", "customer_id").union(orders.select("customer_id", "id"))
    columns: {id: orders.id orders.customer_id, customer_id: orders.id orders.customer_id}
    hazards: [union-by-position]
  unionByName goes by name:
    code: out = orders.select("id", "amount").unionByName(customers.select("amount", "name", "id"), allowMissingColumns=True)
    columns: {id: orders.id customers.id, amount: orders.amount customers.amount, name: customers.name}
  subtract:
    code: out = customers.select("id").subtract(orders.select("customer_id"))
    columns: {id: customers.id}
    rows: orders.customer_id customers.id
  nulls:
    code: 'out = orders.fillna({"amount": 0}).na.drop(subset=["status"]).replace("a", "z", "status").select("amount", "status")'
    columns: {amount: orders.amount, status: orders.status}
    rows: orders.status
  SQL over a temporary view:
    code: |
      orders.filter("id > 1").withColumn("cents", F.col("amount") * 100).createOrReplaceTempView("priced")
      out = spark.sql("select status, sum(cents) as cents from priced group by status")
    columns: {status: orders.status, cents: orders.amount}
    rows: orders.id orders.status
  UDFs see only their arguments:
    code: |
      @F.udf("string")
      def shout(text):
          return (text or "").upper()
      twice = F.udf(lambda a, b: (a or 0) * 2 + (b or 0), T.LongType())
      out = orders.select(shout("status").alias("loud"), twice("id", orders.customer_id).alias("n"))
    columns: {loud: orders.status, n: orders.id orders.customer_id}
  structs and arrays:
    code: |
      packed = orders.select(F.struct("id").alias("key"), F.array("amount", F.col("amount") * 2).alias("parts"))
      out = packed.select("key.id", F.explode("parts").alias("part"))
    columns: {id: orders.id, part: orders.amount}
    rows: orders.amount
  a value that is collected:
    code: |
      least = customers.agg(F.avg("amount").alias("m")).collect()[0]["m"]
      out = orders.select((orders.amount - F.lit(least)).alias("above"))
    columns: {above: orders.amount customers.amount customers.}
  transform, a loop and toDF:
    code: |
      def scaled(frame, by):
          for name in ["id", "amount"]:
              frame = frame.withColumn(name, frame[name] * by)
          return frame
      out = orders.transform(scaled, 2).select("id", "amount").toDF("a", "b")
    columns: {a: orders.id, b: orders.amount}
  unpivot:
    code: out = orders.unpivot("day", ["id", "customer_id"], "kind", "value")
    columns: {day: orders.day, kind: "", value: orders.id orders.customer_id}
  through pandas and back:
    code: |
      local = orders.select("id", "amount").toPandas()
      local["cents"] = local["amount"] * 100
      out = spark.createDataFrame(local[["cents"]])
    columns: {cents: orders.amount}
  a function that is not known costs only its column:
    code: out = orders.select("id", F.regr_sxy("amount", "customer_id").over(Window.partitionBy()).alias("odd"))
    columns: {id: orders.id, odd: ""}
    marked: [odd]
  a filter reaches a column that was left out:
    code: out = orders.select("id").where("amount > 2").orderBy("day").limit(2)
    columns: {id: orders.id}
    rows: orders.amount orders.day
  every name in lower case:
    code: |
      out = customers
      for name in out.columns:
          out = out.withColumnRenamed(name, name.lower())
      out = out.select("name")
    columns: {name: customers.name}
  a hash of every column is marked:
    code: out = regions.select("rate", F.md5(F.concat_ws("|", *regions.columns)).alias("digest"))
    columns: {rate: regions.rate, digest: ""}
    marked: [digest]
