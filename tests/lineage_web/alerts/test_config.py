"""walkback.yaml: what is said of a mistake in it, and what carries on."""

import re
from pathlib import Path

import pytest
from django.core.management import call_command

from graph.incidents import lifecycle
from graph.models.incidents import Incident
from ingest.common.config import Secret
from ingest.feeds import kinds
from lineage_web.alerts.sending import send_alerts
from lineage_web.configuration import problems, watch
from tests.lineage_web.alerts.conftest import opened

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = [
    example
    for page in sorted(DOCS.rglob("*.md"))
    for example in re.findall(
        r"```yaml\n((?:feeds|alerts|incidents|retention):.*?)```", page.read_text(), re.S
    )
]
GIT = "feeds:\n  models:\n    kind: git\n    remote: https://git.example.com/m.git\n"


@pytest.fixture
def write(settings, tmp_path):
    settings.WALKBACK_CONFIG = tmp_path / "walkback.yaml"
    return settings.WALKBACK_CONFIG.write_text


def test_the_manuals_examples_work_as_typed(write, monkeypatch):
    monkeypatch.setattr(Secret, "reveal", lambda _: "https://example.com")
    assert len(EXAMPLES) >= 6
    for example in EXAMPLES:
        write(example)
        assert problems() == []


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (GIT + GIT, "line 5: feeds is given twice"),
        (GIT + "  models: {kind: warehouse}", "line 5: this name is given twice"),
        (GIT + "dw: {kind: warehouse}", "line 5: the sections are"),
        ("feeds: {dw: {kind: warehouse, schemas: raw}}", "feeds.dw.schemas: write a list"),
        ("feeds: {dw: {kind: wearhouse}}", "The kinds are git, warehouse"),
        ("feeds: {dw: warehouse}", "feeds.dw: write settings"),
        (GIT + "    token: {env: NOT_SET}", "feeds.models.token: NOT_SET is empty or not set"),
    ],
)
def test_a_mistake_is_named_once(write, text, says):
    write(text)
    (problem,) = problems()
    assert says in problem


@pytest.mark.parametrize("form", ["%s", "{%s}", "{env: %s}", "{file: %s}", "*%s", "!%s", "!!int %s", "[%s]"])
def test_a_secret_pasted_into_the_file_is_not_repeated(write, form):
    write(f"{GIT}    token: {form % 'ghp_a1B2c3D4e5'}")
    (problem,) = problems()
    assert "a1B2" not in problem


def test_a_misspelt_section_stops_no_other(write, capsys):
    write(GIT + "    owners: data, ops\nalert: {}")
    assert kinds.configured().good["models"].owner_names == ("data", "ops")
    with pytest.raises(SystemExit, match="1"):
        call_command("config")
    assert "line 6" in capsys.readouterr().out


def test_a_secrets_file_is_found_beside_the_config(write, tmp_path):
    (tmp_path / "token").write_text("\ufeffvalue\r\n")
    assert Secret(file="token").reveal() == "value"


@pytest.mark.django_db(transaction=True)
def test_alerts_outlast_a_bad_edit_and_tell_of_it_once(operator, server):
    operator.add("hook")
    send_alerts()
    operator.file.write_text("alerts: [")
    opened()
    watch()
    operator.later(minutes=6)
    assert server.events("hook") == ["opened"]
    watch()
    send_alerts()
    assert server.events("hook") == ["opened", "opened"]
    incident = Incident.objects.get(origin="outside:walkback.yaml")
    assert "line 1" in incident.summary["detail"]
    lifecycle.resolve(incident.id, "on-call")
    watch()
    assert Incident.objects.count() == 2
