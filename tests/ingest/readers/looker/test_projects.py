import json

import pytest
import yaml

from graph.core.facts import Placement, Unreadable
from ingest.readers import looker
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import damaged
from tests.ingest.readers.looker.support import DDL, MANIFEST, MODEL, VIEWS, found, project, readings, rows
from tests.stored import edges, ingest, nodes
from tests.support import file_set

STORED = """
datagroup: nightly { sql_trigger: select current_date ;; max_cache_age: "24 hours" }
persist_with: nightly
view: fares {
  derived_table: { datagroup_trigger: nightly sql: select kind, sum(fare) as fare from port.tickets group by 1 ;; }
  measure: top { label: "Top fare" type: max sql: ${TABLE}.fare ;; }
}
explore: fares {}
explore: +tickets { persist_for: "5 minutes" }
"""
TILE = "looker/ferries::daily/It"


@pytest.mark.django_db
@pytest.mark.parametrize("order", [1, -1])
def test_a_persistent_table_is_a_hop_between_tile_and_warehouse(order):
    inputs = [("looker", project(STORED, explore="fares", fields=["fares.top"])), ("port", {"port.sql": DDL})]
    for source, files in inputs[::order]:
        ingest(files, source)
    assert {
        "port.tickets.fare -> looker_ferries.fares_pdt.fare",
        f"looker_ferries.fares_pdt.fare -> metric:{TILE}.fares_top",
        "port.routes.name -> external:looker/ferries/routes.name",
    } <= edges()
    assert nodes()[f"tile:{TILE}"].traced
    assert nodes()[f"metric:{TILE}"].title == "Top fare"


@pytest.mark.django_db
def test_a_persistent_table_does_not_stand_in_for_a_missing_warehouse():
    summary = ingest(project(STORED, explore="fares", fields=["fares.top"]), "looker")
    assert (summary.tiles, summary.tiles_traced) == (1, 0)
    assert "port.tickets, which no input defines" in summary.problems[0].message


@pytest.mark.parametrize(
    ("explore", "field", "seconds"), [("fares", "top", "86400"), ("tickets", "takings", "300")]
)
def test_the_cache_comes_from_the_explore_or_else_the_model(explore, field, seconds):
    node, _ = found(project(STORED, explore=explore, fields=[f"{explore}.{field}"]))
    assert dict(node.properties)["cache_seconds"] == seconds


def test_a_dashboard_extends_another_and_keeps_its_places():
    files = project(
        fields=["sailings.count"], row=2, col=8, width=4, height=3, dashboard={"extension": "required"}
    )
    files["child.dashboard.lookml"] = (
        "- dashboard: weekly\n  extends: daily\n  elements:\n  - {name: Note, type: text}\n"
        "  - name: It\n    filters: !ruby/hash:ActiveSupport::HashWithIndifferentAccess\n      sailings.state: done\n"
    )
    assert rows(files) == [(2,)]
    (place,) = (fact for fact in readings(files)[0].facts if isinstance(fact, Placement))
    assert (place.row, place.column, place.width, place.height) == (2, 8, 4, 3)
    assert found(files)[0].line == 5
    assert found(files, "Daily")[0].addresses == ("/dashboards/fleet::weekly",)


def test_an_imported_project_is_found_beside_it_or_asked_for():
    files = {
        f"spoke/{path}": text
        for path, text in project(fields=["sailings.count"]).items()
        if "view" not in path
    }
    files["spoke/fleet.model.lkml"] = MODEL.replace("/views/*.view", "//hub/**/all.view.lkml")
    assert "imported project hub" in found(files)[1].gap
    hub = {"shared/manifest.lkml": 'project_name: "hub"', "shared/a/b/all.view.lkml": VIEWS}
    assert rows(files | hub) == [(4,)]


def test_a_model_sees_only_the_refinements_that_it_includes():
    files = project(fields=["sailings.total_fuel"])
    files["other/zero.lkml"] = "view: +sailings { dimension: fuel { sql: 0 ;; } }"
    assert rows(files) == [(19,)]
    files["fleet.model.lkml"] += 'include: "other/zero"'
    assert rows(files) == [(0,)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(encoding):
    files = project(fields=["sailings.done"])
    assert rows({path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()}) == [(2,)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("view: a {\n  sql_table_name: t ;\n}", 2, "not closed with ;;"),
        ('view: a {\n\n  label: "open\n}', 3, "closing quote"),
        ("view: a {\n  dimension: b {\n", 2, "dimension is not closed"),
        ("view: a {}\n;", 2, "a key and a colon"),
        ("a: {" * 5000, 1, "nested over"),
    ],
    ids=["sql", "quote", "block", "semicolon", "depth"],
)
def test_a_broken_file_is_named_and_the_rest_is_read(text, line, cause):
    files = project(fields=["sailings.count"]) | {"views/bad.view.lkml": text}
    (reading,) = readings(files)
    (problem,) = reading.problems
    assert (problem.file, problem.line) == ("views/bad.view.lkml", line)
    assert cause in problem.message
    assert any(isinstance(fact, Unreadable) for fact in reading.facts)
    assert rows(files) == [(4,)]


LOOKML = {"manifest.lkml": MANIFEST, "fleet.model.lkml": MODEL, "views/all.view.lkml": VIEWS}
QUERY = {"id": "5", "model": "fleet", "view": "sailings", "fields": ["sailings.count"], "filters": None}
QUERY["share_url"] = "https://bi.example.com/x/abc"
LISTEN = [{"listen": [{"dashboard_filter_name": "State", "field": "sailings.state"}]}]
BOARD = {
    "id": "12",
    "title": "Harbour",
    "user_name": "Operations",
    "dashboard_filters": [{"name": "State", "default_value": "done"}],
    "dashboard_elements": [
        {"id": "1", "type": "vis", "title": "It", "result_maker": {"query": QUERY, "filterables": LISTEN}},
        {"id": "2", "type": "vis", "look": {"id": "3", "title": "Linked", "query": QUERY}},
        {"id": "3", "type": "vis", "title": "Merged", "merge_result_id": "m"},
        {"id": "4", "type": "text"},
    ],
    "dashboard_layouts": [
        {
            "active": True,
            "dashboard_layout_components": [{"dashboard_element_id": "1", "column": 6, "width": 12}],
        }
    ],
}


def test_a_dashboard_from_the_api():
    files = LOOKML | {"12.json": json.dumps(BOARD)}
    assert (rows(files), rows(files, "Linked")) == ([(2,)], [(4,)])
    board, _ = found(files, "Harbour")
    assert (board.url, board.owners) == ("https://bi.example.com/dashboards/12", ("Operations",))
    lookml, saved = readings(files)
    assert (lookml.source, saved.source) == ("looker:ferries", "looker-api:bi.example.com")
    assert [(f.column, f.width) for f in saved.facts if isinstance(f, Placement)] == [(6, 12), (0, 0), (0, 0)]


def test_the_api_reader_says_which_reply_is_missing():
    files = {"12.json": json.dumps(BOARD)}
    assert "ingest its LookML project" in found(files)[1].gap
    assert "merge_queries/m" in found(LOOKML | files, "Merged")[1].gap
    merge = {"id": "m", "source_queries": [{"query_id": "5"}, {"query_id": "5"}]}
    assert rows(LOOKML | files | {"more.json": json.dumps([merge, QUERY])}, "Merged") == [(4, 4)]


def test_a_look_takes_its_dialect_from_the_connection_and_no_secret():
    connection = {"name": "harbour", "dialect_name": "bigquery_standard_sql", "password": "hunter2"}
    replies = [
        {"id": 7, "title": "It", "query": QUERY},
        {"id": 8, "title": "It", "query": QUERY, "deleted": True},
    ]
    files = LOOKML | {"looks.json": json.dumps(replies), "connections.json": json.dumps([connection])}
    node, statement = found(files, dialect="")
    assert (node.addresses, statement.sql.dialect) == (("/looks/7",), "bigquery")
    assert "hunter2" not in repr(readings(files))


def test_a_lookml_dashboard_that_the_api_lists_too_is_read_once():
    files = project(fields=["sailings.count"]) | {"api.json": json.dumps(BOARD | {"id": "fleet::daily"})}
    assert rows(files) == [(4,)]


def test_odd_values_never_sink_the_project():
    said = yaml.safe_load(
        project(fields=["sailings.count"], listen={"A": "sailings.state"}, row=1)["daily.dashboard.lookml"]
    )
    for board, written in zip(damaged(BOARD, 60), damaged(said, 60), strict=True):
        files = LOOKML | {"12.json": json.dumps(board), "a.dashboard.lookml": yaml.safe_dump(written)}
        assert next(iter(looker.read(file_set(files), Options("duckdb")))).source == "looker:ferries"
