import json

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
