from datetime import timedelta

import pytest
import yaml
from django.utils import timezone

from graph.core.results import NodeBrief
from graph.incidents import lifecycle
from graph.models.incident_summary import IncidentSummary, Lead
from lineage_web.alerts.pagerduty import PagerDuty
from lineage_web.alerts.sending import send_alerts
from lineage_web.alerts.slack import Slack
from tests.lineage_web.alerts.servers import http_server
from tests.stored import moment

HIDDEN = "s3cr3tPartOfTheUrl"
ROUTING_KEY = "r0ut1ngkey" * 3 + "00"
SIGNING_KEY = "whsec_" + "c2lnbmluZy1rZXkt" * 3


def summary(**changes):
    suspect = Lead(
        node="shop.dim_stores",
        title="dim_stores",
        headline="its key doubled",
        confident=True,
        evidence=["unique(store_id) failed for the first time."],
        owners=["finance"],
        commit="0123456789abcdef",
        author="a committer",
    )
    usual = {
        "title": "Net revenue may be wrong",
        "detail": "2 rows share a store_id.",
        "since": moment("2024-03-21"),
        "since_words": "21 Mar",
        "node": "shop.dim_stores",
        "suspect": suspect,
        "tiles": [NodeBrief("Sales.Net revenue", "tile", "Net revenue", "Sales", None, ["sales"], 1)],
        "tile_count": 3,
        "tier": 1,
        "owners": ["finance"],
        "notify": ["sales"],
        "path": "/n/Net%20revenue?period=2024-03-21&symptom=too-high",
    }
    return IncidentSummary(**usual | changes)


def opened(origin="dim_stores", **changes):
    return lifecycle.begin(origin, summary(**changes))[0].id


class Operator:
    """Writes walkback.yaml, with every URL on the test's own server, and moves the clock."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.file = folder / "walkback.yaml"
        self.destinations, self.ahead = {}, timedelta()

    def secret(self, name, value):
        (self.folder / name).write_text(value + "\n")
        return {"file": str(self.folder / name)}

    def add(self, name, kind="webhook", **settings):
        url = f"{self.server.url}/{name}"
        usual = {
            "slack": {"url": self.secret(f"{name}.url", f"{url}/{HIDDEN}")},
            "webhook": {
                "url": {"file": str(self.folder / f"{name}.url")},
                "signing_key": self.secret("signing", SIGNING_KEY),
            },
            "pagerduty": {"url": url, "routing_key": self.secret("routing", ROUTING_KEY)},
            "email": {
                "host": "127.0.0.1",
                "security": "none",
                "from": "walkback@example.com",
                "to": ["data@example.com"],
            },
        }
        self.destinations[name] = {"kind": kind, **usual[kind], **settings}
        self.save()

    def save(self):
        self.file.write_text(yaml.safe_dump({"alerts": self.destinations}))

    def later(self, **length):
        self.ahead += timedelta(**length)
        send_alerts()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http_server() as receiver:
        yield receiver


@pytest.fixture
def operator(tmp_path, server, settings, monkeypatch):
    operator, now = Operator(tmp_path, server), timezone.now
    settings.WALKBACK_CONFIG, settings.WALKBACK_URL = operator.file, "https://walkback.example"
    monkeypatch.setattr(timezone, "now", lambda: now() + operator.ahead)
    for kind in (Slack, PagerDuty):
        monkeypatch.setattr(kind, "pace_seconds", 0)
    return operator
