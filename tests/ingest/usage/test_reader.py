import gzip
import json
import random
import tracemalloc
from datetime import UTC, date, datetime

import pytest

from ingest.readers import query_history
from ingest.readers.query_history import folding, records
from ingest.readers.query_history.shapes import blanked, shape_of
from ingest.readers.shared.reading import Options
from tests.ingest.usage.support import as_csv, as_lines, job, ran
from tests.support import file_set, folder_set

ROWS = [
    ran("select amount\r\nfrom orders where note = 'a, \"b\"; c' and id in (1, 2)"),
    ran("SELECT amount FROM orders WHERE note='é' AND id IN (7);", at="2024-03-23 23:30:00.000 -0700"),
    ran("select * from refunds", user="BO"),
    ran("select secret from nowhere", EXECUTION_STATUS="FAIL"),
    ran("show tables"),
]


def read(contents):
    (reading,) = query_history.read(file_set(contents), Options())
    return reading


def shape(text, dialect="snowflake"):
    return shape_of(blanked(text, dialect)).replace("\n", " ")


def test_repeats_fold_and_failures_and_commands_are_left_out():
    first, second = read({"history.csv": as_csv(ROWS)}).queries
    assert first.asked.text == "select amount\nfrom orders\nwhere note = '?' and id in (0)"
    assert first.last_at == datetime(2024, 3, 24, 6, 30, tzinfo=UTC)
    assert [date.fromordinal(day).day for day in first.days] == [21, 24]
    assert (second.asked.user, second.asked.database, second.asked.schema) == ("BO", "prod", "marts")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("h.csv.gz", gzip.compress(as_csv(ROWS).encode())),
        ("h.csv", as_csv(ROWS, delimiter=";").encode("utf-16")),
        (
            "h.tsv",
            "Query history, March\n\n" + as_csv(ROWS, delimiter="\t").replace("QUERY_TEXT", "Query Text"),
        ),
        ("h.json", json.dumps(ROWS)),
        ("h.json", json.dumps({"rows": ROWS}, indent=2).encode("utf-8-sig")),
        ("h.jsonl.gz", gzip.compress(as_lines(ROWS).encode())),
    ],
    ids=range(6),
)
def test_every_form_of_the_export_reads_alike(name, content, monkeypatch):
    expected = read({"history.csv": as_csv(ROWS)}).queries
    monkeypatch.setattr(records, "_CHUNK", 128)
    reading = read({name: content})
    assert (reading.queries, reading.problems) == (expected, [])


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("snowflake", r"select 'it''s \' -- x', $$a'b$$, 1.5e3, t1.c2, $1", "select '?', '?', 0, t1.c2, $1"),
        (
            "snowflake",
            "select a // ann's\nfrom t /* 'x */ where b = 'cut sho",
            "select a from t where b = '?'",
        ),
        ("snowflake", "select a, b from t group by 1, 2 order by 2 desc limit 9", None),
        ("snowflake", "select a::number(38, 2) from identifier('db.s.t')", None),
        ("snowflake", "select \"'Ann'\" from p", 'select "?" from p'),
        ("snowflake", "select a from t order by b in (41, 42)", "select a from t order by b in (0)"),
        ("snowflake", "insert into t values (1, f('a')), (2, f('b'))", "insert into t values (0, f('?'))"),
        ("snowflake", "copy into @out/ann/x from (select a from t) header = true", "select a from t"),
        ("snowflake", "copy into 's3://b/x' from t credentials = (aws_key_id = 'k')", "select * from t"),
        ("snowflake", "select a from t; alter user ann set password = hunter", "select a from t"),
        ("bigquery", "select \"a'b\", '''c\n'd''' # ann\nfrom `p-1.d.t`", "select '?', '?' from `p-1.d.t`"),
        ("bigquery", "select a-7 from shop-42.d.t", "select a-0 from shop-42.d.t"),
        ("bigquery", "export data options(uri='gs://b/*') as select a from d.t", "select a from d.t"),
    ],
)
def test_a_shape_keeps_names_and_syntax_and_no_values(dialect, text, expected):
    assert shape(text, dialect) == (expected or text.replace("limit 9", "limit 0"))


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_no_mix_of_quotes_and_comment_marks_lets_a_value_through(dialect):
    rng = random.Random(4)
    pieces = ["zebra", "--", "/* ", "//", "#", '"', "`", "$$", "\\\\", "\\'", " ", ";", "(", "@"]
    for _ in range(1500):
        value, remark = ("".join(rng.choices(pieces, k=6)) for _ in range(2))
        text = f"select a /* ' {remark} */ from t -- {remark}\nwhere b = '{value}' and c > 8675309"
        assert shape(text, dialect) == "select a from t where b = '?' and c > 0", text


def test_bigquery_jobs_give_their_dataset_and_destination():
    table = {"project_id": "shop-42", "dataset_id": "marts", "table_id": "orders"}
    jobs = [
        {"creation_time": "2024-03-21 06:00:00 UTC", "job_type": "LOAD"},
        job(
            "select a from orders", referenced_tables=[table], destination_table=table | {"dataset_id": "_9f"}
        ),
        job("select b from marts.x", destination_table=table | {"table_id": "daily$20240321"}),
        job("select c from marts.x", error_result={"reason": "notFound"}),
        job("select d from marts.x; select e", statement_type="SCRIPT"),
    ]
    plain, saved = (each.asked for each in read({"jobs.json": as_lines(jobs)}).queries)
    assert (plain.dialect, plain.schema, plain.text) == ("bigquery", "marts", "select a\nfrom orders")
    assert saved.text.startswith("create or replace table `shop-42.marts.daily` as\nselect b")


def test_a_bad_row_is_named_without_being_quoted_and_the_rest_is_read():
    lines = as_lines([ROWS[0], ran("select 1", at="zebra"), ROWS[2]]).splitlines()
    lines.insert(1, '{"QUERY_TEXT": "select zebra')
    reading = read({"h.jsonl": "\n".join(lines), "h.csv": as_csv(ROWS[2:]) + "zebra,2\n"})
    assert [(each.file, each.line) for each in reading.problems] == [
        ("h.jsonl", 2),
        ("h.jsonl", 3),
        ("h.csv", 5),
    ]
    assert "zebra" not in repr(reading.problems)
    assert len(reading.queries) == 2


def test_a_later_row_settles_which_way_round_dates_are():
    rows = [ran("select a from t", at="02/03/2024 10:00"), ran("select b from t", at="21/03/2024 10:00")]
    assert read({"h.csv": as_csv(rows)}).queries[0].last_at == datetime(2024, 3, 2, 10, tzinfo=UTC)
    assert "day/month" in read({"h.csv": as_csv(rows[:1])}).problems[0].message


def test_a_file_cut_short_keeps_the_rows_before():
    packed = gzip.compress(as_csv(ran(f"select c{n} from t") for n in range(3000)).encode())
    reading = read({"h.csv.gz": packed[:-500]})
    assert 1000 < len(reading.queries) < 3000
    assert "cannot be read" in reading.problems[0].message


def test_limits_are_reported(monkeypatch):
    monkeypatch.setattr(folding, "MAX_QUERIES", 1)
    monkeypatch.setattr(records, "MAX_RECORD_CHARACTERS", 1000)
    reading = read({"h.csv": as_csv([*ROWS, ran("select " + "a" * 2000)])})
    assert ["another ingest" in each.message for each in reading.problems] == [True, False]
    assert len(reading.queries) == 1


@pytest.mark.parametrize("write", [as_csv, json.dumps])
def test_memory_does_not_grow_with_the_file(write, tmp_path):
    rows = [ran(f"select a from t where b = '{n} {'x' * 4000}'") for n in range(2000)]
    (tmp_path / "h.txt").write_text(write(rows))
    files = folder_set(tmp_path)
    for file in files:
        file.stream = lambda: (tmp_path / "h.txt").open("rb")
    tracemalloc.start()
    (reading,) = query_history.read(files, Options())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(reading.queries) == 1
    assert peak < 2**20


def test_an_export_with_no_rows_or_no_times_says_so():
    assert "0 of 0 rows" in read({"h.csv": as_csv([])}).notes[0]
    assert "no START_TIME" in read({"h.csv": "QUERY_ID,QUERY_TEXT\n1,select a from t\n"}).problems[0].message


def test_other_files_with_queries_are_not_claimed():
    others = {
        "tiles.csv": "dashboard,tile,sql\nA,query_text,select 1\n",
        "redash.json": json.dumps({"query": "select 1", "user": {"id": 1}, "created_at": "2024-03-21"}),
    }
    assert query_history.read(file_set(others), Options()) == []
