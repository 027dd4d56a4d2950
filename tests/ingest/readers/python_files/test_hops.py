"""Python in the graph: walks, verdicts, the review gate and replay."""

import pytest

from graph.impact.blast_radius import impact
from graph.impact.results import Effect
from graph.lookup.stored_graph import StoredGraph
from graph.probes.hazards.confirming import hazard_query
from graph.probes.relations import NoRelation, Relations
from graph.questions.detail import detail
from graph.questions.walk import walk
from tests import stored
from tests.ingest.diff.comparing import changes, effects, gate
from tests.ingest.readers.dbt.support import repo

pytestmark = pytest.mark.django_db

SHOP = "create table shop.payments (id int, customer_id int, amount numeric, note text, paid_on date);"
FEATURES = """import pandas as pd

def with_ratio(daily):
    week = daily.groupby("customer_id")["spent"].transform(lambda each: each.rolling(7).sum())
    return daily.assign(ratio_7d=daily["spent"] / week)

payments = pd.read_sql("select customer_id, paid_on, cents from staging.payments", "postgresql://db/shop")
payments["spent"] = payments["cents"]
daily = payments.groupby(["customer_id", "paid_on"], as_index=False)["spent"].sum()
features = daily.sort_values("paid_on").pipe(with_ratio)
features[["customer_id", "ratio_7d"]].to_sql("features", None, schema="ml", if_exists="replace", index=False)
"""
PIPELINE = {
    "shop.sql": SHOP,
    "staging.sql": "create view staging.payments as\nselect customer_id, paid_on, amount * 100 as cents from shop.payments",
    "jobs/features.py": FEATURES,
}
SCALED_AGAIN = ('payments["cents"]\n', 'payments["cents"] * 100\n')


def test_a_seven_day_ratio_walks_back_to_an_amount_scaled_by_100_twice_and_diff_catches_the_edit(tmp_path):
    stored.ingest(PIPELINE, at="2024-03-01")
    stored.ingest(PIPELINE | {"jobs/features.py": FEATURES.replace(*SCALED_AGAIN)}, at="2024-03-20")
    found = walk("ml.features.ratio_7d", "2024-03-21")
    assert [(hop.node, hop.value_columns) for hop in found.hops] == [
        ("ml.features", ["ratio_7d"]),
        ("staging.payments", ["customer_id", "paid_on", "cents"]),
        ("shop.payments", ["customer_id", "amount", "paid_on"]),
    ]
    for hop in found.hops[:2]:
        (shown,) = detail(hop.node).statements
        marked = [shown.text.split("\n")[line - 1] for line in hop.highlights[0].value_lines]
        assert sum("* 100" in line for line in marked) == 1
    assert ("divide-by-zero", 4) in [(note.rule, note.line) for note in found.hops[0].could_corrupt]
    assert found.suspects[0].node == "ml.features"
    assert '+payments["spent"] = payments["cents"] * 100' in found.changes[0].diff

    report = gate(tmp_path, PIPELINE, {"jobs/features.py": SCALED_AGAIN}, fail_on=Effect.SILENT)
    assert changes(report) == {"logic ml.features ratio_7d"}
    assert [(each.file, each.line) for each in report.changes] == [("jobs/features.py", 8)]
    assert report.failures


def test_comments_and_new_names_for_variables_are_no_change(tmp_path):
    tidied = "# Features.\n\n" + FEATURES.replace("daily", "by_day")
    report = gate(tmp_path, PIPELINE, {"jobs/features.py": tidied})
    assert (changes(report), effects(report)) == (set(), {})


def test_an_edit_to_a_constant_in_another_module_is_a_change_to_the_job():
    job = {
        "jobs/features.py": "from rates import SCALE\n"
        + FEATURES.replace('["cents"]\n', '["cents"] * SCALE\n')
    }
    stored.ingest(PIPELINE | job | {"jobs/rates.py": "SCALE = 1"}, at="2024-03-01")
    stored.ingest(PIPELINE | job | {"jobs/rates.py": "SCALE = 100"}, at="2024-03-20")
    (change,) = walk("ml.features.ratio_7d", "2024-03-21").changes
    assert (change.kind, "* 100" in change.diff) == ("logic", True)


SPARK = 'from pyspark.sql import functions as F\nspark.table("shop.payments")\\\n{}\\\n.write.saveAsTable("out.t")'
PANDAS = 'import pandas as pd\npd.read_sql_table("payments", None, "shop")\\\n{}\\\n.to_sql("t", None, "out", index=False)'


@pytest.mark.parametrize(
    ("library", "step", "change", "expected"),
    [
        (SPARK, '.select("id", "note")', "drop", ("loud", 3)),
        (SPARK, '.withColumn("n", F.length("note")).select("id")', "drop", ("loud", 3)),
        (SPARK, '.drop("note")', "drop", None),
        (SPARK, '.withColumnRenamed("note", "memo").select("id")', "drop", None),
        (SPARK, '.withColumnRenamed("note", "memo")', "drop", ("silent", 3)),
        (SPARK, '.withColumnRenamed("note", "memo").select("memo")', "drop", ("loud", 3)),
        (SPARK, '.select(F.upper("note").alias("loud"))', "retype", ("unknown", 3)),
        (PANDAS, '.drop(columns="note")', "drop", ("loud", 3)),
        (PANDAS, '.drop(columns="note", errors="ignore")', "drop", None),
        (PANDAS, '.rename(columns={"note": "memo"})[["id"]]', "drop", None),
        (PANDAS, '.assign(twice=lambda d: d.note * 2)[["twice"]]', "retype", ("unknown", 3)),
    ],
)
def test_verdicts_are_true_of_python(library, step, change, expected):
    stored.ingest({"shop.sql": SHOP, "job.py": library.format(step)})
    found = impact("shop.payments.note", change=change, to="int" if change == "retype" else "").affected
    assert [(each.effect, each.line) for each in found] == ([expected] if expected else [])


def test_a_file_joins_the_job_that_writes_it_to_those_that_read_it():
    writer = (
        'def run(spark, day):\n    spark.table("shop.payments").write.parquet(f"s3a://lake/paid/day={day}/")'
    )
    reader = 'import polars as pl\npl.read_parquet("s3://lake/paid").select(cents=pl.col("amount") * 100).write_csv("cents.csv")'
    loader = "create table bi.cents as select cents from read_csv('cents.csv')"
    stored.ingest({"shop.sql": SHOP, "a.py": writer, "b.py": reader, "c.sql": loader}, dialect="duckdb")
    hops = walk("bi.cents.cents").hops
    assert [hop.value_columns for hop in hops] == [["cents"], ["cents"], ["amount"], ["amount"]]
    assert hops[-1].node == "shop.payments"


def test_a_write_with_no_known_name_is_still_affected():
    job = 'import sys\nspark.table("shop.payments").select("note").write.csv(sys.argv[1])'
    stored.ingest({"shop.sql": SHOP, "job.py": job})
    (found,) = impact("shop.payments.note", change="drop").affected
    assert (found.node, found.effect) == ("file:output of job.py", "loud")


def test_a_syntax_error_keeps_what_the_file_said_and_sinks_nothing_else():
    stored.ingest(PIPELINE, at="2024-03-01")
    summary = stored.ingest(PIPELINE | {"jobs/features.py": FEATURES.replace("daily):", "daily)")})
    assert [(each.file, each.line) for each in summary.problems] == [("jobs/features.py", 3)]
    assert "staging.payments.cents -> ml.features.ratio_7d" in stored.edges()


def test_the_lowered_sql_is_never_offered_to_a_warehouse():
    stored.ingest(PIPELINE)
    spec = stored.nodes()["ml.features"]
    with pytest.raises(NoRelation, match="made by Python"):
        Relations(StoredGraph(None)).query(spec)
    note = next(each for each in walk("ml.features.ratio_7d").hops[0].could_corrupt if each.hazard)
    query = hazard_query("ml.features.ratio_7d", note.hazard)
    assert (query.sql, "made by Python" in str(query)) == ("", True)


MODEL = """import snowflake.snowpark.functions as F

def model(dbt, session):
    dbt.config(materialized="incremental", unique_key="id")
    rows = dbt.ref("paid").join(dbt.source("raw", "users").select("user_id", "country"), "user_id")
    if dbt.is_incremental:
        newest = session.sql(f"select max(paid_at) from {dbt.this}").collect()[0][0]
        rows = rows.filter(F.col("paid_at") > newest)
    return rows.select("id", "country", "paid_at", (F.col("amount") * 100).alias("cents"))
"""


def test_a_dbt_python_model_is_traced_in_both_its_runs():
    files = {
        "models/sources.yml": "sources: [{name: raw, tables: [{name: users}, {name: orders}]}]",
        "models/paid.sql": "select id, user_id, amount, paid_at from {{ source('raw', 'orders') }}",
        "models/scored.py": MODEL,
    }
    summary = stored.ingest(repo(files, adapter="snowflake"), dialect="")
    assert [each.message for each in summary.problems] == []
    assert (summary.models, summary.models_traced) == (2, 2)
    assert {each.label for each in detail("scored").statements} == {"full refresh", "incremental run"}
    assert stored.edges() >= {
        "db.shop.paid.amount -> db.shop.scored.cents",
        "db.raw.users.country -> db.shop.scored.country",
    }
    (found,) = impact("paid.amount", change="drop").affected
    assert (found.effect, found.file, found.line) == ("loud", "models/scored.py", 9)
