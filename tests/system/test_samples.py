"""Real exports, from the folder that WALKBACK_SAMPLES names, through the whole of ingest."""

import json

import pytest

from graph.questions.walk import walk
from ingest.pipeline.ingesting import Request, ingest_files
from tests.stored import InlineRunner, nodes
from tests.support import folder_set, sample

pytestmark = pytest.mark.django_db


def ingest_sample(relative):
    return ingest_files(list(folder_set(sample(relative))), [], Request(), InlineRunner())


def columns_read(ref):
    return {hop.title: set(hop.columns) for hop in walk(ref).hops if hop.kind == "table"}


@pytest.mark.parametrize("form", ["mbql4", "mbql5", ""])
def test_every_metabase_card_walks_back_to_its_warehouse_columns(form):
    summary = ingest_sample(f"bi/metabase/dbt-metabase/{form}")
    assert (summary.tiles, summary.tiles_traced) == (7, 2)
    assert all("which no input defines" in each.message for each in summary.problems)
    everything = {
        spec.title: {c.name for c in spec.columns} for spec in nodes().values() if spec.kind == "table"
    }
    for title in ("Orders + Customers", "Orders + Customers, Filtered by Status is completed"):
        assert columns_read(title) == {name: everything[name] for name in ("orders", "customers")}
    assert columns_read("Returned Order Count SQL") == {
        "stg_payments": {"order_id"},
        "stg_orders": {"order_id", "status"},
    }
    assert columns_read("Completed Orders CTE SQL") == {"orders": everything["orders"]}
    assert columns_read("33/Transactions") == {"transactions": everything["transactions"]}


@pytest.mark.parametrize(
    "folder",
    [
        "generated-shop",
        "datahub-pagila",
        "recce-before-after/base",
        "recce-before-after/pr2",
        "bouncer-fusion",
    ],
)
def test_each_dbt_model_walks_back_to_the_parents_that_dbt_records(folder):
    ingest_sample(f"pipeline/dbt/{folder}")
    [path] = [
        each
        for each in sample(f"pipeline/dbt/{folder}").glob("*manifest*.json")
        if "semantic" not in each.name
    ]
    models = [
        node for node in json.loads(path.read_text())["nodes"].values() if node["resource_type"] == "model"
    ]
    refs = {handle: spec.ref for spec in nodes().values() for handle in spec.handles}
    reached = [
        refs[parent] in {hop.node for hop in walk(model["unique_id"]).hops}
        for model in models
        for parent in model["depends_on"]["nodes"]
        if parent.startswith("model.")
    ]
    # A model may name a parent in a CTE that it never uses.
    assert sum(reached) >= 0.9 * len(reached) > 0
