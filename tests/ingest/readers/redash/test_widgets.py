import json

import duckdb
import pytest

from ingest.inputs.formats import read_all
from ingest.readers import redash
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import Read, damaged
from tests.support import file_set, folder_set, sample

BY_REGION = "select region, sum(amount) as revenue, sum(cost) as spent from orders group by 1;"
SOURCES = [
    {"id": 1, "name": "Warehouse", "type": "pg", "syntax": "sql"},
    {"id": 2, "name": "Results", "type": "results", "syntax": "sql"},
    {"id": 3, "name": "Events", "type": "mongodb", "syntax": "json"},
]


def query(sql=BY_REGION, id=5, name="Sales", parameters=(), **more):
    base = {"id": id, "name": name, "query": sql, "data_source_id": 1, "api_key": "hush"}
    return {**base, "options": {"parameters": list(parameters)}, "user": {"email": "ana@example.com"}, **more}


def board(shown=None, mappings=None, given=None, **more):
    visualization = {"id": 9, "name": "Chart", "type": "TABLE", "query": given or query(), **(shown or {})}
    options = {"position": {"col": 3, "row": 2, "sizeX": 3, "sizeY": 8}, "parameterMappings": mappings}
    widgets = [{"id": 1, "text": "A note"}, {"id": 2, "visualization": visualization, "options": options}]
    return {"id": 1, "slug": "shop", "name": "Shop", "widgets": widgets, **more}


def read(*documents):
    contents = {f"{n}.json": json.dumps(each) for n, each in enumerate([*documents, SOURCES])}
    return Read(redash.read(file_set(contents), Options()))


@pytest.mark.parametrize(
    ("kind", "options", "columns"),
    [
        ("CHART", {"columnMapping": {"region": "x", "revenue": "y", "spent": "unused"}}, "region amount"),
        ("CHART", {"columnMapping": {"region": "x", "renamed": "y"}}, "region amount cost"),
        ("COUNTER", {"counterColName": "spent"}, "cost"),
        ("COUNTER", {"counterColName": "spent", "countRow": True}, ""),
        ("TABLE", {"columns": [{"name": "revenue"}, {"name": "spent", "visible": False}]}, "amount"),
        ("SANKEY", {}, "region amount cost"),
    ],
)
def test_a_tile_holds_the_columns_that_its_visualization_shows(kind, options, columns):
    found = read(board({"type": kind, "options": options}))
    assert found.lineage("Sales") == ({f"orders.{each}" for each in columns.split()}, {"orders.region"})


@pytest.mark.parametrize(
    ("mapped", "total"),
    [
        ({"type": "widget-level"}, 3),
        ({"type": "static-value", "value": ["south"]}, 4),
        ({"type": "dashboard-level", "mapTo": "area"}, 1),
    ],
)
def test_parameters_take_the_value_that_the_dashboard_gives(mapped, total):
    sql = """select sum(n) from (values (1, 'north'), (2, 'east'), (4, 'south')) t(n, region)
        where region in ({{ the region }}) and date '2024-03-21' <= '{{span.end}}'"""
    quoting = {"prefix": "'", "suffix": "'", "separator": ","}
    parameters = [
        {"name": "the region", "type": "enum", "value": ["north", "east"], "multiValuesOptions": quoting},
        {"name": "span", "type": "date-range", "value": {"start": "2024-03-01", "end": "2024-03-31"}},
    ]
    shared = {"parameters": [{"name": "area", "value": ["north"]}]}
    found = read(
        board(mappings={"the region": mapped}, given=query(sql, parameters=parameters), options=shared)
    )
    assert duckdb.sql(found.statement("Sales").sql.text).fetchall() == [(total,)]


def test_a_parameter_without_a_fixed_value_still_shows_what_it_filters():
    sql = "select amount from orders where placed > '{{ span.start }}' and id = {{ the id }}"
    found = read(query(sql, parameters=[{"name": "span", "type": "date-range", "value": "d_last_7_days"}]))
    assert found.lineage("Sales") == ({"orders.amount"}, {"orders.placed", "orders.id"})
    assert "last 7 days" in found.nodes["Sales"].unread[0]


def test_a_query_over_other_queries_results_reaches_their_tables():
    top = query("select max(q.revenue) from cached_query_5 q", 6, "Top", data_source_id=2)
    assert read({"results": [top, query()]}).lineage("Top") == ({"orders.amount"}, {"orders.region"})
    assert "/api/queries/5" in read(top).statement("Top").gap
    assert "its own" in read(top | {"id": 5}).statement("Top").gap


def test_a_widget_has_its_place_owner_and_the_newest_copy_of_its_query():
    newer = query(
        "select cost from orders",
        updated_at="2024-03-21",
        visualizations=[{"id": 9}, {"id": 10, "name": "Pie"}],
    )
    found = read(board(), newer)
    assert list(found.nodes) == ["Shop", "Sales", "Pie - Sales"]
    assert found.lineage("Sales")[0] == {"orders.cost"}
    assert (found.place("Sales"), found.nodes["Sales"].owners) == ((2, 12, 12, ""), ("ana@example.com",))
    assert "hush" not in repr(found.facts)


def test_a_query_in_another_language_stays_visible():
    assert read(query("{}", data_source_id=3)).statement("Sales").gap == "its query to mongodb is not SQL"


def test_no_other_reader_takes_its_files():
    contents = {"d.json": board(), "q.json": {"results": [query(id=6)]}, "s.json": SOURCES}
    readings = read_all(
        list(file_set({path: json.dumps(each) for path, each in contents.items()})), Options()
    )
    assert [(each.format, each.notes) for each in readings] == [("Redash", [])] * 2


def test_no_shape_of_reply_sinks_another():
    shown = {"type": "CHART", "options": {"columnMapping": {"revenue": "y"}}}
    given = query("select {{ n }} as revenue, 1", parameters=[{"name": "n", "value": 1}])
    for each in damaged(
        [board(shown, {"n": {"type": "static-value", "value": 2}}, given), given, *SOURCES], 400
    ):
        assert "Sound" in read(*each, query(id=77, name="Sound")).nodes


def test_the_real_replies_give_tiles_that_read_no_table():
    found = Read(redash.read(folder_set(sample("bi/redash")), Options()))
    assert found.lineage("DAU - Daily Active Users") == (set(), set())
    assert "apikey" not in repr(found.facts).lower()
