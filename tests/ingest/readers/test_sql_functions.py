import pytest

from graph.core.facts import Code
from ingest.readers import sql_files
from ingest.readers.shared.reading import Options
from tests.support import file_set

# Each with what ends it.
DEFINITIONS = [
    ("postgres", "create or replace function fin.net(a int) returns int as $$ select a; $$ language sql", ";"),
    ("postgres", "create function fin.net(a int) returns int language sql return a - 1", ";"),
    ("postgres", "create function fin.net(a int) returns int begin atomic select a; end", ";"),
    ("postgres", 'create function "Fin"."Net"() returns table (a int) as \'select 1\' language sql', ";"),
    ("redshift", "create function fin.net(a int) returns int stable as $$ return a $$ language plpythonu", ";"),
    ("duckdb", "create macro fin.net(a) as case when a > 0 then a end", ";"),
    ("duckdb", "create or replace macro fin.net(a) as table select * from t where x = a", ";"),
    ("snowflake", "create secure function fin.net(a int) returns int as 'a - 1'", ";"),
    ("bigquery", "create function if not exists `fin.net`(a int64) as (a - 1)", ";"),
    ("bigquery", "create table function fin.net(a int64) as select * from d.t", ";"),
    ("bigquery", 'create function fin.net(a int64) returns int64 language js as """return a;"""', ";"),
    ("tsql", "create or alter function [fin].[net](@a int) returns int as begin set @a = 1; return @a end", "\nGO"),
    ("tsql", "alter function fin.net(@a int) returns table as return (select a from t)", "\nGO"),
    ("mysql", "create definer=`a`@`%` function fin.net(a int) returns int deterministic return a - 1", ";"),
    ("oracle", "create function fin.net(a number) return number is b number; begin return a; end", ";\n/"),
    ("databricks", "create function fin.net(a int) returns int return a - 1", ";"),
    ("trino", "create function fin.net(a int) returns int begin return a; end", ";"),
    ("clickhouse", "create function fin.net as (a) -> a - 1", ";"),
]  # fmt: skip


def code_in(script, dialect):
    (reading,) = sql_files.read(file_set({"f.sql": script}), Options(dialect))
    return [(fact.name, fact.line, fact.text) for fact in reading.facts if isinstance(fact, Code)]


@pytest.mark.parametrize(("dialect", "definition", "end"), DEFINITIONS)
def test_a_function_is_kept_whole_and_without_its_neighbours(dialect, definition, end):
    script = f"select 1 as a;\n{definition}{end}\ncreate view v as select 2 as b;"
    assert code_in(script, dialect) == [("fin.net", 2, definition)]


def test_a_function_between_mysql_delimiters_is_found():
    definition = "create function net(a int) returns int begin set a = 1; return a; end"
    script = f"delimiter //\n{definition}//\ndelimiter ;\nselect 1;"
    assert code_in(script, "mysql") == [("net", 2, definition)]


def test_each_function_of_a_package_stands_alone():
    one, two = (f"function {name}(a number) return number is begin return a; end" for name in ("one", "two"))
    found = code_in(f"create package body p as\n{one};\n{two};\nend;\n/", "oracle")
    assert found[0] == ("one", 2, one)
    assert found[1][:2] == ("two", 3)


@pytest.mark.parametrize(
    "script",
    [
        "-- create function f() returns int return 1\nselect 'create function g()'",
        "create trigger t after insert on a for each row execute function f()",
        "alter function f() owner to admin",
        "create table macro (function int)",
    ],
)
def test_a_mention_of_a_function_defines_none(script):
    assert code_in(script, "postgres") == []
