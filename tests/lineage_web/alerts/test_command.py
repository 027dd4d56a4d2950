import json

import pytest
from django.core.management import call_command

from lineage_web.access.accounts import set_member
from lineage_web.alerts.sending import send_alerts
from lineage_web.models import Delivery
from tests.lineage_web.alerts.conftest import HIDDEN, opened

pytestmark = pytest.mark.django_db


@pytest.fixture
def alerts(capsys, monkeypatch):
    monkeypatch.setattr("lineage_web.startup.prepare", lambda _: None)

    def run(*arguments):
        try:
            call_command("alerts", *arguments)
        except SystemExit as stop:
            return stop.code, "".join(capsys.readouterr())
        return 0, capsys.readouterr().out

    return run


def test_the_list_shows_problems_and_errors_and_retry_clears_them(operator, server, alerts):
    operator.add("chat", "slack", owners="finance")
    operator.add("unset", "slack", owners="sales", url={"env": "A_VARIABLE_THAT_IS_NOT_SET"})
    server.replies["chat"] = [(404, {}, "channel_not_found")]
    incident = opened()
    assert "waiting to be queued" in alerts()[1]
    assert alerts("send")[0] == 1
    status, text = alerts()
    assert status == 0 and HIDDEN not in text
    for said in (
        "chat  slack (finance)  nothing sent yet, 0 pending, 1 failed",
        "A_VARIABLE_THAT_IS_NOT_SET is empty or not set",
        "No fallback",
        f"incident {incident} opened to chat: failed, 1 attempt",
        "HTTP 404: channel_not_found",
    ):
        assert said in text
    status, text = alerts("retry", "chat", "--all", "--json")
    assert (status, [each["status"] for each in json.loads(text)["outbox"]]) == (0, ["sent"])


def test_a_test_page_is_resolved_again_and_leaves_nothing_behind(operator, server, alerts):
    operator.add("pager", "pagerduty")
    assert alerts("test", "pager") == (0, "Sent to pager.\n")
    assert server.events("pager") == ["trigger", "resolve"] and not Delivery.objects.exists()
    server.replies["pager"] = [(400, {}, "Invalid routing key")]
    assert alerts("test", "pager") == (1, "Not sent to pager: HTTP 400.\n")


@pytest.mark.parametrize("arguments", [["test"], ["test", "other"], ["retry", "other"]])
def test_an_unknown_destination_is_refused_with_the_known_ones(operator, alerts, arguments):
    operator.add("chat", "slack")
    assert alerts(*arguments) == (2, "walkback: Name a destination. The alerts section has chat.\n")


def test_a_viewer_sees_who_was_told(operator, client, settings):
    settings.WALKBACK_URL = ""
    operator.add("chat", "slack")
    incident, _ = opened("a"), opened("b")
    send_alerts()
    client.force_login(set_member("someone", "viewer").user)
    (alert,) = client.get(f"/api/incidents/{incident}/alerts").json()["alerts"]
    assert (alert["destination"], alert["event"], alert["status"]) == ("chat", "opened", "sent")
    assert client.get(f"/api/incidents/{'9' * 30}/alerts").status_code == 404
