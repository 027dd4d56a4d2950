"""Rows that go to and from files, and columns that change after a table is made."""

import pytest

from graph.core.sql_types import ANY, ColumnDef, Sql, TableSchema
from graph.sql.report import direct_and_indirect
from graph.sql.resolving import resolve
from tests.graph.sql.variants import CATALOG


def sources(write):
    return {
        column.name: {f"{each.table}.{each.column}" for each in column.inputs} for column in write.columns
    }


@pytest.mark.parametrize(
    ("dialect", "text", "path"),
    [
        ("postgres", "copy (select sku from stock) to '/out/a.csv' with csv", "/out/a.csv"),
        ("duckdb", "copy stock (sku) to 's3://me:pw@out/a.csv'", "s3://out/a.csv"),
        ("snowflake", "copy into @out/a.csv from (select sku from stock) header = true", "@out/a.csv"),
        (
            "redshift",
            "unload ('select sku from stock where depot = ''a''') to 's3://a' iam_role 'r'",
            "s3://a",
        ),
        (
            "bigquery",
            "export data options (format = 'CSV', uri = 'gs://a/*') as select sku from stock",
            "gs://a/*",
        ),
        ("spark", "insert overwrite directory '/a' using parquet select sku from stock", "/a"),
        ("mysql", "select sku into outfile '/a' fields terminated by ',' from stock", "/a"),
    ],
)
def test_an_export_writes_a_file_that_the_report_leaves_out(dialect, text, path):
    resolution = resolve(Sql(text, dialect), CATALOG)
    (write,) = resolution.writes
    assert (write.table, sources(write)) == (f"file:{path}", {"sku": {"stock.sku"}})
    assert direct_and_indirect(resolution) == ({}, {})


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        (
            "mysql",
            "load data local infile '/a' into table levels ignore 1 lines (sku, @n) set units = abs(@n)",
        ),
        ("spark", "load data inpath '/a' overwrite into table levels"),
        ("bigquery", "load data into levels from files (format = 'CSV', uris = ['/a'])"),
        ("tsql", "bulk insert levels from '/a' with (format = 'csv')"),
    ],
)
def test_a_load_reads_a_file(dialect, text):
    (write,) = resolve(Sql(text, dialect), CATALOG).writes
    assert sources(write) == {"sku": {"file:/a.sku"}, "units": {"file:/a.units"}}


STANDING = {
    "t": TableSchema(
        (ColumnDef("id", "int", not_null=True), ColumnDef("a", "text"), ColumnDef("b", "text")),
        keys=(("id",),),
    )
}


@pytest.mark.parametrize(
    ("dialect", "text", "columns"),
    [
        ("postgres", "alter table t drop a, add c int", "id b c"),
        ("postgres", "alter table t rename a to c", "id c b"),
        ("mysql", "alter table t change a c text, drop b", "id c"),
        ("tsql", "exec sp_rename 't.a', 'c', 'COLUMN'", "id c b"),
        ("oracle", "alter table t set unused (a, b)", "id"),
        ("databricks", "alter table t drop columns (a, b)", "id"),
        ("databricks", "alter table t change column a c string", "id c b"),
    ],
)
def test_altering_a_table_made_elsewhere_lists_the_columns_that_are_left(dialect, text, columns):
    (write,) = resolve(Sql(text, dialect), STANDING).writes
    assert [column.name for column in write.columns] == columns.split()


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("postgres", "alter table t alter a type date using a::date, alter a set not null"),
        ("mysql", "alter table t modify a date not null"),
        ("oracle", "alter table t modify (a date not null)"),
        ("tsql", "alter table t alter column a date not null"),
    ],
)
def test_a_new_type_replaces_the_old(dialect, text):
    (write,) = resolve(Sql(text, dialect), STANDING).writes
    assert [(each.type.lower(), each.not_null) for each in write.columns] == [
        ("int", True),
        ("date", True),
        ("text", False),
    ]


def test_a_key_follows_its_renamed_column():
    (write,) = resolve(Sql("alter table t rename column id to k", "duckdb"), STANDING).writes
    assert write.keys == (("k",),)


def test_altering_an_unknown_table_claims_no_columns():
    (write,) = resolve(Sql("alter table t drop column a", "duckdb"), {}).writes
    assert [column.name for column in write.columns] == [ANY]
