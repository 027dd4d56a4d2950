"""Which Python files are read, and what is kept of them."""

import json

import msgspec
import pytest

from graph.core.facts import Statement
from graph.sql import direct_and_indirect, resolve
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.inputs.formats import read_all
from ingest.readers.shared.reading import Options
from lineage_web.management.single_file import trace_file
from tests.planted_secrets import Secrets
from tests.support import file_set

JOB = (
    'import pandas as pd\npd.read_sql("select id from shop.orders", None).to_sql("ids", None, index=False)\n'
)


def read(files):
    readings = read_all(list(file_set(files)), Options())
    facts = [cleaned(fact) for each in readings for fact in each.facts]
    return facts, [problem for each in readings for problem in each.problems]


def direct(files):
    facts, problems = read(files)
    assert problems == []
    found = (
        direct_and_indirect(resolve(each.sql, {}), True)[0] for each in facts if isinstance(each, Statement)
    )
    return {column: sources for each in found for column, sources in each.items()}


def notebook(*cells, **metadata):
    outputs = [{"output_type": "stream", "text": ["ada@shop.example"]}]
    code = [{"cell_type": "code", "source": each.splitlines(True), "outputs": outputs} for each in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": ["(("]}, *code], "metadata": metadata})


@pytest.mark.parametrize(
    "files",
    [
        {"tool.py": "print 'no data, and not Python 3'"},
        {"tests/helpers.py": JOB, "jobs/test_job.py": JOB, "conftest.py": JOB},
        {"env/pyvenv.cfg": "home = /usr", "env/bin/job.py": JOB},
        {"lib/site-packages/job.py": JOB},
        {"plot.py": "import pandas as pd\npd.DataFrame({'a': [1]}).plot()"},
        {"stats.ipynb": notebook("x <- c(1, 2)", kernelspec={"language": "R"})},
        {"notes.ipynb": notebook("this is not Python")},
    ],
)
def test_what_is_no_job_is_passed_over_without_a_word(files):
    assert read(files) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_script_reads_the_same_however_it_was_saved(encoding):
    saved = f"# Café\n{JOB}".replace("\n", "\r\n").encode(encoding)
    assert direct({"job.py": saved}) == {"ids.id": ["shop.orders.id"]}


def test_a_helper_module_does_not_repeat_the_job_that_calls_it():
    helpers = "def save(frame, name):\n    frame.write.saveAsTable(name)\n\ndef tidy():\n    spark.table('a').select('id').write.saveAsTable('b')"
    job = "from helpers import save, tidy\nsave(spark.table('b').select('id'), 'c')\ntidy()"
    facts, problems = read({"helpers.py": helpers, "job.py": job})
    assert (sorted(each.sql.target for each in facts if isinstance(each, Statement)), problems) == (
        ["b", "c"],
        [],
    )


def test_a_notebook_s_magics_and_sql_cells_are_read_and_its_outputs_are_not_kept():
    files = {
        "a.ipynb": notebook(
            "%matplotlib inline\n!pip install pandas\nimport pandas as pd\npd.read_csv?",
            "%%bash\necho (",
            '%%bigquery paid\nselect id, amount from shop.orders where note != "x"',
            "%%time\nodd = (7\n       % 2)\npaid['cents'] = paid.amount * 100",
            "%time paid[['cents']].to_parquet('cents.parquet')",
            "%%sql\ncreate table ids as select id from shop.orders",
        )
    }
    assert direct(files) == {"file:cents.parquet.cents": ["shop.orders.amount"], "ids.id": ["shop.orders.id"]}
    assert b"ada@" not in msgspec.json.encode(read(files)[0])


def test_one_bad_cell_is_reported_and_the_others_are_read():
    facts, problems = read({"a.ipynb": notebook(JOB, "x = 1\nif x", "y = 2")})
    assert [each.sql.target for each in facts if isinstance(each, Statement)] == ["ids"]
    assert [each.message.partition(":")[0] for each in problems] == ["cell 3, line 2"]


DATABRICKS = """# Databricks notebook source
# MAGIC %md
# MAGIC # Orders (daily

# COMMAND ----------

# DBTITLE 1,Paid
# MAGIC %sql
# MAGIC create or replace temp view paid as
# MAGIC select id, amount / quantity as price from shop.orders

# COMMAND ----------

spark.table("paid").select("price").write.saveAsTable("mart.prices")
"""


def test_sql_answers_for_a_databricks_export_with_the_file_s_own_lines(tmp_path):
    (tmp_path / "job.py").write_text(DATABRICKS)
    report = trace_file(tmp_path / "job.py", None, {})
    assert report.direct == {"mart.prices.price": ["shop.orders.amount", "shop.orders.quantity"]}
    assert [(each.rule, each.line) for each in report.hazards] == [("divide-by-zero", 10)]
    assert "(line 10)" in report.hazards[0].message


def test_sql_follows_a_module_beside_the_file_and_a_table_that_the_file_made(tmp_path):
    (tmp_path / "names.py").write_text("ORDERS = 'shop.orders'")
    job = "from names import ORDERS\nspark.table(ORDERS).write.saveAsTable('a')\nspark.table('a').write.insertInto('b')"
    (tmp_path / "job.py").write_text(job)
    report = trace_file(tmp_path / "job.py", None, {"shop.orders": {"id": "int"}, "b": {"key": "int"}})
    assert (report.direct, report.problems) == ({"a.id": ["shop.orders.id"], "b.key": ["a.id"]}, [])


def test_sql_names_the_line_of_a_syntax_error(tmp_path):
    (tmp_path / "job.py").write_text(f"{JOB}def (")
    with pytest.raises(UnusableInput, match=r"job\.py, line 3: it is not valid Python"):
        trace_file(tmp_path / "job.py", None, {})


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('spark.read.format("jdbc").option("dbtable", "(select id from s.a) q").load().write.jdbc("u", "s.b")', {"s.b.id": ["s.a.id"]}),
        ('spark.read.format("bigquery").load("p.d.a").select("id").writeTo("c.b").append()', {"c.b.id": ["p.d.a.id"]}),
        ('spark.readStream.table("a").select("id").writeStream.toTable("b")', {"b.id": ["a.id"]}),
        ('spark.sql("select id from {t}", t=spark.table("a")).write.format("delta").save("/b")', {"file:/b.id": ["a.id"]}),
        (
            'from delta.tables import DeltaTable\nDeltaTable.forName(spark, "b").alias("t").merge(spark.table("a").alias("s"), "t.id = s.id")'
            '.whenMatchedUpdate(set={"n": "t.n + s.more"}).execute()',
            {"b.n": ["a.more", "b.n"]},
        ),
    ],
    ids=["jdbc", "bigquery", "stream", "frame in SQL", "delta merge"],
)  # fmt: skip
def test_spark_s_readers_and_writers(code, expected):
    assert direct({"job.py": code}) == expected


def test_a_dbt_duckdb_model_is_read_with_no_project(tmp_path):
    code = "def model(dbt, session):\n    paid = dbt.ref('orders').filter('id > 1').project('id, amount * 2 as n')\n    return session.sql('select n from paid').df()"
    (tmp_path / "twice.py").write_text(code)
    report = trace_file(tmp_path / "twice.py", "duckdb", {})
    assert (report.direct, report.indirect) == ({"twice.n": ["orders.amount"]}, {"twice": ["orders.id"]})


CREDENTIALS = [
    'engine = create_engine("postgresql://etl:{}@db.example/shop")',
    'TOKEN = "{}"',
    'user, pwd = "etl", "{}"',
    'connect(host="db", password="""\n{}\n""")',
    'pymysql.connect("db", "etl", "{}", "shop")',
    'settings = {{"sfPassword": "{}"}}',
    'spark.read.option("password", "{}")',
    'spark.conf.set("fs.azure.account.key.lake.dfs.core.windows.net", "{}")',
    'spark.conf.set("fs.azure.account.oauth2.client.secret.lake.dfs.core.windows.net", "{}")',
    'registry = {{"basic.auth.user.info": "etl:{}"}}',
    'spark.sql("set spark.hadoop.fs.s3a.secret.key={}")',
    'key = os.getenv("API_KEY", "{}")',
    'key = os.environ.get("DB_PASSWORD", default="{}")',
    'os.environ["AWS_SECRET_ACCESS_KEY"] = "{}"',
    'def log_in(secret="{}"): pass',
    'parser.add_argument("--password", default="{}")',
    'get(url, headers={{"Authorization": "Bearer {}"}}, auth=("etl", "x"))',
    'dsn = f"host={{host}} user=etl password={}"',
    'url = f"mysql://etl:{}@{{host}}/shop"',
    'é = "é"; salt = "{}"  # and so on',
    "# the password is {}",
    "x = 1  # it's password: {}",
]


@pytest.mark.parametrize("as_notebook", [False, True])
def test_no_credential_is_kept(as_notebook):
    secrets = Secrets()
    code = "\n".join([*map(secrets.plant, CREDENTIALS), JOB.replace(".to_sql", ".assign(s=salt).to_sql")])
    magics = [secrets.plant("%env KEY={}"), secrets.plant("%sql postgresql://etl:{}@db/shop")]
    facts, _ = read({"a.ipynb": notebook(*magics, code)} if as_notebook else {"a.py": code})
    assert secrets.found_in(msgspec.json.encode(facts)) == []
    assert as_notebook or facts[0].python.count("\n") == code.count("\n")


def test_a_column_that_is_called_password_is_still_a_column():
    code = 'spark.table("a").withColumnRenamed("password", "pw_hash").select("token", "pw_hash").write.saveAsTable("b")'
    assert direct({"job.py": code}) == {"b.token": ["a.token"], "b.pw_hash": ["a.password"]}
