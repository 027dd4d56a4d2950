"""Each kind of edit shows as a change of logic on the node whose SQL it changed, however old it is."""

import json

import pytest

from graph.lookup.paths import upstream
from graph.walk.changes import changes_on
from graph.walk.moments import trace
from tests import stored
from tests.ingest.readers.dbt import support as small

pytestmark = pytest.mark.django_db

SETTINGS = {"macro": "0.9", "variable": "2", "metric": "sum", "tile": "sum"}
EDITS = {"macro": "0.8", "variable": "3", "metric": "max", "tile": "max"}
MODEL = "select day, {{ net('amount') }} * {{ var('rate') }} as amount from raw.orders"


def parts(macro, metric, tile):
    semantic = {
        "name": "sales",
        "model": "ref('m')",
        "defaults": {"agg_time_dimension": "day"},
        "dimensions": [{"name": "day", "type": "time", "type_params": {"time_granularity": "day"}}],
        "measures": [{"name": "amount", "agg": metric}],
    }
    return (
        f"{{% macro net(x) %}}{{{{ x }}}} * {macro}{{% endmacro %}}",
        semantic,
        {"name": "takings", "type": "simple", "type_params": {"measure": {"name": "amount"}}},
        {"tiles.csv": f"dashboard,tile,sql\nSales,Total,select {tile}(amount) from m"},
    )


def repo(variable, **rest):
    macro, semantic, metric, tiles = parts(**rest)
    return tiles | {
        "dbt_project.yml": f"name: shop\nvars: {{rate: {variable}}}",
        "macros/net.sql": macro,
        "models/m.sql": MODEL,
        "models/metrics.yml": json.dumps({"semantic_models": [semantic], "metrics": [metric]}),
    }


def manifest(variable, **rest):
    macro, semantic, metric, tiles = parts(**rest)
    sql = f"select day, amount * {rest['macro']} * {variable} as amount from raw.orders"
    document = json.loads(small.manifest(small.node("m", sql, raw_code=MODEL)))
    document["macros"] = {"macro.shop.net": {"package_name": "shop", "macro_sql": macro}}
    document |= {"semantic_models": {"sales": semantic}, "metrics": {"takings": metric}}
    return tiles | {"manifest.json": json.dumps(document)}


@pytest.mark.parametrize("files", [repo, manifest])
@pytest.mark.parametrize(
    ("edited", "ref", "node"),
    [
        ("macro", "Total", "m"),
        ("variable", "Total", "m"),
        ("metric", "takings", "takings"),
        ("tile", "Total", "Total"),
    ],
)
def test_an_old_edit_is_found_when_asked_for(files, edited, ref, node):
    stored.ingest(files(**SETTINGS), at="2023-01-01")
    stored.ingest(files(**SETTINGS | {edited: EDITS[edited]}), at="2023-02-01")
    traced = trace(ref, "2024-03-21", None, upstream)
    assert changes_on(traced) == []
    (found,) = changes_on(traced, since=stored.moment("1970-01-01"))
    assert (traced.path.nodes[found.key].title, found.change.kind) == (node, "logic")
    assert changes_on(traced, since=stored.moment("2030-01-01")) == []
