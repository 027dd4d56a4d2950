tables:
  orders: {id: int, customer_id: int, amount: float, tax: float, status: text, day: date}
  customers: {customer_id: int, name: text, status: text, credit: float}
  refunds: {id: int, amount: float}
prelude: |
  import numpy as np
  import pandas as pd
  orders = pd.read_parquet("orders.parquet")
  customers = pd.read_parquet("customers.parquet")
  refunds = pd.read_parquet("refunds.parquet")
ending: out.to_parquet("out.parquet", index=False)
cases:
  assignment adds and replaces columns:
    code: |
      refunds["double"] = refunds.amount * 2
      refunds["id"] = refunds["amount"].round()
      out = refunds
    columns: {id: refunds.amount, amount: refunds.amount, double: refunds.amount}
  assign sees its own earlier columns:
    code: |
      out = orders.assign(net=lambda d: d.amount - d.tax, share=lambda d: d.net / d.id)[["net", "share"]]
    columns: {net: orders.amount orders.tax, share: orders.amount orders.tax orders.id}
    hazards: [divide-by-zero]
  a series keeps the values that it was taken with:
    code: |
      before = orders["amount"] * 2
      orders["amount"] = orders["tax"]
      orders["old"] = before
      out = orders[["amount", "old"]]
    columns: {amount: orders.tax, old: orders.amount}
  two columns are swapped:
    code: |
      refunds["id"], refunds["amount"] = refunds["amount"], refunds["id"]
      out = refunds
    columns: {id: refunds.amount, amount: refunds.id}
  a mask outlives its column:
    code: |
      paid = orders.status == "paid"
      out = orders[["id"]][paid]
    columns: {id: orders.id}
    rows: orders.status
  a window is taken before a later filter:
    code: |
      previous = orders.sort_values("id").amount.shift()
      kept = orders[orders.tax > 1].copy()
      kept["previous"] = previous
      out = kept[["previous"]]
    columns: {previous: orders.amount orders.id}
    rows: orders.tax
  loc sets some rows:
    code: |
      mask = orders.status == "paid"
      orders.loc[mask, "amount"] = orders.loc[mask, "tax"] * 100
      orders.loc[orders.id > 3, "flag"] = 1
      orders.loc[orders.id > 3, "tax"] = 0
      out = orders[["amount", "flag", "tax"]]
    columns: {amount: orders.amount orders.status orders.tax, flag: orders.id, tax: orders.id orders.tax}
  loc picks rows and columns:
    code: |
      out = orders.loc[(orders.amount > 5) & ~orders.status.isin(["void"]), ["id", "tax"]]
    columns: {id: orders.id, tax: orders.tax}
    rows: orders.amount orders.status
    sql: [IS NOT TRUE]
  not equal keeps missing values:
    code: |
      out = orders[orders.status != "void"][["id"]]
    columns: {id: orders.id}
    rows: orders.status
    sql: [IS DISTINCT FROM]
  rename, drop and del:
    code: |
      out = orders.rename(columns={"amount": "gross", "absent": "x"}).drop(columns=["status", "day"])
      del out["tax"]
      out.drop("id", axis=1, inplace=True)
    columns: {customer_id: orders.customer_id, gross: orders.amount}
  columns are renamed by position:
    code: |
      out = orders[["id", "tax"]]
      out.columns = ["a", "b"]
    columns: {a: orders.id, b: orders.tax}
  a change of case changes no lineage:
    code: |
      refunds.columns = [c.strip().lower() for c in refunds.columns]
      refunds.columns = refunds.columns.str.upper()
      out = refunds.rename(columns=str.lower)
    columns: {id: refunds.id, amount: refunds.amount}
  casts and filled gaps:
    code: |
      out = orders.fillna({"tax": 0}).astype({"tax": "int64"})[["tax", "day"]]
      out["day"] = pd.to_datetime(out["day"]).dt.year
    columns: {tax: orders.tax, day: orders.day}
    hazards: [lossy-cast]
  every column is filled:
    code: |
      out = refunds.fillna(0).round(1)
    columns: {id: refunds.id, amount: refunds.amount}
  a loop over all columns:
    code: |
      for name in refunds.columns:
          if name.endswith("nt"):
              refunds[name] = refunds[name] * 2
      out = refunds
    columns: {id: refunds.id, amount: refunds.amount}
  merge is inner, matches nulls and adds suffixes:
    code: |
      out = orders.merge(customers, on="customer_id").drop(columns=["id", "amount", "tax", "day"])
    columns: {customer_id: orders.customer_id, status_x: orders.status, status_y: customers.status, name: customers.name, credit: customers.credit}
    rows: orders.customer_id customers.customer_id
    hazards: [inner-join-drops, fan-out-join]
    sql: [IS NOT DISTINCT FROM]
  suffixes of one's own:
    code: |
      out = pd.merge(orders, refunds, how="left", on="id", suffixes=("", "_back"))
      out = out.assign(net=out.amount - out.amount_back.fillna(0))[["net"]]
    columns: {net: orders.amount refunds.amount}
    rows: orders.id refunds.id
  merge on the columns in common:
    code: |
      out = orders.merge(customers)[["id", "name"]]
    columns: {id: orders.id, name: customers.name}
    rows: orders.customer_id customers.customer_id orders.status customers.status
  an outer merge has both keys:
    code: |
      out = orders[["id", "tax"]].merge(refunds, on="id", how="outer", indicator=True)[["id", "amount"]]
    columns: {id: orders.id refunds.id, amount: refunds.amount}
    rows: orders.id refunds.id
  join on an index:
    code: |
      out = orders.join(customers.set_index("customer_id")[["name"]], on="customer_id")[["id", "name"]]
    columns: {id: orders.id, name: customers.name}
    rows: orders.customer_id customers.customer_id
  map looks up in a series or a dict:
    code: |
      orders["name"] = orders.customer_id.map(customers.set_index("customer_id")["name"])
      orders["code"] = orders.status.map({"paid": 1, "void": 0})
      out = orders[["name", "code"]]
    columns: {name: customers.name customers.customer_id customers. orders.customer_id, code: orders.status}
    hazards: [case-without-else]
  isin another frame:
    code: |
      out = orders[orders.id.isin(refunds["id"])][["tax"]]
    columns: {tax: orders.tax}
    rows: orders.id refunds.id
  groupby drops null keys:
    code: |
      out = orders.groupby("status")["amount"].sum().reset_index()
    columns: {status: orders.status, amount: orders.amount}
    rows: orders.status
    sql: ['"status" IS NOT NULL']
  named aggregates:
    code: |
      out = orders.groupby(["status"], as_index=False).agg(
          total=("amount", "sum"), n=pd.NamedAgg("id", "nunique"), spread=("tax", lambda s: s.max() - s.min()), mean=("tax", np.mean)
      )
    columns: {status: orders.status, total: orders.amount, n: orders.id, spread: orders.tax, mean: orders.tax}
    rows: orders.status
  aggregates by dict, flattened:
    code: |
      out = orders.groupby("status").agg({"amount": ["sum", "max"], "tax": "mean"})
      out.columns = ["__".join(pair) for pair in out.columns]
      out = out.reset_index()
    columns: {status: orders.status, amount__sum: orders.amount, amount__max: orders.amount, tax__mean: orders.tax}
    rows: orders.status
  an index that is not written is lost:
    code: |
      out = orders.groupby("status")["amount"].agg(["min", "max"])
    columns: {min: orders.amount, max: orders.amount}
    rows: orders.status
  size:
    code: |
      out = orders.groupby("status").size().reset_index(name="n")
    columns: {status: orders.status, n: orders.}
    rows: orders.status
  value_counts:
    code: |
      out = orders["status"].value_counts().reset_index()
    columns: {status: orders.status, count: orders.}
    rows: orders.status
  every other column is summed:
    code: |
      out = refunds.groupby("id", as_index=False).sum()
    columns: {id: refunds.id, amount: refunds.amount}
    rows: refunds.id
  two grouped series are matched by key:
    code: |
      by_status = orders.groupby("status")
      out = (by_status.amount.sum() / by_status.tax.max()).rename("ratio").reset_index()
    columns: {status: orders.status, ratio: orders.amount orders.tax orders.status orders.}
    rows: orders.status
  apply on each group:
    code: |
      def summary(group):
          paid = group[group.status == "paid"]
          return pd.Series({"paid": paid.amount.sum(), "rate": np.average(group.tax, weights=group.amount)})
      out = orders.groupby("customer_id").apply(summary).reset_index()
    columns: {customer_id: orders.customer_id, paid: orders.amount orders.status, rate: orders.tax orders.amount}
    rows: orders.customer_id
  transform:
    code: |
      orders["share"] = orders.amount / orders.groupby("status")["amount"].transform("sum")
      orders["above"] = orders.groupby("customer_id").tax.transform(lambda s: s - s.mean())
      orders["part"] = orders.tax / orders.amount.sum()
      out = orders[["share", "above", "part"]]
    columns: {share: orders.amount orders.status, above: orders.tax orders.customer_id, part: orders.tax orders.amount}
  windows follow the last sort:
    code: |
      orders = orders.sort_values(["day", "id"])
      by_customer = orders.groupby("customer_id")
      orders["week"] = by_customer.amount.rolling(3, min_periods=1).sum().reset_index(level=0, drop=True)
      orders["run"] = orders.tax.cumsum()
      orders["nth"] = by_customer.cumcount()
      orders["place"] = by_customer["tax"].rank(method="dense", ascending=False)
      out = orders[["week", "run", "nth", "place"]]
    columns: {week: orders.amount orders.customer_id orders.day orders.id, run: orders.tax orders.day orders.id, nth: orders.customer_id orders.day orders.id, place: orders.tax orders.customer_id}
    sql: [ROWS BETWEEN 2 PRECEDING AND CURRENT ROW]
  a rolling sum by day has its keys:
    code: |
      out = orders.dropna(subset=["day"]).assign(at=lambda d: pd.to_datetime(d.day)).sort_values("at").set_index("at")
      out = out.groupby("status").amount.rolling("7D").sum().reset_index()
    columns: {status: orders.status, at: orders.day, amount: orders.amount orders.status orders.day}
    rows: orders.day
    runs: false
  the greatest row of each group, in groups that pass a test:
    code: |
      big = orders.groupby("status").filter(lambda group: group.tax.sum() > 1).dropna(subset=["amount"])
      out = big.loc[big.groupby("customer_id").amount.idxmax()][["id"]]
    columns: {id: orders.id}
    rows: orders.status orders.tax orders.customer_id orders.amount
  many masks are taken before their column changes:
    code: |
      masks = [orders.amount > bound for bound in range(20)]
      for mask in masks:
          orders.loc[mask, "amount"] = orders.loc[mask, "amount"] - orders.tax
      out = orders[["amount"]]
    columns: {amount: orders.amount orders.tax}
  drop_duplicates keeps an arbitrary row:
    code: |
      out = orders.drop_duplicates("customer_id")[["amount"]]
    columns: {amount: orders.amount}
    rows: orders.customer_id
    hazards: [unordered-pick]
  the latest row, by a column that is then dropped:
    code: |
      out = orders.sort_values("id")[["customer_id", "amount"]].drop_duplicates(subset=["customer_id"], keep="last")
    columns: {customer_id: orders.customer_id, amount: orders.amount}
    rows: orders.customer_id orders.id
    sql: [DESC]
  the largest rows:
    code: |
      out = orders.dropna(subset=["tax"]).nlargest(3, "amount")[["id"]]
    columns: {id: orders.id}
    rows: orders.tax orders.amount
  concat matches by name:
    code: |
      out = pd.concat([orders[["tax", "id"]], refunds], ignore_index=True)
    columns: {tax: orders.tax, id: orders.id refunds.id, amount: refunds.amount}
  concat side by side:
    code: |
      out = pd.concat([refunds, (refunds.amount * 2).rename("twice")], axis=1)
    columns: {id: refunds.id, amount: refunds.amount, twice: refunds.amount}
  numpy's where and select:
    code: |
      orders["a"] = np.where(orders.status == "paid", orders.amount, 0)
      orders["b"] = np.select([orders.id > 5, orders.tax > 1], [orders.amount, 2], default=np.nan)
      orders["c"] = np.log1p(orders[["amount", "tax"]].sum(axis=1))
      out = orders[["a", "b", "c"]]
    columns: {a: orders.status orders.amount, b: orders.id orders.tax orders.amount, c: orders.amount orders.tax}
  query and eval:
    code: |
      least = 3
      out = orders.query("amount > @least & status in ['paid', 'open']").eval("net = amount - `tax`")[["net"]]
    columns: {net: orders.amount orders.tax}
    rows: orders.amount orders.status
  apply on each row or value:
    code: |
      def band(row):
          if row["status"] == "void" or pd.isna(row.tax):
              return 0
          elif row.amount > 10:
              return round(row.amount, 1)
          return -1
      orders["band"] = orders.apply(band, axis=1)
      orders["short"] = orders.status.apply(lambda s: str(s).upper()[:2] if s is not None else "none")
      out = orders[["band", "short"]]
    columns: {band: orders.status orders.tax orders.amount, short: orders.status}
  melt:
    code: |
      out = orders.melt(id_vars="id", value_vars=["amount", "tax"])
    columns: {id: orders.id, variable: "", value: orders.amount orders.tax}
  a frame of totals:
    code: |
      out = pd.DataFrame({"total": [orders.amount.sum()], "rows": [len(orders)]})
    columns: {total: orders.amount, rows: orders.}
  a masked series is null elsewhere:
    code: |
      orders["paid"] = orders["amount"][orders.status == "paid"]
      out = orders[["paid"]]
    columns: {paid: orders.amount orders.status}
  a dict made of two columns:
    code: |
      names = dict(zip(customers.customer_id, customers.name))
      orders["name"] = orders.customer_id.map(names)
      orders["rate"] = orders.status.apply(lambda s: {"paid": 1, "void": 0}.get(s, 2))
      out = orders[["name", "rate"]]
    columns: {name: customers.name customers.customer_id customers. orders.customer_id, rate: orders.status}
  columns that are used only if they are there:
    code: |
      for name in ["tax", "fee"]:
          if name in orders.columns:
              orders[name] = orders[name] * 2
      out = orders[[name for name in ["id", "tax"] if name in orders.columns]]
    columns: {id: orders.id, tax: orders.tax}
  the text columns are trimmed:
    code: |
      for name in customers.select_dtypes("object").columns:
          customers[name] = customers[name].map(lambda v: v.strip() if isinstance(v, str) else v)
      out = customers[["name", "credit"]]
      out.columns = out.columns.str.upper()
    columns: {name: customers.name, credit: customers.credit}
  an unknown method of a frame is no column:
    code: |
      out = refunds.no_such_method(3)
    columns: {"*": refunds.id refunds.amount}
    rows: refunds.id refunds.amount
    marked: ["*", ""]
    runs: false
  a clause that is only known at run time:
    code: |
      import sys
      out = pd.read_sql(f"select id from orders where tax > 1 {sys.argv[1]}", None)
    columns: {id: orders.id}
    rows: orders.tax
    marked: [""]
    runs: false
  an unknown call costs only its column:
    code: |
      import scoring
      orders["score"] = scoring.predict(orders[["amount", "tax"]])
      orders["odd"] = orders.id.no_such_method(3)
      orders["fetched"] = scoring.latest()
      out = orders[["id", "score", "odd", "fetched"]]
    columns: {id: orders.id, score: orders.amount orders.tax, odd: orders.id, fetched: ""}
    marked: [score, odd, fetched]
    runs: false
  an unknown function may change a frame in place:
    code: |
      from cleaning import tidy
      tidy(refunds)
      out = refunds[["id"]]
    columns: {id: refunds.id}
    marked: [id]
    runs: false
  get_dummies leaves the other columns:
    code: |
      out = pd.get_dummies(customers, columns=["status"])
    columns: {customer_id: customers.customer_id, name: customers.name, credit: customers.credit, "*": customers.status}
    marked: ["*"]
    runs: false
  embedded SQL in its own dialect:
    code: |
      import snowflake.connector
      query = f"select id, iff(status = %s, amount, 0)::int as paid from orders where tax > {2}"
      out = pd.read_sql(query, snowflake.connector.connect(), params=["paid"])
    columns: {id: orders.id, paid: orders.status orders.amount}
    rows: orders.tax
    runs: false
  DuckDB reads a frame by its variable:
    code: |
      import duckdb
      big = orders[orders.amount > 5]
      out = duckdb.sql("select status, max(tax) as tax from big group by 1").df()
    columns: {status: orders.status, tax: orders.tax}
    rows: orders.amount orders.status
    runs: false
  the filter on a list of keys decides the rows:
    code: |
      keys = customers[customers.credit > 0].customer_id.unique().tolist()
      out = orders.loc[orders.customer_id.isin(keys), ["id"]]
    columns: {id: orders.id}
    rows: orders.customer_id customers.customer_id customers.credit
  an index that stays a column gives the order:
    code: |
      by_day = orders.set_index("day", drop=False).sort_index()
      out = by_day.assign(so_far=by_day.amount.cumsum())[["so_far"]]
    columns: {so_far: orders.amount orders.day}
  get and reindex need no such column:
    code: |
      refunds["net"] = refunds.get("amount", 0) - refunds.get("fee", 0)
      refunds["tip"] = refunds.apply(lambda row: row.get("fee", 0) + row.id, axis=1)
      out = refunds.reindex(columns=["net", "tip", "note"])
    columns: {net: refunds.amount, tip: refunds.id, note: ""}
  new names by position for columns that are not known:
    code: |
      refunds.columns = ["amount", "id"]
      out = refunds[["amount"]]
    columns: {amount: refunds.id refunds.amount}
    marked: [amount]
  len of a group:
    code: |
      out = orders.groupby("status").apply(lambda rows: pd.Series({"n": len(rows)})).reset_index()
    columns: {status: orders.status, n: orders.}
    rows: orders.status
  loc on a Series that is not understood:
    code: |
      flag = pd.Series(0.0, index=orders.index)
      flag.loc[orders.amount > 1] = orders.tax
      out = orders.assign(flag=flag)[["flag"]]
    columns: {flag: orders.amount orders.tax}
    marked: [flag]
