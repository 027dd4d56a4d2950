import pytest

from graph.sql import detect_dialect, dialect_named


@pytest.mark.parametrize(
    ("spelling", "dialect"),
    [
        ("PostgreSQL", "postgres"),
        ("postgresql+psycopg2", "postgres"),
        ("SQL Server", "tsql"),
        ("bigquery-cloud-sdk", "bigquery"),
        ("mariadb", "mysql"),
        ("athena", "athena"),
        ("ansi", ""),
        ("mongo", None),
    ],
)
def test_dialects_are_known_by_their_other_names(spelling, dialect):
    assert dialect_named(spelling) == dialect


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("bigquery", "select safe_cast(a as int64) from `p.d.t`"),
        ("snowflake", "select iff(a, 1, 0), v:b::string from t qualify row_number() over (order by a) = 1"),
        ("postgres", "select distinct on (a) a::text from t"),
        ("redshift", "create table t distkey(a) as select getdate() as a"),
        ("tsql", "select top 5 [a] from [dbo].[t]"),
        ("databricks", "select a from t lateral view explode(b) x as a"),
        ("trino", "select approx_distinct(json_extract_scalar(a, '$.b')) from t"),
        ("duckdb", "select * exclude (a) from read_parquet('t.parquet')"),
        ("mysql", "create table `t` (a int auto_increment) engine=InnoDB"),
        ("clickhouse", "create table t (a UInt64) engine = MergeTree order by a"),
        ("oracle", "create table t (a varchar2(5))"),
        ("", "select a from t -- was int64, with (nolock)\nwhere b = 'varchar2'"),
    ],
)
def test_a_dialect_is_detected_from_what_is_peculiar_to_it(dialect, text):
    assert detect_dialect([text]).dialect == dialect


def test_the_path_decides_where_the_sql_does_not():
    found = detect_dialect(["select a::text from t"], ["etl_duckdb/t.sql"])
    assert (found.dialect, found.reason) == ("duckdb", 'the path says "duckdb"')


def test_the_sql_overrules_a_path_that_names_the_source_system():
    assert detect_dialect(["select iff(a, 1, 0) from t"], ["staging/mysql/t.sql"]).dialect == "snowflake"
