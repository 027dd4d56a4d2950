"""Roles, lines, partial schemas and blind spots: what the stored edges say beyond their ends."""

import pytest

from graph.core.sql_types import ANY, ROWS, Action, ColumnDef, Defaults, Role, Shape, Sql, TableSchema
from graph.sql.bind import limits
from graph.sql.report import direct_and_indirect
from graph.sql.resolving import resolve
from graph.sql.statements import creates
from tests.graph.sql.variants import CATALOG


def write(text, dialect="duckdb", catalog=CATALOG, target="t", **options):
    (only,) = resolve(Sql(text, dialect, target=target, **options), catalog).writes
    return only


def roles(inputs):
    return {(f"{each.table}.{each.column}", each.role.value) for each in inputs}


def column(result, name):
    return next(each for each in result.columns if each.name == name)


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [
        ("tax", "tax", {("orders.tax", "copied")}),
        ("tax as n", "n", {("orders.tax", "renamed")}),
        ("tax + 1 as tax", "tax", {("orders.tax", "computed")}),
        ("sum(tax) as n", "n + 1 as m", {("orders.tax", "aggregated")}),
        ("tax, id", "max(tax) + id as m", {("orders.tax", "aggregated"), ("orders.id", "computed")}),
        ("tax", "lag(tax) over () as m", {("orders.tax", "computed")}),
        ("tax", "count(*) as m", {("orders.", "aggregated")}),
        ("1 as one", "one", set()),
    ],
)
def test_a_role_is_the_strongest_of_its_steps(inner, outer, expected):
    result = write(f"with a as (select {inner} from orders) select {outer} from a")
    assert roles(result.columns[0].inputs) == expected


def test_each_clause_gives_the_rows_its_own_role():
    result = write(
        "select distinct on (sku) sku from lines join orders on id = order_id where qty > 0 "
        "group by sku, tax order by max(price)"
    )
    assert roles(result.rows) == {
        ("lines.", "rows"), ("orders.", "rows"), ("orders.id", "join"), ("lines.order_id", "join"),
        ("lines.qty", "filter"), ("lines.sku", "group"), ("orders.tax", "group"), ("lines.sku", "distinct"),
        ("lines.price", "order"),
    }  # fmt: skip


def test_lines_cover_every_expression_on_the_path_and_no_other():
    result = write(
        """with priced as (
          select
            id,
            case
              when status = 'paid'
              then amount
            end as net,
            tax
          from orders
          where tax > 0
            and id > 0
        ), passed as (
          select * from priced
        )
        select
          id,
          round(
            net * 2, 1) as doubled
        from passed"""
    )
    assert column(result, "id").inputs[0].lines == (3, 13, 16)
    assert {each.lines for each in column(result, "doubled").inputs} == {(4, 5, 6, 7, 13, 17, 18)}
    assert {each.column: each.lines for each in result.rows} == {ROWS: (9, 13, 19), "tax": (10,), "id": (11,)}


def test_lines_follow_a_value_through_a_temporary_table():
    result = write("create temp table w as\nselect tax from orders;\ncreate table t as\nselect tax from w")
    assert result.columns[0].inputs[0].lines == (2, 4)


@pytest.mark.parametrize(
    ("text", "implied"),
    [
        ("select distinct sku from lines", {("lines.sku", "distinct")}),
        ("select sku from lines union select 'none'", {("lines.sku", "distinct")}),
        (
            "select id from orders intersect select ref from web",
            {("orders.id", "filter"), ("web.ref", "filter")},
        ),
        ("select cart_id from carts, unnest(tags)", {("carts.tags", "join")}),
    ],
)
def test_what_decides_rows_without_a_clause_is_stored_but_not_reported(text, implied):
    resolution = resolve(Sql(text, "duckdb", target="t"), CATALOG)
    assert roles(each for each in resolution.writes[0].rows if each.implied) == implied
    assert direct_and_indirect(resolution)[1] == {"t": []}


def test_a_scalar_subquerys_filter_is_an_input_of_its_column_alone():
    result = write("select tax, (select max(qty) from lines where order_id = id) as n from orders")
    assert {each.column for each in column(result, "n").inputs if each.implied} == {"order_id", "id"}
    assert roles(result.rows) == {("orders.", "rows"), ("lines.", "rows")}


def test_a_column_that_nothing_uses_makes_no_edge_but_is_remembered():
    result = write(
        "with a as (select * from orders),\nb as (select id, tax * 2 as n from a) select id from b"
    )
    assert roles(result.columns[0].inputs) == {("orders.id", "copied")}
    assert [(each.column, each.lines) for each in result.unused] == [("tax", (2,))]


def test_a_name_that_two_unknown_tables_may_have_is_marked_ambiguous():
    result = write("select x, y, a.y as z from a join b on a.k = b.k", catalog={})
    assert {(each.table, each.ambiguous) for each in column(result, "x").inputs} == {("a", True), ("b", True)}
    assert {(each.table, each.ambiguous) for each in column(result, "y").inputs} == {("a", False)}


def test_a_star_over_a_partly_known_table_keeps_a_place_for_the_rest():
    catalog = {"a": TableSchema((ColumnDef("k", "int"),), complete=False)}
    known, rest = write("select * exclude (secret) from a", catalog=catalog).columns
    assert (known.name, known.type, rest.name) == ("k", "int", ANY)
    assert [(each.column, each.role, each.skips) for each in rest.inputs] == [(ANY, Role.COPIED, ("secret",))]


def test_a_column_that_the_only_table_lacks_keeps_its_edge_and_is_a_blind_spot():
    result = write("with a as (select * from orders)\nselect gone from a")
    assert roles(result.columns[0].inputs) == {("orders.gone", "copied")}
    assert [(each.line, each.message) for each in result.blind_spots] == [(2, "orders has no column gone")]


def test_a_column_that_several_tables_lack_is_a_gap():
    (gone,) = write("select gone from orders, lines").columns
    assert gone.gap == "none of orders, lines has a column gone"
    assert roles(gone.inputs) == {("orders.*", "unknown"), ("lines.*", "unknown")}


def test_an_unknown_macro_costs_only_its_own_column():
    result = write("with a as (select id, walkback_unknown('no macro m', tax) as n from orders) from a")
    assert (column(result, "id").gap, column(result, "n").gap) == ("", "no macro m")
    assert roles(column(result, "n").inputs) == {("orders.tax", "computed"), ("orders.*", "unknown")}
    assert [each.message for each in result.blind_spots] == ["no macro m"]


def test_an_unknown_macro_that_nothing_uses_costs_nothing():
    assert not write("select id from (select id, walkback_unknown('m') as n from orders)").blind_spots


@pytest.mark.parametrize(
    "text",
    [
        "select n from (select id, walkback_unknown('why') from orders)",
        "select n from walkback_unknown('why') as u",
    ],
)
def test_a_name_may_come_from_unknown_columns_or_an_unknown_table(text):
    assert write(text).columns[0].gap == "why"


def test_columns_matched_by_position_to_an_unknown_star_are_gaps():
    result = write("insert into levels select * from elsewhere")
    assert [bool(each.gap) for each in result.columns] == [True, True]


@pytest.mark.parametrize(
    ("dialect", "names"),
    [
        ("postgres", ["id", "id_1", "count", "sum", "?column?"]),
        ("bigquery", ["id", "id_1", "f0_", "f1_", "f2_"]),
        ("trino", ["id", "id_1", "_col2", "_col3", "_col4"]),
        ("mysql", ["id", "id_1", "count(*)", "sum(tax)", "id + 1"]),
    ],
)
def test_unnamed_and_repeated_columns_get_distinct_names(dialect, names):
    result = write("select id, id, count(*), sum(tax), id + 1 from orders group by id", dialect)
    assert [each.name for each in result.columns] == names


def test_ddl_gives_types_keys_and_not_null():
    result = write(
        "create table t (id int primary key, a text not null, b numeric(8, 2), unique (a, b));"
        "alter table t add column c date; create unique index on t (c);"
        "create unique index on t (b) where b > 0",
        "postgres",
    )
    assert result.action is Action.DEFINE
    assert [(each.name, each.type, each.not_null) for each in result.columns] == [
        ("id", "int", True), ("a", "text", True), ("b", "decimal(8, 2)", False), ("c", "date", False),
    ]  # fmt: skip
    assert result.keys == (("id",), ("a", "b"), ("c",))


def test_only_a_plain_view_is_evaluated_on_reading():
    assert write("create view t as select 1 as a", "postgres").view
    assert not write("create materialized view t as select 1 as a", "postgres").view


def test_a_table_is_read_from_the_first_schema_that_has_it():
    result = write("select amount, x from orders, absent", defaults=Defaults(schemas=("work", "old")))
    assert [each.inputs[0].table for each in result.columns] == ["old.orders", "work.absent"]


def test_the_last_bare_select_is_the_target():
    assert [each.name for each in write("select id from orders; select tax from orders").columns] == ["tax"]
    assert not resolve(Sql("select id from orders"), CATALOG).writes


@pytest.mark.parametrize(
    ("dialect", "text", "name"),
    [
        ("duckdb", "select a from read_parquet('raw/*.parquet')", "raw/*.parquet"),
        ("duckdb", "select a from 'Raw/A.csv'", "Raw/A.csv"),
        (
            "duckdb",
            "select a from read_csv(['s3://me:pw@raw/a.csv?sig=1'])",
            "s3://raw/a.csv",
        ),
        ("spark", "select a from parquet.`/raw/a`", "/raw/a"),
        ("snowflake", "copy into t (a) from @landing/a file_format = (type = csv)", "@landing/a"),
        ("snowflake", "copy into t (a) from (select $1:a from @landing/a)", "@landing/a"),
        ("redshift", "copy t (a) from 's3://raw/a' iam_role 'role' csv", "s3://raw/a"),
        ("bigquery", "create external table t (a int64) options (uris = ['gs://raw/a'])", "gs://raw/a"),
        ("spark", "create external table t (a int) location 's3://raw/a'", "s3://raw/a"),
    ],
)
def test_a_file_is_read_as_a_node_of_its_own(dialect, text, name):
    result = write(text, dialect)
    assert {each.table for each in (*column(result, "a").inputs, *result.rows)} == {f"file:{name}"}


def test_a_tiles_shape_is_found_through_its_ctes():
    text = """
        with paid as (select * from orders where status = 'paid' and tax > 0),
        unused as (select max(qty) from lines where qty > 1),
        daily as (select placed_on, sum(amount) as net from paid group by 1)
        select * from daily where net > 0"""
    assert write(text, target="tile:Sales/Net").shape == Shape(
        ("SUM(amount)",), ("net > 0", "status = 'paid'", "tax > 0"), ("placed_on",)
    )
    assert write(text).shape is None


def test_sql_that_does_not_parse_keeps_its_tables():
    result = write("create table t as select a b c from orders join lines")
    assert roles(result.columns[0].inputs) == {("orders.*", "unknown"), ("lines.*", "unknown")}
    assert "does not parse" in result.blind_spots[0].message


def test_a_fault_of_ours_is_a_blind_spot_and_the_script_goes_on(monkeypatch):
    monkeypatch.setattr(creates, "fill", None)
    text = "create table t as select id from orders; insert into levels select sku, qty from lines"
    broken, sound = resolve(Sql(text), CATALOG).writes
    assert roles(broken.columns[0].inputs) == {("orders.*", "unknown")}
    assert "could not trace" in broken.blind_spots[0].message
    assert not sound.blind_spots


@pytest.mark.parametrize(
    "text",
    [
        " union all ".join(["select tax from orders"] * 1500),
        "select " + " + ".join(["tax"] * 3000) + " as tax from orders",
        "with c0 as (select tax from orders)"
        + "".join(f", c{n + 1} as (select a.tax + b.tax as tax from c{n} a, c{n} b)" for n in range(400))
        + " select * from c400",
    ],
    ids=["unions", "sums", "ctes"],
)
def test_long_chains_are_traced(text):
    result = write(text)
    assert [(each.table, each.column) for each in result.columns[0].inputs] == [("orders", "tax")]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("with c as ({0}) select * from c a, c b", "more than 20,000 columns"),
        ("with recursive {1} as (from ({0}) union all from {1}) from {1}", "steps"),
    ],
)
def test_work_that_doubles_with_each_step_is_refused(step, reason, monkeypatch):
    monkeypatch.setattr(limits, "MOST_STEPS", 100_000)
    text = "select tax from orders"
    for depth in range(18):
        text = step.format(text, f"r{depth}")
    result = write(text)
    assert reason in result.blind_spots[0].message
    assert roles(result.columns[0].inputs) == {("orders.*", "unknown")}


def test_an_ordered_set_aggregate_reads_its_key_and_not_the_rows():
    result = write("select percentile_cont(0.5) within group (order by tax) as mid from orders", "postgres")
    assert roles(column(result, "mid").inputs) == {("orders.tax", "aggregated")}
