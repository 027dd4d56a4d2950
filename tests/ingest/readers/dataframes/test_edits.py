"""What makes no column and still matters: conditions on a write, options, and reads that feed nothing."""

import re

import pytest

from graph.core.sql_types import Sql
from graph.impact.blast_radius import impact
from graph.impact.results import Effect
from graph.sql import resolve
from ingest.readers.dataframes import DIALECT, lower_python
from tests import stored
from tests.ingest.diff.comparing import gate

SHOP = "create table orders (id int, amount numeric, tax numeric, day date);"
START = 'import argparse, os, pandas as pd\ndf = pd.read_sql_table("orders", None)\n'
WRITE = 'df.to_sql("out", None, index=False)'


def versions(code):
    """Before and after the edits that are written as `<<old|new>>`."""
    code = START + code + ("" if ".to_" in code else f"\n{WRITE}")
    return [re.sub(r"<<(.*?)\|(.*?)>>", side, code) for side in (r"\1", r"\2")]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("code", "lines"),
    [
        (f'if os.environ["ENV"] <<==|!=>> "prod":\n    {WRITE}', [3]),
        (f"if df.<<amount|tax>>.sum() > 0:\n    {WRITE}", [3]),
        ('parts = [df]\nif os.getenv("<<A|B>>"):\n    parts.append(df.head())\ndf = pd.concat(parts)', [4]),
        (f"<<rows|paid>> = df\nif <<rows|paid>>.tax.sum() > 0:\n    {WRITE}", []),
        ('<<pass|print(df.tax.sum())>>\ndf = df[["id"]]', []),
    ],
)
def test_diff_fails_on_the_line_of_an_edited_condition(tmp_path, code, lines):
    old, new = versions(code)
    report = gate(tmp_path, {"shop.sql": SHOP, "job.py": old}, {"job.py": new}, fail_on=Effect.SILENT)
    assert ([each.line for each in report.changes], bool(report.failures)) == (lines, bool(lines))


@pytest.mark.parametrize(
    ("code", "matters"),
    [
        ('df.to_csv("out.csv", float_format="%.<<2|0>>f")', True),
        ('df.to_sql("out", None, dtype={"amount": <<float|int>>})', True),
        ('df.to_sql("out", None, chunksize=<<10|99>>)', False),
        ('df = pd.read_csv("in.csv", dayfirst=<<False|True>>)', True),
        ('df = pd.read_excel("in.xlsx", "<<Jan|Feb>>")', True),
        ('df["fee"] = df.get("fee", <<0|1>>)', True),
        ('df = df.resample("<<MS|ME>>", on="day").amount.sum().reset_index()', True),
        (
            'p = argparse.ArgumentParser()\np.add_argument("--net", action="store_<<true|false>>")\n'
            'df["amount"] = df.tax if p.parse_args().net else 0',
            True,
        ),
        (
            "def f(x):\n    try:\n        return float(x)\n    except ValueError:\n        return <<0|None>>\n"
            'df["tax"] = df.tax.apply(f)',
            True,
        ),
    ],
)
def test_the_sql_changes_with_what_changes_a_value(code, matters):
    old, new = (lower_python(each).writes[0].sql for each in versions(code))
    assert (old != new) == matters


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('df = df.sort_values("tax")', [("loud", 3)]),
        ('assert df["tax"].notna().all()', [("loud", 3)]),
        ("print(df.tax.sum())", [("loud", 3)]),
        ('if "tax" in df: print(df.tax.sum())', []),
    ],
)
def test_a_column_that_is_read_to_no_purpose_is_still_needed(code, expected):
    stored.ingest({"shop.sql": SHOP, "job.py": f'{START}{code}\ndf = df[["id"]]\n{WRITE}'})
    assert [(each.effect, each.line) for each in impact("orders.tax", change="drop").affected] == expected


@pytest.mark.parametrize(
    "code", ['if os.getenv("A"): df["net"] = df.amount', "df = pd.concat([df.assign(net=df.amount), df])"]
)
def test_a_column_that_one_arm_makes_is_only_perhaps_in_the_other(code):
    (written,) = lower_python(f'{START}{code}\ndf = df[["net"]]\n{WRITE}').writes
    (write,) = resolve(Sql(written.sql, DIALECT, target="out", python_lines=written.lines), {}).writes
    assert {each.column: each.ambiguous for each in write.columns[0].inputs} == {"amount": False, "net": True}


def test_expressions_that_go_to_unseen_code_name_no_false_columns():
    code = """import polars as pl
from rates import load, scale
rate = load().filter(pl.col("region") == "eu").select(pl.col("rate").max()).item()
df = pl.read_database("select * from orders", None)
df = df.with_columns(scale(pl.col("id")).alias("z"), x=pl.col("amount") * rate)
df.select("x", "z").write_csv("out.csv")"""
    (written,) = lower_python(code).writes
    (write,) = resolve(Sql(written.sql, DIALECT, target="out", python_lines=written.lines), {}).writes
    found = {
        each.name: ({x.column for x in each.inputs if x.table}, bool(each.gap)) for each in write.columns
    }
    assert found == {"x": ({"amount"}, False), "z": ({"id", "*"}, True)}
