import json

import pytest

from graph.core.facts import Declaration, Placement
from graph.core.sql_types import Defaults
from ingest.readers import metabase
from ingest.readers.shared.files import FileSet, InputFile, Root
from ingest.readers.shared.reading import Options
from tests.ingest.readers.metabase.shop import (
    COUNT,
    ID,
    STATUS,
    TOTAL,
    card,
    database,
    field,
    native,
    question,
    read,
    run,
    statement,
)
from tests.support import file_set

ADDED = "2024-01-02T03:04:05.678Z"


def declared(reading):
    return {fact.name: fact for fact in reading.facts if isinstance(fact, Declaration)}


def dashboard(key, subject, target, default=None, kind="string/="):
    mapping = {"parameter_id": "p", "card_id": subject["id"], "target": target}
    return {
        "id": key,
        "name": f"Board {key}",
        "parameters": [{"id": "p", "name": "Pick", "type": kind, "default": default}],
        "dashcards": [{"card_id": subject["id"], "card": subject, "parameter_mappings": [mapping]}],
    }


def test_a_card_becomes_a_tile():
    details = {"entity_id": "abc", "cache_ttl": 2, "display": "line", "view_count": 9, "creator_id": 4}
    user = {"id": 4, "email": "finance@example.com", "date_joined": ADDED}
    tile = declared(read(card(1, native("select 1"), name="Net  revenue", **details), user))[
        "tile:metabase/abc"
    ]
    assert (tile.ref, tile.owners) == ("tile:metabase/1/Net revenue", ("finance@example.com",))
    assert dict(tile.properties) == {
        "tool": "Metabase",
        "display": "line",
        "cache_seconds": "7200",
        "views": "9",
    }


def test_a_dashboard_places_its_cards_and_series_and_skips_the_rest():
    one, two, archived = card(1, question()), card(2, question()), card(3, question(), archived=True)
    dashcards = [
        {"card_id": 1, "card": one, "series": [two], "row": 2, "col": 4, "size_x": 12, "dashboard_tab_id": 5},
        {"card_id": None, "card": {}, "visualization_settings": {"text": "Hello"}},
        {"card_id": 3, "card": archived},
        {"card_id": 1, "action_id": 8},
        {"card_id": 4, "card": {"id": 4}},
    ]
    reading = read(
        database(), {"id": 9, "name": "B", "dashcards": dashcards, "tabs": [{"id": 5, "name": "Week"}]}
    )
    placements = [fact for fact in reading.facts if isinstance(fact, Placement)]
    assert [(each.tile, each.row, each.column, each.width, each.tab) for each in placements] == [
        ("tile:metabase/1", 2, 4, 6, "Week"),
        ("tile:metabase/2", 2, 10, 6, "Week"),
        ("tile:metabase/4", 0, 0, 0, ""),
    ]
    assert "/api/card/4" in statement(reading, 4).gap
    assert "tile:metabase/3" not in declared(reading)


COUNTED = card(1, question(aggregation=[COUNT]))
BY_STATUS = ["dimension", STATUS]


@pytest.mark.parametrize(
    ("dashboards", "rows"),
    [
        ([dashboard(1, COUNTED, BY_STATUS)], [(6,)]),
        ([dashboard(1, COUNTED, BY_STATUS, ["paid"])], [(3,)]),
        ([dashboard(1, COUNTED, BY_STATUS, ["paid"]), dashboard(2, COUNTED, BY_STATUS, ["paid"])], [(3,)]),
        ([dashboard(1, COUNTED, BY_STATUS, ["paid"]), dashboard(2, COUNTED, BY_STATUS, ["x"])], [(6,)]),
    ],
)
def test_a_dashboard_filter_names_its_column_and_an_agreed_default_applies(dashboards, rows):
    sql = statement(read(database(), dashboards)).sql.text
    assert "orders.status" in sql
    assert run(sql) == rows


@pytest.mark.parametrize(
    ("query", "target", "rows"),
    [
        (question(aggregation=[COUNT]), ["dimension", field("count"), {"stage-number": 1}], []),
        (
            question(fields=[ID], expressions={"x": ["/", TOTAL, 10]}),
            ["dimension", ["expression", "x"]],
            [(3,)],
        ),
        (
            native("select {{n}}", n={"type": "number", "default": 1}),
            ["variable", ["template-tag", "n"]],
            [(4,)],
        ),
        (native("select id from orders"), ["dimension", field("id")], [(4,)]),
    ],
)
def test_a_dashboard_filter_can_aim_at_a_summary_a_custom_column_or_a_tag(query, target, rows):
    reading = read(database(), dashboard(1, card(1, query), target, [4], "number/="))
    assert run(statement(reading).sql.text) == rows


@pytest.mark.parametrize(
    ("engine", "details", "table", "defaults"),
    [
        ("postgres", {"dbname": "Main"}, "main.shop.orders", Defaults("main", ("shop",))),
        ("bigquery-cloud-sdk", {"project-id": "a-b"}, "a-b.shop.orders", Defaults("a-b", ("shop",))),
        ("h2", {"db": "file:x;PASSWORD=hunter2"}, "shop.orders", Defaults("", ("shop",))),
    ],
)
def test_only_the_databases_name_is_taken_from_its_connection(engine, details, table, defaults):
    reading = read(database(engine, details={**details, "password": "hunter2"}), COUNTED)
    assert declared(reading)[table].complete
    assert [column.name for column in declared(reading)[table].columns][:2] == ["id", "customer_id"]
    assert statement(reading).sql.defaults == defaults
    assert "hunter2" not in repr(reading).lower()


def test_a_table_list_and_saved_results_stand_in_for_metadata():
    tables = [{"id": 1, "db_id": 7, "schema": "shop", "name": "orders", "db": {"id": 7, "engine": "duckdb"}}]
    saved = [{"id": 10, "name": "id", "field_ref": ID}]
    reading = read(tables, {"data": [card(1, question(filter=["=", ID, 2]), result_metadata=saved)]})
    assert run(statement(reading).sql.text) == run("select * from orders where id = 2")
    assert "shop.orders" not in declared(reading)


def test_a_field_inside_json_reads_its_top_level_column():
    metadata = database()
    metadata["tables"][0]["fields"].append({"id": 30, "name": "extra → size", "nfc_path": ["extra", "size"]})
    reading = read(metadata, card(1, question(fields=[field(30)])))
    alter = """alter table orders add extra json default '{"size": "L"}';"""
    assert set(run(alter + statement(reading).sql.text)) == {("L",)}
    assert len(declared(reading)["shop.orders"].columns) == 6


@pytest.mark.parametrize("order", [1, -1])
def test_the_newer_copy_of_a_card_is_kept(order):
    copies = [card(1, native(f"select {day}"), updated_at=f"2024-01-0{day}T00:00:00Z") for day in (1, 2)]
    reading = read(*copies[::order], dialect="postgres")
    assert (statement(reading).sql.text, statement(reading).sql.dialect) == ("select 2", "postgres")
    assert "more than once" in reading.notes[0]


def test_files_given_as_separate_paths_are_read_together():
    replies = [json.dumps(reply).encode() for reply in (COUNTED, database(created_at=ADDED))]
    files = [
        InputFile(Root(str(at), "a"), "a.json", 1, lambda data=data: data) for at, data in enumerate(replies)
    ]
    (reading,) = metabase.read(FileSet(files), Options())
    assert (reading.source, statement(reading).gap) == ("metabase:2024-01-02T03:04:05", "")


def test_two_instances_keep_their_ids_apart():
    replies = {
        "eu/database.json": database("postgres", created_at=ADDED),
        "eu/card.json": COUNTED,
        "us/database.json": database("snowflake", created_at="2025-01-01T00:00:00Z"),
        "us/card.json": COUNTED,
    }
    files = file_set({path: json.dumps(reply) for path, reply in replies.items()})
    assert [statement(each).sql.dialect for each in metabase.read(files, Options())] == [
        "postgres",
        "snowflake",
    ]


def test_other_json_is_left_unclaimed():
    others = {"a.json": '{"name": "a", "id": 1, "can_write": true}', "b.json": "[1, null]", "c.json": "{"}
    files = file_set(others)
    assert list(metabase.read(files, Options())) == []
    assert len(list(files)) == len(others)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("odd", [None, "x", [[]], {"a": {}}])
def test_an_odd_value_anywhere_costs_no_other_card(odd):
    subject = card(1, question(aggregation=[["sum", TOTAL]], breakout=[field(22, source_field=11)]))
    subject |= {
        "result_metadata": [{"id": 10, "name": "id", "field_ref": ID}],
        "creator": {"id": 1},
        "table_id": 1,
    }
    replies = json.loads(json.dumps([database(details={}), dashboard(1, subject, BY_STATUS, ["paid"])]))
    for holder, key in list(places(replies)):
        usual, holder[key] = holder[key], odd
        assert statement(read(*replies, card(2, native("select 2"))), 2).sql.text == "select 2"
        holder[key] = usual
