"""Shelves, filters, sets and tables, run on DuckDB."""

from datetime import date

import pytest

from graph.sql.resolving import resolve
from tests.ingest.readers.tableau.bookshop import (
    GENRE,
    PRICE,
    TOWN,
    calculated,
    custom_sql,
    equal,
    everything,
    join,
    keep,
    lineage,
    members,
    on,
    parameters,
    rows,
    sheet,
    source,
    step,
    table,
    tag,
    tile,
    within,
    workbook,
)

BUYER = "none:Buyer:ok"
DEAREST = step("order", everything(BUYER), direction="DESC", expression="SUM([Price])")
TOTALS = {
    "members": (keep(GENRE, members(GENRE, '"poetry"', "%null%", r'"it' + "'" + r's 5\%"')), 50),
    "all members": (keep(GENRE, everything(GENRE)), 100),
    "exclusion keeps nulls": (keep(GENRE, step("except", everything(GENRE), members(GENRE, '"crime"'))), 50),
    "null excluded": (
        keep(GENRE, step("except", everything(GENRE), members(GENRE, '"crime"', "%null%"))),
        45,
    ),
    "run of members": (keep(GENRE, step("range", level=f"[{GENRE}]", from_='"d"', to='"q"')), 45),
    "pairs": (keep("Pairs", step("crossjoin", members(GENRE, '"crime"'), members(BUYER, 2))), 40),
    "wildcard": (keep(GENRE, step("filter", everything(GENRE), expression="CONTAINS([Genre], 'oe')")), 25),
    "condition": (keep(GENRE, step("filter", everything(GENRE), expression="COUNT([Id]) > 1")), 50),
    "top": (keep(BUYER, step("end", DEAREST, count="[Parameters].[N]", end="top")), 80),
    "bottom": (keep(BUYER, step("end", DEAREST, count=1, end="bottom")), 20),
    "top before other filters": (
        keep(BUYER, step("end", DEAREST, count=1, end="top")) + within("none:Price:qk", high=30),
        5,
    ),
    "range": (within("none:Price:qk", 10, 25), 55),
    "range or null": (within(BUYER, 2, included="in-range-or-null"), 65),
    "dates": (within("none:Sold:qk", "#2024-01-31#", "#2024-02-01 02:00:00#"), 65),
    "month and year": (keep("my:Sold:ok", members("my:Sold:ok", 202401)), 35),
    "relative": (
        keep("none:Sold:qk", kind="relative-date", period_type="day", first_period=-2, last_period=0),
        20,
    ),
    "set": (keep("Best"), 45),
    "out of a set": (keep("io:Best:nk", members("io:Best:nk", "false")), 55),
}


@pytest.mark.parametrize("case", TOTALS)
def test_a_filter_keeps_its_rows(case):
    view, total = TOTALS[case]
    best = tag("group", step("end", DEAREST, count=1, end="top"), name="[Best]")
    assert rows(workbook(sheet(PRICE, view=view), source(best) + parameters(N=2))) == {(total,)}


def test_filters_on_summaries_and_table_calculations_come_last():
    assert rows(workbook(sheet(GENRE, PRICE, view=within(PRICE, 25)))) == {("crime", 50), ("poetry", 25)}
    share = "pcto:sum:Price:qk"
    assert rows(workbook(sheet(GENRE, share, view=within(share, 0.3)))) == {("crime", 0.5)}


def test_filters_of_the_data_source_the_extract_and_all_sheets_apply():
    extract = tag("extract", within("[Price]", 10), enabled="true")
    shared = tag("shared-views", tag("shared-view", within("none:Id:qk", 2), within(BUYER, 9), name="shop"))
    view = tag("slices", tag("column", on("none:Id:qk")))
    assert rows(workbook(sheet(PRICE, view=view), source(within("[Price]", high=30), extract), shared)) == {
        (45,)
    }


def test_a_filter_from_another_data_source_acts_on_its_target():
    view = keep(
        on("none:Kind:nk", "other"), members("none:Kind:nk", '"crime"'), tag("target", field=on(GENRE))
    )
    assert rows(workbook(sheet(PRICE, view=view))) == {(50,)}


def test_an_action_offers_its_sheets_dimensions_as_filters():
    command = tag("command", tag("param", name="target", value="Board"), command="tsc:tsl-filter")
    action = tag("actions", tag("action", tag("source", worksheet="Genres"), command))
    board = tag("dashboards", tag("dashboard", tag("zones", tag("zone", name="Sheet")), name="Board"))
    text = workbook(sheet(PRICE) + sheet(GENRE, PRICE, name="Genres"), None, action, board)
    assert rows(text) == {(100,)}
    assert lineage(tile(text)[1]) == ({"sales.price"}, {"sales.genre"}, [])


def test_measure_values_are_those_that_the_filter_lists():
    view = keep(
        ":Measure Names", members(":Measure Names", *(f'"{on(each)}"' for each in (PRICE, "ctd:Genre:qk")))
    )
    assert rows(workbook(sheet(":Measure Names", "Multiple Values", view=view))) == {(100, 3)}


def test_a_calculation_can_live_in_its_sheet_alone():
    view = tag("datasource-dependencies", calculated("Twice: net", "[Price] * 2"), datasource="shop")
    found = rows(workbook(sheet("tdy:Sold:ok", "max:Twice: net:qk", view=view + within("none:Id:qk", 1, 1))))
    assert found == {(date(2024, 1, 5), 20)}


@pytest.mark.parametrize(("kind", "total"), [("inner", 80), ("left", 100)])
def test_a_join_decides_rows_even_where_the_sheet_shows_none_of_its_columns(kind, total):
    text = workbook(sheet(PRICE), source(relation=join(table("sales"), table("buyers"), kind)))
    assert rows(text) == {(total,)}
    assert lineage(tile(text)[1]) == ({"sales.price"}, {"sales.buyer_id", "buyers.id"}, [])


def related(*pills):
    """Sales, related to the join of buyers with themselves."""
    pairs = join(table("buyers"), table("again", "[main].[buyers]"), on=("[buyers].[id]", "[again].[id]"))
    objects = (
        tag(
            "object",
            tag("properties", relation, context=""),
            tag("properties", table("Extract"), context="extract"),
            id=key,
        )
        for key, relation in (("S", table("sales")), ("B", pairs))
    )
    ends = tag("first-end-point", object_id="S") + tag("second-end-point", object_id="B")
    relationships = tag("relationships", tag("relationship", equal("[Buyer]", "[Id (buyers)]"), ends))
    graph = tag("_.fcp.ObjectModel.true...object-graph", tag("objects", *objects), relationships)
    return workbook(sheet(*pills), source(graph, relation=tag("relation", type="collection")))


def test_a_relationship_is_followed_only_when_it_is_used():
    node, alone = tile(related(PRICE))
    assert (lineage(alone), node.approximate) == (({"sales.price"}, set(), []), False)
    assert rows(related(TOWN, PRICE)) == {("Oslo", 35), ("Rome", 45), (None, 20)}
    assert rows(related("[shop].[__tableau_internal_object_id__].[cnt:B:qk]")) == {(3,)}


def test_a_union_lines_columns_up_by_name():
    union = tag("relation", table("sales"), table("old_sales"), type="union", name="both")
    fields = {"Price": ("both", "price", "integer"), "From": ("both", "Table Name", "string")}
    found = rows(workbook(sheet("none:From:nk", PRICE), source(relation=union, fields=fields)))
    assert found == {("sales", 100), ("old_sales", 7)}


def test_custom_sql_is_unescaped_and_keeps_its_text():
    sql = "select *  from sales -- mine\nwhere price <<= <[Parameters].[Most]> and genre <<>> <Parameters.Skip>;"
    text = workbook(
        sheet(PRICE), source(relation=custom_sql(sql)) + parameters(Most=30, Skip='"it' + "'" + r's 5\%"')
    )
    assert rows(text) == {(35,)}
    assert "select *  from sales -- mine" in tile(text)[1].sql.text


@pytest.mark.parametrize(
    ("relation", "reason"),
    [
        (custom_sql("select from from ((", "buyers"), "does not parse"),
        (custom_sql("select 1) select 2; drop table sales", "buyers"), "does not parse"),
        (tag("relation", type="stored-proc", name="buyers"), "a stored procedure"),
    ],
    ids=range(3),
)
def test_a_table_that_cannot_be_traced_costs_only_its_own_columns(relation, reason):
    values, _, gaps = lineage(
        tile(workbook(sheet(PRICE), source(relation=join(table("sales"), relation))))[1]
    )
    assert values == {"sales.price"}
    assert reason in gaps[0]


def test_a_blend_sums_the_secondary_source_before_joining():
    fields = {"Genre": ("targets", "genre", "string"), "Goal": ("targets", "goal", "integer")}
    goals = source(relation=table("targets"), fields=fields, name="goals")
    reached = calculated("Reached", "SUM([Price]) / SUM([goals].[Goal])")
    view = keep(GENRE, members(GENRE, '"crime"', '"poetry"'))
    text = workbook(
        sheet(GENRE, on("sum:Goal:qk", "goals"), "usr:Reached:qk", view=view), source(reached) + goals
    )
    assert rows(text) == {("crime", 100, 0.5), ("poetry", 50, 0.5)}


@pytest.mark.parametrize(
    ("settings", "path", "name"),
    [
        ({"class_": "postgres", "dbname": "Shop"}, "[sales]", "shop.public.sales"),
        ({"class_": "mysql", "dbname": "shop"}, "[sales]", "shop.sales"),
        ({"class_": "snowflake", "dbname": "A", "schema": "B"}, "[C].[D].[SALES]", "c.d.sales"),
        ({"class_": "bigquery", "CATALOG": "p"}, "[my-project.shop].[sales]", "my-project.shop.sales"),
        ({"class_": "azure_sqldb", "dbname": "shop"}, "[dbo].[Sales [EU]]]", 'shop.dbo."sales [eu]"'),
        ({"class_": "textscan", "filename": "sales.csv"}, "[sales#csv]", "file:sales.csv"),
        (
            {"class_": "excel-direct", "filename": r"C:\Users\me\Shop.xlsx"},
            "['Q1 sales$']",
            "file:Shop.xlsx/Q1 sales",
        ),
    ],
)
def test_a_table_is_named_as_its_connection_spells_it(settings, path, name):
    _, statement = tile(workbook(sheet(PRICE), source(relation=table("sales", path), **settings)))
    (write,) = resolve(statement.sql, {}).writes
    assert {each.table for each in write.columns[0].inputs} == {name}


def test_a_join_across_databases_keeps_each_ones_names():
    connections = {
        "a": {"class_": "postgres", "dbname": "shop"},
        "b": {"class_": "sqlserver", "dbname": "crm"},
    }
    relation = join(
        table("sales", "[sales]", connection="a"),
        custom_sql("select top 5 [id], town from buyers", "buyers", connection="b"),
    )
    _, statement = tile(workbook(sheet(TOWN, PRICE), source(relation=relation, connections=connections)))
    (write,) = resolve(statement.sql, {}).writes
    assert [each.inputs[0].table for each in write.columns] == ["crm.dbo.buyers", "shop.public.sales"]


def test_a_column_has_the_type_that_the_author_gave_it():
    as_text = tag("column", name="[Price]", datatype="string")
    assert rows(workbook(sheet("max:Price:nk"), source(as_text))) == {("5",)}
