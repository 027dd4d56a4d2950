import io
import json
import zipfile
from csv import DictReader

import networkx as nx
import pytest
from django.core.management import call_command

from tests.stored import csv, ingest

pytestmark = pytest.mark.django_db

TITLE = 'Net <b>"x"</b> `end` ]) \x01é'


@pytest.fixture(autouse=True)
def project():
    sql = """
        create table a (id int, amount int); create table b (id int); create table apart (id int);
        create table c as select amount from a join b using (id);
    """
    title = '"' + TITLE.replace('"', '""') + '"'
    ingest(
        {"m.sql": sql, "tiles.csv": csv("dashboard,tile,sql", [("D", title, "select sum(amount) from c")])}
    )


def test_json_holds_the_whole_graph_or_one_walk(local):
    whole, walk = (json.loads(local.get(f"/api/export{query}").content) for query in ("", "?ref=c.amount"))
    assert {"a", "b", "c", "apart"} < {each["node"] for each in whole["nodes"]}
    assert {each["node"]: each["columns"] for each in walk["nodes"]} == {
        "a": ["id", "amount"],
        "b": ["id"],
        "c": ["amount"],
    }
    assert {(each["source"], each["carries_value"]) for each in walk["links"]} == {("a", True), ("b", False)}


def test_graphml_reads_back(tmp_path):
    call_command("export", "a.amount", "--downstream", "-o", str(tmp_path / "out.graphml"))
    graph = nx.read_graphml(tmp_path / "out.graphml")
    assert nx.dag_longest_path_length(graph) == 3
    assert "amount -> amount: copied" in graph.edges["a", "c"]["columns"]
    assert any(label.startswith('Net <b>"x"</b>') for _, label in graph.nodes(data="label"))


def test_a_title_stays_text_in_mermaid(local):
    lines = local.get("/api/export?to=mermaid").content.decode().splitlines()
    [tile] = [line for line in lines if '(["' in line]
    assert not set(tile.partition('(["')[2].removesuffix('"])')) & set('"<>`[]()\x01')
    assert sum("-.->" in line for line in lines) == 1


def imported(packed):
    """Names by id and typed relationships, under the rules of neo4j-admin's import."""
    with zipfile.ZipFile(packed) as archive:
        nodes, relationships = (
            list(DictReader(io.StringIO(archive.read(name).decode(), newline=""), strict=True))
            for name in ("nodes.csv", "relationships.csv")
        )
    names = {each["id:ID"]: f"{each['node']}.{each['name']}".lstrip(".") for each in nodes}
    assert len(names) == len(nodes)
    for row in nodes + relationships:
        assert None not in {*row, *row.values()}
        assert {value for key, value in row.items() if key.endswith(":boolean")} <= {"true", "false", ""}
    ends = {(names[each[":START_ID"]], each[":TYPE"], names[each[":END_ID"]]) for each in relationships}
    return {names[each["id:ID"]]: each for each in nodes}, ends


def test_neo4j_has_columns_and_keeps_text_whole(local):
    odd = 'a;b, "c"\\"\nd\\'
    notes = {
        "nodes": {"a": {"description": odd, "owners": ["x;y"], "columns": {"amount": {"tags": ["p;q"]}}}}
    }
    ingest({"lineage.yaml": json.dumps(notes)}, "notes")
    nodes, related = imported(io.BytesIO(local.get("/api/export?to=neo4j").content))
    assert (nodes["a"]["description"], nodes["a"][":LABEL"]) == (odd, "Node;Table")
    assert (nodes["a.amount"]["type"].lower(), nodes["a.amount"]["position:int"]) == ("int", "2")
    assert {
        ("a", "FEEDS", "c"),
        ("a.amount", "MAKES", "c.amount"),
        ("b.id", "DECIDES_ROWS", "c"),
        ("apart", "HAS_COLUMN", "apart.id"),
        ("x;y", "OWNS", "a"),
        ("dashboard:D", "SHOWS", next(name for name in nodes if nodes[name]["kind"] == "tile")),
        ("a.amount", "TAGGED", "p;q"),
    } < related


def test_neo4j_names_the_columns_that_pass_through_stars(local):
    sql = """
        create view p as select * exclude (y), 1 as y from raw; create view q as select * from p;
        create view r as select x, y from q where k = 1;
    """
    ingest({"stars.sql": sql}, "stars", dialect="duckdb")
    related = imported(io.BytesIO(local.get("/api/export?to=neo4j").content))[1]
    made = nx.DiGraph([(start, end) for start, kind, end in related if kind in ("MAKES", "DECIDES_ROWS")])
    assert [nx.ancestors(made, each) for each in ("r.x", "r.y", "r")] == [
        {"raw.x", "p.x", "q.x"},
        {"p.y", "q.y"},
        {"raw.k", "p.k", "q.k"},
    ]


def test_neo4j_as_of_a_time_needs_a_file(tmp_path, capsys):
    ingest({"m.sql": "create table old as select id from a"}, "past", at="2024-01-01")
    ingest({"m.sql": "create table new as select id from a"}, "past", at="2024-02-01")
    call_command("export", "--as-of", "2024-01-15", "-o", str(tmp_path / "graph.zip"))
    assert {"old.id", "new.id"} & imported(tmp_path / "graph.zip")[0].keys() == {"old.id"}
    with pytest.raises(SystemExit):
        call_command("export", "--format", "neo4j")
    assert "--output" in capsys.readouterr().err
