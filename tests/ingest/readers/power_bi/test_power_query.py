import pytest

from tests.ingest.readers.power_bi.ferries import (
    CONNECTION,
    lineage,
    read,
    rows,
    source,
    statement,
    tile,
    with_query,
)

SHARED = {"shared.tmdl": "".join(f"expression {name} = {source(name)}\n" for name in ("trips", "routes", "repairs"))}  # fmt: skip


def made(query, *columns):
    return with_query(query, *columns, model=SHARED)


@pytest.mark.parametrize(
    ("query", "columns", "expected"),
    [
        ('Table.RenameColumns(routes, {{"port", "sea"}, {"sea", "port"}})', "port", {"west", "north"}),
        ('Table.SelectRows(trips, each [fuel] <> 10 and not ([state] = "cancelled"))', "trip_id", {2, 3}),
        ('Table.SelectRows(trips, (r as record) as logical => r[sailed_on] > #date(2024, 2, 5))', "trip_id", {4}),
        ('Table.AddColumn(trips, "Net fare", each if [fuel] = null then 0 else [fare] - [fuel], type number)', "Net fare", {90, 180, 0, 720}),
        ('let b = Table.RemoveColumns(a, "port"), a = Table.DuplicateColumn(routes, "port", "x") in b', "x", {"Oban", "Wick", "Mull"}),
        ('Table.TransformColumns(routes, {"sea", Text.Upper, type text})', "sea", {"WEST", "NORTH"}),
        ('Table.ReplaceValue(trips, null, 1, Replacer.ReplaceValue, {"fuel"})', "fuel", {1, 10, 20, 80}),
        ('Table.TransformColumnNames(routes, each Text.Proper(Text.Replace(_, "_", " ")))', "Route Id", {1, 2, 3}),
        ('Table.Group(repairs, {"route_id"}, {{"all", each List.Sum([cost]) + Table.RowCount(_)}})', "all", {14, 10}),
        ('Table.SelectColumns(routes, {"route_id"}) & Table.RenameColumns(repairs[[cost]], {"cost", "route_id"})', "route_id", {1, 2, 3, 5, 7, 9}),
        ('Table.NestedJoin(routes, {"route_id"}, repairs, {"route_id"}, "r", JoinKind.LeftAnti)', "port", {"Wick"}),
        ('Table.ExpandTableColumn(Table.NestedJoin(repairs, "route_id", routes, "route_id", "r"), "r", {"port"}, {"r.port"})', "At<r.port", {"Oban", "Mull"}),
        ('let pick = (t, optional n) => Table.SelectRows(t, each [route_id] = 2) in pick(routes)', "port", {"Wick"}),
        ('if Warehouse = "line" then routes else trips', "port", {"Oban", "Wick", "Mull"}),
        (f'Value.NativeQuery({CONNECTION}, "select port#(lf)from mart." & "routes where sea = \'north\';")', "port", {"Wick"}),
        # The query's names are also those of the tile's own CTEs.
        (f'Value.NativeQuery({CONNECTION}, "with made as (select * from routes) select made.sea from made -- all")', "sea", {"west", "north"}),
    ],
    ids=lambda each: each[:40] if isinstance(each, str) else "",
)  # fmt: skip
def test_the_steps_are_replayed(query, columns, expected):
    assert rows(made(query, columns)) == {(each,) for each in expected}


@pytest.mark.parametrize(
    ("query", "dialect", "name"),
    [
        ('Snowflake.Databases("h", "w"){[Name="D", Kind="Database"]}[Data]{[Name="S", Kind="Schema"]}[Data]{[Name="T", Kind="View"]}[Data]', "snowflake", '"D"."S"."T"'),
        ('GoogleBigQuery.Database(){[Name="p-1"]}[Data]{[Name="s", Kind="Schema"]}[Data]{[Name="t", Kind="Table"]}[Data]', "bigquery", "`p-1`.`s`.`t`"),
        ('Sql.Databases("h"){[Name="d"]}[Data]{[Schema="s", Item="t"]}[Data]', "tsql", "[d].[s].[t]"),
        ('Sql.Database("h", "d", [Query="select a from s.t"])', "tsql", "[d].s.t"),
        ('Databricks.Catalogs("h", "p", [Catalog=null]){[Item="t", Schema="s", Catalog="c"]}[Data]', "databricks", "`c`.`s`.`t`"),
        ('MySQL.Database("h", "d"){[Schema="d", Item="t"]}[Data]', "mysql", "FROM `d`.`t`"),
        ('Odbc.Query("driver={PostgreSQL};database=d;pwd=hunter2", "select a from s.t")', "postgres", '"d".s.t'),
        ('Table.PromoteHeaders(Csv.Document(Web.Contents("https://me:hunter2@x.example/a.csv?k=hunter2")))', "duckdb", "'https://x.example/a.csv'"),
    ],
    ids=lambda each: each[:20],
)  # fmt: skip
def test_a_connector_gives_the_dialect_and_the_table(query, dialect, name):
    files = made(query, "a")
    found = statement(files)
    assert (found.sql.dialect, found.gap) == (dialect, "")
    assert name in found.sql.text
    assert "hunter2" not in repr(read(files))


def test_a_cte_never_hides_a_warehouse_table():
    query = f'Value.NativeQuery({CONNECTION}, "select a from made join routes using (b)")'
    assert '"Made 2" AS (' in statement(made(query, "a")).sql.text


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ('Table.AddColumn(trips, "a", each try Number.Mod([fare], [fuel]) otherwise 0)', "trips.fare trips.fuel"),
        ('Table.SplitColumn(routes, "port", Splitter.SplitTextByDelimiter(" "), {"a", "b"})', "routes.port"),
        ('Table.Unpivot(trips, {"fare", "fuel"}, "kind", "a")', "trips.fare trips.fuel"),
        ('Table.FromList(List.Dates(List.Min(trips[sailed_on]), 9, #duration(1, 0, 0, 0)), null, {"a"})', "trips.sailed_on"),
    ],
)  # fmt: skip
def test_a_step_that_is_partly_read_keeps_its_columns_and_says_so(query, values):
    files = made(query, "a")
    assert lineage(files)[0] == set(values.split())
    assert "Power Query" in tile(files).unread[0]
    assert not statement(files).gap


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("Table.Transpose(routes)", "Table.Transpose is not read"),
        ('Table.RenameColumns(routes, {"a", "b"})', "has removed or renamed the column a"),
        ('Table.UnpivotOtherColumns(trips, {"trip_id"}, "kind", "a")', "unpivots columns that it does not name"),
        ('Table.FromRecords(Json.Document(Web.Contents("https://x.example", [Headers=[Key="hunter2"]])))', "Json.Document"),
        ('Table.SelectRows(Salesforce.Data("hunter2"), each true)', "Salesforce.Data is not read"),
        (f'Value.NativeQuery({CONNECTION}, "call refresh()")', "does not parse as one SELECT"),
        ('let a = "hunter2" "hunter2" in a', "the Power Query of Made does not parse"),
        ("let a = b, b = a in a", "defined by itself"),
        ("let f = (n) => @f(n) + @f(n) + @f(n) in f(1)", "expand to over"),
    ],
    ids=lambda each: each[:30],
)  # fmt: skip
def test_a_query_that_cannot_be_followed_is_a_gap_with_its_reason(query, reason):
    files = made(query, "a")
    assert reason in statement(files).gap
    assert "hunter2" not in repr(read(files))


def test_a_long_run_of_steps_is_read():
    steps = "".join(
        f's{n + 1} = Table.ReplaceValue(s{n}, "{n}", "x", Replacer.ReplaceValue, {{"port"}}), '
        for n in range(120)
    )
    assert lineage(made(f"let s0 = routes, {steps} last = s120 in last", "port"))[0] == {"routes.port"}


def test_a_parameter_with_no_value_takes_the_users_or_else_its_default():
    blank = 'expression Warehouse = null meta [IsParameterQuery=true, IsParameterQueryRequired=true, DefaultValue="dev"]'
    files = with_query(source("routes"), "port", model={"expressions.tmdl": blank})
    assert '"dev"."mart"' in statement(files).sql.text
    assert "given their defaults: Warehouse" in read(files)[0].notes[0]
    assert '"live"."mart"' in statement(files, variables={"Warehouse": "live"}).sql.text
