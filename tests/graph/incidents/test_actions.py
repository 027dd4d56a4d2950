import io
import json

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from graph import models
from graph.incidents import lifecycle
from graph.models.incidents import Incident, Notice
from lineage_web.access.accounts import set_member
from tests.graph.incidents.state import DAY, check, declare, detect, notices
from tests.stored import ingest

pytestmark = pytest.mark.usefixtures("clock", "shop")
WALK = {"ref": "net revenue", "period": DAY, "symptom": "too-high"}


@pytest.fixture
def post(client, db):
    client.force_login(set_member("on-call", "editor").user)
    return lambda path, **body: client.post(f"/api/incidents{path}", body, "application/json")


@pytest.fixture
def opened(post):
    check("dim_stores", failing=["2024-03-20", DAY])
    return post("", **WALK).json()["id"]


def test_the_top_of_a_walk_and_its_text_for_chat(client, post, settings):
    settings.WALKBACK_URL = "https://walkback.example"
    declare("dwh.dim_stores: {owners: ['@channel']}")
    check("dim_stores", failing=["2024-03-20", DAY])
    chat = client.get("/api/briefing", {"ref": "net revenue", "symptom": "too-high"}).json()["chat"]
    assert chat.splitlines() == [
        "Net revenue looks too high",
        f"Period: {DAY}",
        "Since: 20 Mar",
        "Likely cause: dim_stores. The check unique(id) failed. It has done so since 20 Mar.",
        "Tiles affected: Net revenue and Order count",
        "Owner: @\u200bchannel",
        f"https://walkback.example/n/tile:Sales%2FNet%20revenue?period={DAY}&symptom=too-high",
    ]


def test_the_owner_of_something_downstream_is_not_passed_off_as_the_suspects(client, post):
    check("dim_stores", failing=[DAY])
    briefing = client.get("/api/briefing", WALK).json()
    assert briefing["summary"]["owners"] == ["finance"]
    assert "Owner: none on record; downstream, Net revenue is owned by finance" in briefing["chat"]


def test_the_incident_about_the_walks_suspect_is_offered_first(client, post):
    check("dim_stores", failing=[DAY])
    about_the_suspect = post("", **WALK).json()["id"]
    other = post("", **WALK | {"symptom": "too-low"}).json()["id"]
    offered = client.get("/api/briefing", WALK).json()["incidents"]
    assert [each["id"] for each in offered] == [about_the_suspect, other]


def test_a_failure_that_does_not_fit_the_symptom_is_still_named(client, post):
    check("dim_stores", failing=[DAY])
    summary = client.get("/api/briefing", WALK | {"symptom": "too-low"}).json()["summary"]
    assert summary["suspect"] is None and "dim_stores failed" in summary["detail"]


def test_with_no_suspect_nothing_is_claimed(client, post):
    summary = client.get("/api/briefing", WALK).json()["summary"]
    assert (summary["suspect"], summary["since"], summary["tile_count"]) == (None, None, 1)
    assert summary["detail"].startswith("No evidence")


def test_walks_to_one_origin_and_the_rule_share_an_incident_that_only_a_person_ends(post, opened, clock):
    again = post("", **{**WALK, "ref": "order count"})
    assert (again.status_code, again.json()["id"]) == (200, opened)
    assert detect() == ["dwh.dim_stores"]
    clock("2024-03-23T08:00")
    check("dim_stores", last="2024-03-22", count=1)
    assert detect() == ["dwh.dim_stores"]
    assert notices() == ["opened"]


def test_a_walk_into_an_earlier_stretch_opens_its_own(client, post):
    check("dim_stores", failing=["2024-03-10", DAY])
    assert [post("", **{**WALK, "period": day}).status_code for day in (DAY, "2024-03-10")] == [201, 201]
    assert len(client.get("/api/briefing", {**WALK, "period": "2024-03-10"}).json()["incidents"]) == 1


def test_each_change_of_status_leaves_one_notice(post, opened, clock):
    for action in ("acknowledge", "acknowledge", "snooze"):
        assert post(f"/{opened}", action=action).status_code == 200
    clock("2024-03-22T09:01")
    detect()
    assert post(f"/{opened}", action="snooze", minutes=10**30).status_code == 400
    post(f"/{opened}", action="resolve")
    assert post(f"/{opened}", action="acknowledge").status_code == 400
    assert post(f"/{opened}", action="reopen").json()["status"] == "open"
    assert notices() == ["opened", "acknowledged", "snoozed", "woke", "resolved", "reopened"]
    assert Notice.objects.latest("id").by == "on-call"
    assert post(f"/{10**30}", action="resolve").status_code == 404


def test_a_change_whose_notice_cannot_be_written_does_not_happen(opened, monkeypatch):
    monkeypatch.setattr(Notice, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        lifecycle.resolve(opened, "on-call")
    assert Incident.objects.get().status == "open"


def test_trouble_with_no_node_opens_once_and_recovers_once():
    for _ in range(2):
        first = lifecycle.report_trouble("feed:bi", "The feed bi has stopped")
    for _ in range(2):
        lifecycle.report_recovery("feed:bi")
    lifecycle.report_trouble("feed:bi", "The feed bi has stopped")
    assert notices() == ["opened", "recovered", "opened"]
    with pytest.raises(lifecycle.BadIncident, match="later incident"):
        lifecycle.reopen(first.id)


def test_the_evidence_outlives_the_state_and_the_graph(client, post, opened):
    before = client.get(f"/api/incidents/{opened}").json()["evidence"]
    assert before["rebuild_order"] == ["dwh.dim_stores", "dwh.fct_orders"]
    models.Check.objects.all().delete()
    ingest({"other.sql": "select 1 as n"}, at="2024-03-22T07:00")
    assert post(f"/{opened}", action="confirm", node="dwh.dim_stores").json()["evidence"] == before


def test_hops_are_ruled_out_and_the_cause_decides_what_to_rebuild_and_whom_to_tell(post, opened):
    for node in ("dim_stores", "stg_orders"):
        post(f"/{opened}", action="rule-out", node=node, text="Looked fine")
    post(f"/{opened}", action="rule-in", node="stg_orders")
    assert post(f"/{opened}", action="rule-out", node="nowhere").status_code == 404
    incident = post(f"/{opened}", action="confirm", node="refunded", text="Sign flipped").json()
    assert [each["node"] for each in incident["ruled_out"]] == ["dwh.dim_stores"]
    assert incident["evidence"]["rebuild_order"] == ["dwh.refunded", "dwh.fct_orders"]
    assert "Confirmed cause: dwh.refunded: Sign flipped" in incident["chat"]


def test_incidents_show_on_their_nodes_also_after_a_rename(client, opened, shop):
    renamed = {name: text.replace("dim_stores", "dim_shops") for name, text in shop.items()}
    ingest(renamed, at="2024-03-22T07:00")
    totals = [
        client.get("/api/incidents", {"ref": ref}).json()["total"]
        for ref in ("dim_shops", "order count", "refunded")
    ]
    assert totals == [1, 1, 0]


def test_users_text_stays_text_in_markdown(client, post, opened):
    lines = [
        "# big",
        "- [x](http://a.example) ![i](u)",
        "1. <b>*x*</b> `c` ~~s~~ _e_ a_b &amp; \\",
        "2) x",
        "```",
        "---",
    ]
    post(f"/{opened}", action="note", text="\n".join(lines))
    post(f"/{opened}", action="confirm", text="\n".join(lines))
    text = client.get(f"/api/incidents/{opened}/markdown").content.decode()
    tokens = MarkdownIt().enable("strikethrough").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert set(lines) <= {each.content.rpartition("on-call: ")[2] for each in inline}
    marks = [each.type for each in inline]
    assert marks.count("link_open") == 1
    assert not {"image", "html_inline", "em_open", "s_open", "code_inline"} & set(marks)
    assert [each.tag for each in tokens].count("h1") == 2


def test_the_command(capsys):
    def run(*arguments):
        call_command("incidents", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    check("dim_stores")
    (found,) = json.loads(run("--detect", "--json"))["incidents"]
    assert "Seen it" in run(str(found["id"]), "note", "--text", "Seen it")
    assert run("--open", "refunded").startswith(f"# Incident {found['id'] + 1}: refunded")
    with pytest.raises(SystemExit, match="2"):
        run("999", "resolve")
    assert "There is no incident 999" in capsys.readouterr().err
