"""Whole Spark and Snowpark jobs: where they write, and which edits to them are changes."""

import pytest

from graph.impact.blast_radius import impact
from graph.impact.results import Effect
from graph.questions.walk import walk
from lineage_web.management.single_file import trace_file
from tests import stored
from tests.ingest.diff.comparing import gate

SHOP = "create table s.o (id int, n int, at timestamp); create table s.c (id int, email text);"
START = """from functools import reduce
from delta.tables import DeltaTable
from pyspark.sql import DataFrame, SparkSession, Window, functions as F
o = spark.table("s.o").select("id", "n", "at")
"""
SAVE = '.write.saveAsTable("m.t")'
MERGE = 'DeltaTable.forName(spark, "m.t").alias("t").merge(o.alias("s"), "t.id = s.id")'
UPSERT = '.whenMatchedUpdate(set={"n": "s.n"}).whenNotMatchedInsert(values={"n": "s.n"}).execute()'
SNOWPARK = "from snowflake.snowpark.functions import col, when_matched\ndef main(session):\n    o = session.table('s.o')\n    "
JOBS = {
    "use": ('spark.sql("USE s")\nd = spark.sql("select n from o")\nspark.catalog.setCurrentDatabase("m")\nd.write.saveAsTable("t")', "n"),
    "use before an insert": ('spark.sql("USE m")\nspark.sql("insert into t (n) select n from s.o")', "n"),
    "widget": ('dbutils.widgets.text("db", "s")\nspark.table(dbutils.widgets.get("db") + ".o").select("n")' + SAVE, "n"),
    "reduce": (START + 'reduce(DataFrame.unionByName, [o.select("n"), o.selectExpr("id as n")])' + SAVE, "id n"),
    "time window": (START + 'o.groupBy(F.window("at", "1 hour")).count().select(F.col("window.start").alias("n"))' + SAVE, "at"),
    "explode": (START + 'o.select(F.explode("n")).select(F.col("col").alias("n"))' + SAVE, "n"),
    "fold": (START + 'o.select(F.aggregate("n", "id", lambda a, b: a + b).alias("n"))' + SAVE, "id n"),
    "upsert": (START + MERGE + '.whenMatchedDelete("s.at is null")' + UPSERT, "n"),
    "pandas on Spark": ('import pyspark.pandas as ps\nps.read_table("s.o")[["n"]].to_table("m.t")', "n"),
    "Glue": (
        'from awsglue.context import GlueContext\nglue = GlueContext(sc)\nd = glue.create_dynamic_frame.from_catalog(database="s", table_name="o")'
        '\nglue.write_dynamic_frame.from_catalog(frame=d.toDF().select("n"), database="m", table_name="t")',
        "n",
    ),
    "Snowpark view": (SNOWPARK + 'o.select("n").create_or_replace_view("m.t")', "n"),
    "Snowpark merge": (SNOWPARK + 't = session.table("m.t"); t.merge(o, t.key == o.id, [when_matched().update({"n": o.n})])', "n"),
    "Snowpark moves a replaced column": (
        SNOWPARK + 'o.select("n", "at").with_column("n", col("n") + 1).union_all(o.select("at", "id")).select("n")' + SAVE,
        "id n",
    ),
}  # fmt: skip


def traced(folder, code):
    (folder / "job.py").write_text(code)
    return trace_file(folder / "job.py", None, {})


@pytest.mark.parametrize(("code", "inputs"), JOBS.values(), ids=JOBS)
def test_the_write_is_found(tmp_path, code, inputs):
    report = traced(tmp_path, code)
    assert (report.direct, report.problems) == ({"m.t.n": [f"s.o.{each}" for each in inputs.split()]}, [])
    assert "filter-drops" not in [each.rule for each in report.hazards]


def test_a_merge_reads_its_target_s_key(tmp_path):
    assert traced(tmp_path, START + MERGE + UPSERT).indirect == {"m.t": ["m.t.id", "s.o.id"]}


def test_one_call_that_makes_several_columns_names_and_marks_them(tmp_path):
    report = traced(tmp_path, START + 'o.selectExpr("stack(1, id, n) as (k, v)")' + SAVE)
    assert (list(report.direct), len(report.problems)) == (["m.t.k", "m.t.v"], 1)


EDITS = {
    "time zone": ('spark.conf.set("spark.sql.session.timeZone", "UTC")\no' + SAVE, "UTC", "CET", True),
    "a first setting": ("pass\no" + SAVE, "pass", 'SparkSession.builder.config("spark.sql.ansi.enabled", True)', True),
    "SET": ('spark.sql("set time zone \'UTC\'")\nspark.sql("insert into m.t select at from s.o")', "UTC", "CET", True),
    "mode": ('o.write.mode("append").saveAsTable("m.t")', "append", "overwrite", True),
    "insert": ('o.write.insertInto("m.t", True)', "True", "False", True),
    "replaceWhere": ('o.write.option("replaceWhere", "n > 1").save("/t")', "> 1", "> 2", True),
    "reader": ('spark.read.schema("n double").csv("/in")' + SAVE, "double", "int", True),
    "merge's delete": (MERGE + '.whenMatchedDelete("s.n = 0")' + UPSERT, "= 0", "< 0", True),
    "delete": ('DeltaTable.forName(spark, "m.t").delete("n = 0")\no' + SAVE, "= 0", "< 0", True),
    "truncate": ('spark.sql("truncate table m.t")\no.write.insertInto("m.t")', "truncate", "refresh", True),
    "condition": ('if day() == 1:\n    o' + SAVE, "== 1", "== 2", True),
    "UDF's type": ('o.select(F.udf(lambda x: x / 2, "double")("n").alias("n"))' + SAVE, "double", "int", True),
    "registered UDF": ('spark.udf.register("h", lambda x: x / 2)\no.selectExpr("h(n) n")' + SAVE, "/ 2", "/ 3", True),
    "nulls": ('o.orderBy(F.asc("n")).limit(1)' + SAVE, "asc", "asc_nulls_last", True),
    "parameters": ('spark.sql("select n - :a as n from s.o", {"a": 1, "b": 2})' + SAVE, ":a", ":b", True),
    "tuning": ('spark.conf.set("spark.sql.shuffle.partitions", 8)\no' + SAVE, "8", "80", False),
    "layout": ('o.write.partitionBy("at").saveAsTable("m.t")', 'By("at")', 'By("id")', False),
    "a variable beside a mark": ('rows = o.withColumn("m", F.mask("n"))\nrows' + SAVE, "rows", "masked", False),
    "remarks beside a mark": ('"Masks."\nprint("Masks")\nlog.info("Masks")\no.withColumn("m", F.mask("n"))' + SAVE, "Masks", "Hides", False),
}  # fmt: skip


@pytest.mark.django_db
@pytest.mark.parametrize(("code", "old", "new", "fails"), EDITS.values(), ids=EDITS)
def test_the_gate_fails_only_an_edit_that_can_change_a_number(tmp_path, code, old, new, fails):
    files = {"shop.sql": SHOP, "job.py": START + code}
    assert bool(gate(tmp_path, files, {"job.py": (old, new)}, fail_on=Effect.SILENT).failures) == fails


@pytest.mark.django_db
def test_a_setting_that_changed_in_a_helper_is_a_suspect():
    files = {"shop.sql": SHOP, "job.py": f"import setup\n{START}o{SAVE}"}
    for zone, day in (("UTC", "2024-03-01"), ("CET", "2024-03-20")):
        stored.ingest(files | {"setup.py": f'spark.conf.set("spark.sql.session.timeZone", "{zone}")'}, at=day)
    (change,) = walk("m.t.at", "2024-03-21").changes
    assert (change.kind, "+spark.sql.session.timeZone = CET" in change.diff) == ("logic", True)


@pytest.mark.django_db
def test_a_script_is_a_consumer_of_what_it_reads_and_does_not_write(tmp_path):
    push = 'import requests\nrequests.post(URL, json=spark.table("s.c").collect())'
    checked = f'import tables\ntables.people(){SAVE}\nprint(spark.table("m.t").count())'
    helper = 'def people():\n    return spark.table("s.c").select("id")'
    summary = stored.ingest({"shop.sql": SHOP, "push.py": push, "job.py": checked, "tables.py": helper})
    assert (summary.models, summary.problems) == (1, [])
    found = impact("s.c.email", change="drop").affected
    assert [(each.node, each.effect) for each in found] == [("external:push.py", "unknown")]
    assert impact("m.t.id", change="drop").affected == []
    (problem,) = traced(tmp_path, push).problems
    assert (problem.line, problem.message) == (2, "it reads s.c, and no write of that is found")
