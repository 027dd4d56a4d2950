import re

import pytest

from graph.core.sql_types import Defaults, Outline, Sql
from graph.sql.plain_query import tables_read
from graph.sql.resolving import resolve
from graph.sql.script import parse_script
from graph.sql.statements.run import run_statements
from graph.sql.units import split_units
from tests.graph.sql.variants import CASES, CATALOG, read_variants


def outlines(text, dialect="postgres", **options):
    return [(unit.line, unit.outline) for unit in split_units(Sql(text, dialect, **options))]


def test_independent_statements_are_units_of_their_own():
    text = "drop table a;\ncreate table a as select * from s;\nselect 1;\n\ninsert into b select * from a"
    assert outlines(text) == [(2, Outline(("a",), (), ("s",))), (5, Outline((), ("b",), ("a", "b")))]


@pytest.mark.parametrize(
    "text",
    [
        "create temp table w as select * from s; grant all on w to x; create table t as select * from w",
        "create table nxt as select * from s; drop table t; alter table nxt rename to t",
        "create table w as select * from s; create table t as select * from w; drop table w",
        "create table t as select a, b from s; alter table t drop column b",
    ],
)
def test_statements_that_need_each_other_stay_together(text):
    assert outlines(text) == [(1, Outline(("t",), (), ("s",)))]


def test_a_procedure_is_one_unit():
    text = "create procedure p as begin insert into a (x) select x from s; delete from b where x = 1 end"
    ((_, outline),) = outlines(text, "tsql")
    assert outline.modifies == ("a", "b")


def test_a_unit_carries_the_search_path_and_needs_each_entry():
    (unit,) = split_units(Sql("set search_path to a, b;\ncreate table t as select * from s", "postgres"))
    assert unit.sql.defaults == Defaults(schemas=("a", "b"))
    assert unit.outline == Outline(("a.t",), (), ("a.s", "b.s"))


@pytest.mark.parametrize("text", ["with c as (select * from s) select * from c", "select a,, from s where ("])
def test_a_bare_or_broken_select_creates_the_target(text):
    ((_, outline),) = outlines(text, target="model")
    assert (outline.creates, outline.needs, bool(outline.error)) == (("model",), ("s",), ",," in text)


def test_an_errors_line_counts_from_its_unit():
    _, (line, outline) = outlines("create table a (x int);\n\ncreate table b as\nselect (x from a")
    assert (line, outline.error.line) == (3, 2)


def test_a_table_loaded_and_swapped_in_resolves_alone_as_in_its_script():
    text = "insert into totals select id, tax, status from orders; alter table live swap with totals"
    (unit,) = split_units(Sql(text, "snowflake"))
    assert resolve(unit.sql, CATALOG) == resolve(Sql(text, "snowflake"), CATALOG)


def test_a_plain_querys_outline_names_what_tracing_it_looks_up():
    compared = 0
    for variant in (each for path in CASES.glob("*.txt") for each in read_variants(path)):
        made = re.fullmatch(r"create (?:table|view) \w+ as ([^;]*)", variant.sql.text)
        sql = Sql(made[1] if made else "", variant.sql.dialect, Defaults("db", ("a", "b")), "model")
        statements = parse_script(sql.text, sql.dialect, sql.defaults)
        if statements and tables_read(statements[0].tree, sql.dialect) is not None:
            (unit,) = split_units(sql)
            assert set(unit.outline.needs) == set(run_statements(sql, statements, {}).needs), sql.text
            compared += 1
    assert compared > 200
