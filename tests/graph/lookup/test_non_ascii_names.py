"""A name is one name in any letter case, and whether its accents are composed (NFC) or not (NFD)."""

import json
import random
import unicodedata
from functools import partial

import pytest

from graph import models
from graph.lookup.references import find
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from graph.lookup.text_lookups import text_filter
from graph.questions.walk import walk
from lineage_web.api import filtersets
from tests.stored import edges, ingest, nodes

nfd = partial(unicodedata.normalize, "NFD")
FILES = {
    "ddl.sql": 'create table roh.käufe (größe int, "Währung" text)',
    "übersicht.sql": "select größe, k.währung from roh.käufe k",
    "tiles.csv": "dashboard,tile,sql\nÜbersicht,Выручка за май,select sum(größe) from übersicht\n",
    "checks.csv": "dataset,check,status,period,column\nroh.käufe,not_null,fail,2024-03-21,größe\n",
    "lineage.yaml": "nodes:\n  roh.käufe: {owner: sales, columns: {größe: {tags: [pii]}}}\n"
    "edges:\n  - {from: app.käufe_alt, to: roh.käufe, columns: {länge: größe}}\n",
}
EVENT = {
    "eventTime": "2024-01-01T00:00:00Z",
    "eventType": "COMPLETE",
    "run": {"runId": "1"},
    "job": {"namespace": "n", "name": "kopie"},
    "inputs": [{"namespace": "postgres://db", "name": "roh.käufe"}],
    "outputs": [
        {
            "namespace": "postgres://db",
            "name": "roh.kopie",
            "facets": {
                "columnLineage": {
                    "fields": {
                        "höhe": {
                            "inputFields": [
                                {"namespace": "postgres://db", "name": "roh.käufe", "field": "größe"}
                            ]
                        }
                    }
                }
            },
        }
    ],
}


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_forms_gives_one_graph(db, seed):
    rng = random.Random(seed)

    def mixed(text):
        return " ".join(rng.choice([str, nfd])(word) for word in text.split(" "))

    event = json.dumps(json.loads(mixed(json.dumps(EVENT, ensure_ascii=False))))
    ingest({mixed(path): mixed(text) for path, text in FILES.items()} | {"e.json": event}, at="2024-01-01")
    assert edges() >= {
        "app.käufe_alt.länge -> roh.käufe.größe",
        "roh.käufe.größe -> übersicht.größe",
        "roh.käufe.währung -> übersicht.währung",
        "roh.käufe.größe -> roh.kopie.höhe",
    }
    assert all(unicodedata.is_normalized("NFC", each) for each in (*nodes(), *edges()))
    assert [column.name for column in nodes()["roh.käufe"].columns] == ["größe", "währung"]
    assert nodes()["roh.käufe"].owners == ("sales",)
    assert walk(mixed("ВЫРУЧКА за МАЙ"), "2024-03-21").suspects[0].node == "roh.käufe"
    assert find(StoredGraph(), mixed("KÄUFE.Größe")).column == "größe"


def test_a_literal_stays_as_written(db):
    ingest({"a.sql": (sql := nfd("select 1 as a from t where city = 'Köln'"))})
    assert sql in models.StoredStatement.objects.get().text


def test_checks_stored_under_a_decomposed_name_stay_with_their_table(db):
    ingest(FILES, at="2024-01-01")
    models.Dataset.objects.update(name=nfd("roh.käufe"), tail=nfd("käufe"))
    assert walk("übersicht.größe", "2024-03-21").suspects[0].node == "roh.käufe"


@pytest.mark.parametrize(
    "typed", ["Übersicht", "übers", nfd("ÜBERSICHT"), "Выручка", "выручка МАЙ", "ВЫРУЧКО за май"]
)
def test_search_finds_a_tile(db, typed):
    ingest(FILES)
    assert "Выручка за май" in [match.title for match in search(StoredGraph(), typed).matches]


def test_lists_are_filtered_in_any_case(db):
    ingest(FILES)
    versions = filtersets.NodeFilterSet({"q": "ВЫРУЧКА", "kind": "tile"}, models.NodeVersion.objects.all()).qs
    assert [each.title for each in versions] == ["Выручка за май"]
    assert (
        filtersets.CheckFilterSet({"dataset": nfd("ROH.KÄUFE")}, models.Check.objects.all()).qs.count() == 1
    )


@pytest.mark.parametrize(
    ("stored", "typed", "found"),
    [
        ("ΈΣΟΔΑ ΈΤΟΥΣ", "έτους", True),
        ("GRÖSSE", "größe", True),
        ("ü (a+b) \\ [", "Ü (A+B) \\ [", True),
        ("üx", "ü.", False),
    ],
)
def test_typed_text_is_no_pattern(db, stored, typed, found):
    models.Node.objects.create(key=stored)
    assert models.Node.objects.filter(text_filter("key", "icontains", typed)).exists() == found
