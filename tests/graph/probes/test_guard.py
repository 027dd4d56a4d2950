import pytest
from sqlglot import exp, parse_one

from graph.probes.guard import Refused, vetted


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "delete from orders"),
        ("postgres", "with gone as (delete from orders returning *) select * from gone"),
        ("postgres", "select * from (with u as (update orders set a = 1 returning a) select a from u) t"),
        ("postgres", "select * into copied from orders"),
        ("postgres", "select * from (select * from orders for update) t"),
        ("postgres", "select nextval('ids')"),
        ("postgres", "select 1 from orders order by pg_sleep(1)"),
        ("postgres", "select set_config('a.b', 'c', false)"),
        ("postgres", "select pg_read_file('notes.txt')"),
        ("postgres", "select ('notes.txt'::text).pg_read_file"),
        ("postgres", "select g.pg_sleep from generate_series(1, 1) g"),
        ("postgres", "select own.lower(a) from orders"),
        ("postgres", "select * from own.generate_series(1, 2)"),
        ("postgres", "select * from orders, lateral own_function(a) f"),
        ("postgres", "select query_to_xml('select 1', true, true, '')"),
        ("postgres", "select * from pg_shadow"),
        ("postgres", "select * from orders where a = $1"),
        ("postgres", "select 1 operator(own.+) 2"),
        ("duckdb", "copy orders to 'out.csv'"),
        ("duckdb", "select * from read_csv('notes.csv')"),
        ("duckdb", "select * from read_parquet('notes.parquet')"),
        ("duckdb", "select * from read_text('notes.txt')"),
        ("duckdb", "select * from 'notes.csv'"),
        ("duckdb", "select * from notes.parquet"),
        ("duckdb", "select * from query('select 1')"),
        ("duckdb", "select * from duckdb_databases"),
        ("duckdb", "select current_setting('temp_directory')"),
        ("duckdb", "select a.nextval() from orders"),
        ("snowflake", "select system$wait(1)"),
        ("snowflake", "select ids.nextval"),
        ("snowflake", "select * from @stage/notes"),
        ("snowflake", "select * from table(result_scan(last_query_id()))"),
        ("snowflake", "select * from identifier('orders')"),
        ("snowflake", "select * from table('orders')"),
        ("snowflake", "select ai_classify(a, ['x']) from orders"),
        ("bigquery", "select * from external_query('c', 'select 1')"),
        ("bigquery", "select * from ml.predict(model m, table orders)"),
        ("bigquery", "select own.remote(a) from orders"),
        ("tsql", "select next value for ids"),
    ],
)
def test_what_could_do_more_than_read_tables_is_refused(dialect, sql):
    with pytest.raises(Refused):
        vetted(parse_one(sql, dialect), dialect)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "with recursive n as (select 1 i union all select i + 1 from n where i < 3) select * from n"),
        ("postgres", "select date_trunc('day', at), extract(epoch from age(at)), p ->> 'k', sum(a) filter (where b) from t group by 1, 2, 3"),
        ("postgres", "select * from generate_series(1, 3) g, lateral jsonb_array_elements('[1]') e"),
        ("duckdb", "select * exclude (a) from t qualify row_number() over (partition by b order by c) = 1"),
        ("snowflake", "select f.value:k::string, iff(a, 1, 0), dateadd(day, -1, b) from t, lateral flatten(input => p) f"),
        ("bigquery", "select safe_divide(a, b), date_trunc(d, week(monday)), s.x from `a-project.d.T` t, unnest(t.items) s"),
    ],
)  # fmt: skip
def test_ordinary_queries_pass(dialect, sql):
    assert isinstance(parse_one(vetted(parse_one(sql, dialect), dialect), dialect), exp.Select)


def test_text_in_names_values_and_comments_stays_text():
    text = "x\"'; drop table orders; --\\"
    query = exp.select(exp.Column(this=exp.Identifier(this=text)), exp.Literal.string(text)).from_("t")
    query.add_comments(["*/ ; drop table orders; /*"])
    for dialect in ("postgres", "duckdb", "snowflake"):
        name, value = parse_one(vetted(query, dialect), dialect).expressions
        assert (name.name.lower(), value.name) == (text, text)


def test_text_that_was_smuggled_into_a_tree_is_caught_on_the_second_reading():
    query = exp.select(exp.Literal(this="1; drop table orders", is_string=False))
    with pytest.raises(Refused, match="single SELECT"):
        vetted(query, "postgres")
