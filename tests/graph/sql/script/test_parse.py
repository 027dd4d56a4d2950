import random
import re
from pathlib import Path

import pytest
import sqlglot
import yaml
from sqlglot import exp

from graph.core.sql_types import UNKNOWN_FUNCTION, Defaults
from graph.sql.script import includes, limits, parse_script

CASES = yaml.safe_load(Path(__file__).with_name("scripts.yaml").read_text())
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def parse(text, dialect=""):
    return parse_script(text, dialect, Defaults())


@each_case
def test_a_script_comes_to_its_statements(case):
    dialect = case.get("dialect", "")
    found = parse(case["script"], dialect)
    assert len(found) == len(case["statements"])
    for statement, expected in zip(found, case["statements"], strict=True):
        if expected[0] in "!~":
            assert expected[2:] in statement.error
            assert statement.dynamic == (expected[0] == "~")
        else:
            assert statement.tree == sqlglot.parse_one(expected.removeprefix("?"), read=dialect)
            assert statement.conditional == (expected[0] == "?")


@each_case
def test_a_statements_stretch_of_text_parses_alone_to_the_same(case):
    text, dialect = case["script"], case.get("dialect", "")
    for statement in parse(text, dialect):
        alone = parse(text[statement.start : statement.end], dialect)
        assert statement.tree in [each.tree for each in alone]


@each_case
def test_damaged_scripts_are_reported_statement_by_statement(case):
    chance = random.Random(7)
    for _ in range(40):
        pieces = re.findall(r"\w+|\W", case["script"])
        at = chance.randrange(len(pieces))
        pieces[at : at + chance.choice((1, 3, len(pieces)))] = chance.choice(("", "(", ")", "'", ";", ","))
        text = "".join(pieces)
        for statement in parse(text, case.get("dialect", "")):
            assert "could not be read (" not in statement.error, text
            assert 0 <= statement.start < statement.end <= len(text)


@pytest.mark.parametrize(
    ("dialect", "text", "database", "schemas"),
    [
        ("snowflake", "use database a; use schema b; use role r; use warehouse w", "a", ("b",)),
        ("snowflake", "use a.b; use c", "c", ()),
        ("tsql", "USE [Shop]\nGO\n", "shop", ()),
        ("mysql", "use `shop`", "", ("shop",)),
        ("databricks", "use catalog a; use database b", "a", ("b",)),
        ("trino", "use a.b", "a", ("b",)),
        ("postgres", 'set search_path to "$user", Mart, public', "", ("mart", "public")),
        ("postgres", "set search_path = a; reset search_path", "", ()),
        ("postgres", "select pg_catalog.set_config('search_path', 'a, b', false)", "", ("a", "b")),
        ("postgres", "create procedure p() set search_path = a as $$ begin end $$", "", ()),
        ("oracle", "alter session set current_schema = mart", "", ("mart",)),
        ("bigquery", "set @@dataset_project_id = 'p'; set @@dataset_id = 'd'", "p", ("d",)),
    ],
)
def test_defaults_follow_the_session(dialect, text, database, schemas):
    [statement] = parse(f"{text}; select 1", dialect)
    assert statement.defaults == Defaults(database, schemas)


@pytest.mark.parametrize(
    "text",
    [
        "selct a from b",
        "orders",
        "select",
        "select a from t where",
        "insert into t",
        "update t set a",
        "merge into t using s on t.a = s.a",
        "create table t as",
        "create table t as selct a from b",
        "create table t (a int, b",
        "create table t (a int b int)",
        "create table t (a int) selct a from b",
        "create tabel t as select a from b",
        "(1 + 2",
        "/* never closed",
    ],
)
@pytest.mark.parametrize("dialect", ["", "postgres", "snowflake", "tsql"])
def test_broken_sql_is_an_error_on_its_line(text, dialect):
    sound, broken = parse(f"delete from a;\n\n{text}", dialect)
    assert sound.tree
    assert (broken.tree, broken.error_line) == (None, 3)
    assert broken.error.startswith("does not parse")
    assert not re.search("\x1b|<Token|<class", broken.error)


def test_what_does_not_parse_still_shows_its_tables():
    [statement] = parse(
        "create view mart.v as with c as (select extract(day from d) from shop.a, shop.b)\n"
        "select ??? !! from c join `p.d.t` on 1 = 1",
        "bigquery",
    )
    assert (statement.creates, statement.reads) == (("mart.v",), ("shop.a", "shop.b", "p.d.t"))


def test_dynamic_sql_shows_the_tables_that_its_pieces_name():
    [statement] = parse(
        "do $$ begin execute format('insert into mart.t select %I from shop.a join %I', c, t); end $$",
        "postgres",
    )
    assert (statement.dynamic, statement.modifies, statement.reads) == (True, ("mart.t",), ("shop.a",))


def test_parameters_and_variables_are_in_scope_only_in_their_routine():
    inside, outside = parse(
        "create procedure p(in since date) as $$ declare n int; begin delete from a; end $$; delete from b",
        "postgres",
    )
    assert (inside.variables, outside.variables) == ({"since", "n"}, set())


def test_lines_are_those_of_the_whole_script():
    text = "\\echo x\r\ndo $$ begin\r\ninsert into t select {{ f(\r\n1) }} as a,\r\nb from s; end $$"
    [statement] = parse(text, "postgres")
    lines = {name.name: name.meta["line"] for name in statement.tree.find_all(exp.Identifier)}
    assert (statement.line, lines) == (3, {"t": 3, "a": 4, "b": 5, "s": 5})


@pytest.mark.parametrize(
    "text",
    [
        "select {{ columns }} from t",
        "select {{ to_date('a') }} as day from t",
        "select t.{{ name }} from t",
        "select amount_${currency} from t",
        "select a {{ more_columns() }} from t",
        "select a from {{ table }}",
        "select a from t where a > 1 {{ filters }}",
        "select a from t where a = {{ lookup('b') }}",
        "create table t as {% include 'body.sql' %}",
        "{{ whole_query() }}",
    ],
)
def test_a_placeholder_that_could_hide_columns_is_unknown(text):
    [statement] = parse(text)
    assert UNKNOWN_FUNCTION in [call.name for call in statement.tree.find_all(exp.Anonymous)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("select * from (" * 20_000 + "select 1" + ") a" * 20_000, "levels deep"),
        ("select " + "case when a then " * 200 + "1" + " end" * 200, "levels deep"),
        ("select cast(a as " + "array<" * 20_000 + "int" + " >" * 20_000 + ")", "levels deep"),
        ("select 1 from a " + "join b " * 20_000, "chains more than"),
        ("select " + "date(" * 40 + "a" + ")" * 40, "too long to parse"),
        ("select " + "not " * 5_000 + "a", "too deeply"),
    ],
    ids=["subqueries", "cases", "types", "joins", "backtracking", "operators"],
)
def test_deep_nesting_is_refused_and_the_rest_goes_on(text, reason):
    refused, sound = parse(f"{text}; select 1", "duckdb")
    assert reason in refused.error
    assert sound.tree


def test_a_huge_script_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CODE_CHARACTERS", 10)
    [refused] = parse("select a from somewhere")
    assert "over the limit of 10" in refused.error


def test_a_long_union_is_read():
    [statement] = parse(" union all ".join(["select a from t"] * 3_000))
    assert sum(1 for _ in statement.tree.find_all(exp.Select)) == 3_000


def test_rows_of_constants_are_not_parsed_but_a_subquery_among_them_is():
    rows = "(1, 'it''s', null),\n" * 5_000
    first, last = parse(f"insert into t (a, b, c) values {rows}(2, (select b from s), now());\ndelete from u")
    assert len(first.tree.expression.expressions) == 2
    assert last.line == 5_002


def test_a_driver_says_which_defaults_each_included_file_gets():
    text = "\\i first.sql\nset search_path to mart;\n-- \\i unused.sql\n\\ir 'sub/second.sql'\n"
    found = includes(text, "postgres", Defaults())
    assert found == [("first.sql", Defaults()), ("sub/second.sql", Defaults(schemas=("mart",)))]
