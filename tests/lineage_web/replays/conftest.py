import pytest

from lineage_web.access.accounts import set_member
from tests.graph.probes.warehouses import duck, postgres, postgres_url, warehouse  # noqa: F401
from tests.lineage_web.alerts.conftest import operator, server  # noqa: F401
from tests.lineage_web.replays.shop import MODELS, TILES


@pytest.fixture
def shop(duck, settings):  # noqa: F811
    """On the day, a store is listed twice, which repeats its orders."""
    duck.run(
        "update shop.orders set amount = 98765.43, store_id = 7777 where order_id = 801;"
        "insert into shop.stores values (7777, 'zanzibar', true), (7777, 'zanzibar', true)"
    )
    duck.project(MODELS, tiles_csv=TILES)
    settings.WALKBACK_WAREHOUSES = {"default": duck.url}
    return duck


@pytest.fixture
def prober(client, db):
    client.force_login(set_member("on-call", "editor", may_probe=True).user)
    return client
