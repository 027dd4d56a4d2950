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
  an alias shares changes and a copy does not:
    code: |
      alias, copy = refunds, refunds.copy()
      alias["a"] = alias.amount
      copy["b"] = 1
      out = refunds
    columns: {id: refunds.id, amount: refunds.amount, a: refunds.amount}
  a helper changes its argument:
    code: |
      def scale(frame, column, by=100):
          frame[f"{column}_cents"] = frame[column] * by
      scale(refunds, "amount")
      out = refunds
    columns: {id: refunds.id, amount: refunds.amount, amount_cents: refunds.amount}
  pipe, partial and reduce:
    code: |
      from functools import partial, reduce
      def add(frame, name, *, source):
          return frame.assign(**{name: frame[source] + 1})
      steps = [partial(add, name="a", source="id"), lambda frame: frame.pipe(add, "b", source="a")]
      out = reduce(lambda frame, step: step(frame), steps, refunds)[["a", "b"]]
    columns: {a: refunds.id, b: refunds.id}
  loops and comprehensions over known lists:
    code: |
      MONEY = {"amount": 2, "tax": 3, "id": None}
      for name, factor in MONEY.items():
          if factor is None:
              continue
          orders["%s_x%d" % (name, factor)] = orders[name] * factor
      out = orders[["{}_x{}".format(name, factor) for name, factor in MONEY.items() if factor]]
    columns: {amount_x2: orders.amount, tax_x3: orders.tax}
  a class:
    code: |
      class Base:
          def __init__(self, column):
              self.column = column
      class Doubler(Base):
          def __init__(self):
              super().__init__("tax")
          @property
          def target(self):
              return self.column + "2"
          def run(self, frame):
              return frame.assign(**{self.target: frame[self.column] * 2})[[self.target]]
      out = Doubler().run(orders)
    columns: {tax2: orders.tax}
  both arms of an unknown if:
    code: |
      import os
      if os.environ.get("NET"):
          orders["value"] = orders.amount - orders.tax
      else:
          orders["value"] = orders.id
      out = orders[["value", "day"]]
    columns: {value: orders.amount orders.tax orders.id, day: orders.day}
    runs: false
  a name that depends on the run:
    code: |
      import sys
      column = "amount" if len(sys.argv) > 1 else "tax"
      out = orders.assign(value=orders[column])[["value"]]
    columns: {value: orders.amount orders.tax}
    runs: false
  an early return:
    code: |
      import sys
      def pick(frame):
          if sys.argv[1] == "all":
              return frame.assign(value=frame.amount)
          frame = frame[frame.id > 0].copy()
          frame["value"] = frame.tax
          return frame
      out = pick(orders)[["value"]]
    columns: {value: orders.amount orders.tax}
    rows: orders.id
    runs: false
  guards against no rows and errors add nothing:
    code: |
      def clean(frame):
          if frame.empty or len(frame) == 0:
              return frame
          if "amount" not in frame.columns:
              raise ValueError("no amount")
          try:
              return frame.assign(amount=frame.tax)
          except KeyError:
              print("failed")
              raise
      out = clean(orders)[["amount"]]
    columns: {amount: orders.tax}
  a fallback in except:
    code: |
      try:
          out = refunds[["id"]]
      except OSError:
          out = orders[["id"]]
    columns: {id: refunds.id orders.id}
    runs: false
  frames gathered in a loop:
    code: |
      parts = []
      for frame in (orders, refunds):
          parts.append(frame[["amount"]])
      out = pd.concat(parts)
    columns: {amount: orders.amount refunds.amount}
  a value of the run is no gap:
    code: |
      from datetime import date, timedelta
      out = orders[orders.day >= date.today() - timedelta(days=7)][["id"]]
    columns: {id: orders.id}
    rows: orders.day
    hazards: [wall-clock]
    runs: false
  a threshold from another frame:
    code: |
      out = orders[orders.amount > refunds.amount.mean() * 2][["id"]]
    columns: {id: orders.id}
    rows: orders.amount refunds.amount
  a test of the data that sets a column decides no rows:
    code: |
      if orders.tax.max() > 10:
          orders["amount"] = orders.amount / 100
      out = orders[["id", "amount"]]
    columns: {id: orders.id, amount: orders.amount orders.tax orders.}
  constants that a loop picks by the data:
    code: |
      sizes = []
      for amount in orders.amount:
          if amount > 5:
              sizes.append("big")
          else:
              sizes.append("small")
      out = orders.assign(size=sizes)[["size"]]
    columns: {size: orders.amount}
    marked: [size]
