"""The quick ways to read rows give what the ordinary ones do."""

import pytest
from msgspec.structs import asdict

from graph import models
from graph.lookup.stored_graph import SketchedGraph, StoredGraph
from graph.models.plain_rows import among, plain_values
from tests.graph.conftest import SHOP
from tests.stored import ingest, nodes

pytestmark = pytest.mark.django_db

LOADS = """dataset,period,loaded_at,rows
fct_orders,2024-03-20,2024-03-21T06:00:00.250+02:00,5
dim_stores,2024-03-21,2024-03-22 06:00,
"""
CHECKS = "dataset,check,status,period\nfct_orders,unique,fail,2024-03-21\n"


def test_plain_values_are_those_of_the_orm():
    ingest({"loads.csv": LOADS, "checks.csv": CHECKS, **SHOP})
    for model, count, fields in (
        (models.Load, 2, ("period_start", "loaded_at", "rows", "timed", "dataset__name", "run__job")),
        (models.Check, 1, ("checked_at", "name", "period_end")),
    ):
        rows = model.objects.order_by("id")
        assert len(rows) == count
        assert plain_values(rows, *fields) == list(rows.values_list(*fields))
        assert plain_values(rows.none(), *fields) == plain_values(rows.filter(id=0), *fields) == []
    assert models.Load.objects.filter(dataset__name__in=among(["fct_orders", "%s')"])).count() == 1


def test_a_sketch_lacks_only_columns_hazards_and_plans():
    ingest(SHOP)
    keys = list(nodes())
    whole, sketched = StoredGraph().nodes(keys), SketchedGraph().nodes(keys)
    assert any(spec.hazards for spec in whole.values())
    lacking = {"columns": (), "hazards": (), "plans": None}
    assert {key: asdict(spec) for key, spec in sketched.items()} == {
        key: asdict(spec) | lacking for key, spec in whole.items()
    }
