import pytest

from graph.questions import outline
from tests.graph.conftest import SHOP
from tests.stored import ingest

pytestmark = pytest.mark.django_db

ASKED = {"ref": "fct_orders", "period": "2024-03-21", "symptom": "too-high"}
CHECKS = "dataset,check,status,period\ndim_stores,unique,fail,2024-03-21\n"


@pytest.fixture
def whole(settings, client):
    settings.WALKBACK_LOGIN_REQUIRED = False
    ingest({**SHOP, "checks.csv": CHECKS}, at="2024-01-01")
    return client.get("/api/walk", ASKED).json()


def test_a_small_walk_comes_whole(client, whole):
    assert client.get("/api/walk/outline", ASKED).json() == {"walk": whole, "hops": [], "links": []}


def test_a_large_walk_lists_every_hop_and_gives_the_opened_ones_in_full(client, whole, monkeypatch):
    monkeypatch.setattr(outline, "WHOLE_BYTES", 0)
    monkeypatch.setattr(outline, "OPENED_BYTES", 0)
    start, *others, last = whole["hops"]
    short = client.get("/api/walk/outline", {**ASKED, "hop": last["node"]}).json()

    into = [link for link in whole["links"] if link["target"] in (start["node"], last["node"])]
    assert others
    assert short["walk"] == {**whole, "hops": [start, last], "links": into}
    names = [hop["node"] for hop in short["hops"]]
    for brief, hop in zip(short["hops"], whole["hops"], strict=True):
        assert (names[brief.pop("parent")] if "parent" in brief else None) == hop["parent"]
        assert brief.pop("has_blind_spots", False) == bool(hop["blind_spots"])
        assert brief.pop("value_columns", brief.get("columns", [])) == hop["value_columns"]
        assert brief.items() <= {**hop, **hop["state"]}.items()
        assert brief.get("on_value_path", False) == hop["on_value_path"]
    assert [
        (names[e["source"]], names[e["target"]], e.get("carries_value", False)) for e in short["links"]
    ] == [(each["source"], each["target"], each["carries_value"]) for each in whole["links"]]


def test_a_suspect_comes_in_full_before_other_hops(client, whole, monkeypatch):
    monkeypatch.setattr(outline, "WHOLE_BYTES", 0)
    monkeypatch.setattr(outline, "OPENED_BYTES", 1)
    monkeypatch.setattr(outline, "_size", lambda value: 1)
    short = client.get("/api/walk/outline", {**ASKED, "hop": "no such hop"}).json()
    assert [hop["title"] for hop in short["walk"]["hops"]] == ["fct_orders", "dim_stores"]
