import pytest

from graph.questions.walk import walk
from lineage_web.demo.shop.warehouse import PROJECT
from tests.stored import ingest

pytestmark = pytest.mark.django_db


def test_the_connector_config_joins_production_to_the_raw_files():
    files = {path.relative_to(PROJECT).as_posix(): path.read_bytes() for path in PROJECT.rglob("*.*")}
    assert ingest(files, dialect="duckdb").problems == []
    assert [hop.node for hop in walk("stg_orders.amount").hops] == [
        "staging.stg_orders",
        "file:raw/orders/*.json",
        "connector:orders-cdc",
        "shop.orders",
    ]
    del files["connectors.json"]
    ingest(files, dialect="duckdb")
    assert walk("stg_orders.amount").hops[-1].node == "file:raw/orders/*.json"
