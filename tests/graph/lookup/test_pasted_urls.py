import pytest

from graph.core.facts import Declaration
from graph.lookup.references import find
from graph.lookup.search import search
from graph.lookup.stored_graph import StoredGraph
from ingest.common.progress import silent
from ingest.parsing.cached import CachedEngine
from ingest.store.writer import NewSnapshot, write
from tests.stored import InlineRunner, moment

pytestmark = pytest.mark.django_db

NODES = [
    Declaration(name="dashboard:ops", addresses=("/d/abc",)),
    Declaration(name="tile:panel", addresses=("/d/abc?viewPanel=4",)),
    Declaration(name="tile:eu", addresses=("/question/28",), url="https://eu.example/question/28"),
    Declaration(name="tile:us", addresses=("/question/28",), url="https://us.example/question/28"),
    Declaration(name="tile:sheet", addresses=("/views/Sales/Map",)),
    Declaration(name="dashboard:metabase/2", addresses=("/dashboard/2",)),
    Declaration(name="tile:plain", url="https://bi.example/report/7"),
]


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://any.example/grafana/d/abc/ops?orgId=1", ["dashboard:ops"]),
        ("https://any.example/d/abc/ops?orgId=1&viewPanel=4", ["tile:panel"]),
        ("https://us.example/question/28-orders?x=1", ["tile:us"]),
        ("https://us.example/question/281", []),
        ("https://any.example/#/site/main/views/Sales/Map?:iid=1", ["tile:sheet"]),
        ("https://bi.example/report/7/?tab=2", ["tile:plain"]),
        ("https://any.example/dashboard/2-tableau-usage", ["dashboard:metabase/2"]),
        ("https://any.example/superset/dashboard/2/", []),
        ("https://redash.example/dashboard/2", []),
        ("https://", []),
    ],
)
def test_a_pasted_url_finds_the_most_precise_node(url, found):
    write([NewSnapshot("bi", "BI", facts=NODES)], moment("2024-01-01"), CachedEngine(InlineRunner()), silent)
    assert [match.node for match in search(StoredGraph(), url).matches] == found
    if found:
        assert find(StoredGraph(), url).spec.key == found[0]
