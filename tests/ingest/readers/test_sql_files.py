import pytest

from graph.core.facts import Statement, Unreadable
from graph.core.sql_types import Defaults
from ingest.readers import sql_files
from ingest.readers.shared.files import FileSet, InputFile, Root
from ingest.readers.shared.reading import Options
from tests.support import file_set

QUERY = "select a from t"
BIGQUERY = "select safe_cast(a as int64) from `p.d.t`"
TSQL = "select top 1 [a] from [dbo].[t] with (nolock)"


def read(contents, **options):
    [reading] = sql_files.read(file_set(contents), Options(**options))
    return reading


def sql_by_file(reading):
    return {fact.file: fact.sql for fact in reading.facts if isinstance(fact, Statement)}


def named_file(path, text):
    return InputFile(Root(f"path:{path}", path), path, len(text), text.encode, named=True)


def test_sql_files_are_claimed_and_others_are_left():
    files = file_set({"a.SQL": QUERY, "b.pkb": QUERY, "c.sql.j2": QUERY, "notes.txt": QUERY, "d.json": "{}"})
    [reading] = sql_files.read(files, Options())
    assert reading.files == 3
    assert [file.path for file in files] == ["notes.txt", "d.json"]


def test_a_file_that_the_user_names_is_claimed_by_its_content():
    files = FileSet([named_file("export.txt", f"-- daily\n{QUERY}"), named_file("q.csv", "select,from\n1,2")])
    sql_files.read(files, Options())
    assert [file.path for file in files] == ["q.csv"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("marts/fct_orders.sql", "marts.fct_orders"),
        ("src/Models/02_marts/01_Fct Orders.sql", "marts.fct_orders"),
        ("sql/my-project/dataset/orders_v1/query.sql", "my-project.dataset.orders_v1"),
        ("a/b/c/d/view.sql", "b.c.d"),
        ("exports/marts.orders.sql", "marts.orders"),
        ("reports/2024_totals.sql.j2", "reports.2024_totals"),
        ("query.sql", "query"),
    ],
)
def test_a_bare_select_is_named_by_its_path(path, name):
    assert sql_by_file(read({path: QUERY}))[path].target == name


def test_two_files_never_get_one_name():
    paths = ["01_a.sql", "02_a.sql", "a.sql", "a.SQL", "a.hql", "a_1.sql", "x/b/c/d.sql", "y/b/c/d.sql"]
    names = {sql.target for sql in sql_by_file(read(dict.fromkeys(paths, QUERY))).values()}
    assert len(names) == len(paths)


def test_a_query_keeps_its_name_beside_ddl_of_the_same_name():
    found = sql_by_file(read({"ddl/orders.sql": "create table o (a int)", "queries/orders.sql": QUERY}))
    assert found["queries/orders.sql"].target == "orders"


def test_the_checks_beside_a_tables_query_are_no_table():
    found = sql_by_file(read({"d/t/query.sql": QUERY, "d/t/checks.sql": QUERY, "d/checks.sql": QUERY}))
    assert [sql.target for sql in found.values()] == ["d.t", "", "d.checks"]


def test_the_detected_dialect_is_said():
    reading = read({"a.sql": BIGQUERY, "b.sql": QUERY})
    assert {sql.dialect for sql in sql_by_file(reading).values()} == {"bigquery"}
    assert reading.notes[0].startswith("Read as bigquery: it uses")


def test_the_users_dialect_and_variables_are_used():
    reading = read({"a.sql": "select 1 from {{ params.db }}.${t}"}, dialect="mssql", variables={"db": "shop"})
    [sql] = sql_by_file(reading).values()
    assert (sql.dialect, sql.text) == ("tsql", "select 1 from shop.${t}")


def test_folders_in_plainly_different_dialects_get_their_own():
    contents = {"lake/a.sql": BIGQUERY, "lake/b.sql": BIGQUERY, "lake/mysql/c.sql": QUERY, "erp/d.sql": TSQL}
    dialects = [sql.dialect for sql in sql_by_file(read(contents)).values()]
    assert dialects == ["bigquery", "bigquery", "bigquery", "tsql"]


def test_an_undecided_root_follows_the_others():
    files = FileSet([named_file("ddl.sql", "create table t (a int)"), named_file("report.sql", TSQL)])
    assert [reading.facts[0].sql.dialect for reading in sql_files.read(files, Options())] == ["tsql", "tsql"]


def test_included_files_get_their_drivers_search_path():
    contents = {
        "etl/all.sql": "set search_path to mart, shop;\n\\i daily/all.sql\n\\i ../../outside.sql",
        "etl/daily/all.sql": "\\ir orders.sql",
        "etl/daily/orders.sql": QUERY,
        "etl/other.sql": QUERY,
    }
    found = sql_by_file(read(contents))
    assert found["etl/daily/orders.sql"].defaults == Defaults(schemas=("mart", "shop"))
    assert found["etl/other.sql"].defaults == Defaults()


def test_one_bad_file_does_not_sink_the_rest():
    reading = read(
        {"a.sql": b"\x7fELF\x01\x02\x03\x04\x05\x06\x00", "b.sql": f"{QUERY}\r\n".encode("utf-16")}
    )
    assert [(problem.file, problem.message) for problem in reading.problems] == [("a.sql", "not a text file")]
    assert isinstance(reading.facts[0], Unreadable)
    assert sql_by_file(reading)["b.sql"].text == f"{QUERY}\n"
