"""Scheduling, and all that keeps a feed from rotting unseen."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import call_command
from django.db import connection

from graph import models
from graph.models.incidents import Incident
from graph.questions.walk import walk
from ingest.feeds import actions, schedule
from ingest.feeds.feed import FeedError, Pull
from ingest.feeds.health import watch
from lineage_web.access.accounts import issue_token
from tests.ingest.feeds.support import everything_stored, pull, tables
from tests.stored import InlineRunner, ingest, nodes

LOADS = {"loads.csv": "dataset,period,loaded_at\nshop.t0,2024-03-19,2024-03-20T05:00\n"}


def counts():
    kinds = (models.Snapshot, models.Build, models.StoredStatement, models.Span, models.Load, models.Contents)
    return [kind.objects.count() for kind in kinds]


def open_incidents():
    return [each.as_summary() for each in Incident.objects.filter(resolved_at=None)]


def test_a_feed_is_pulled_when_it_is_due_and_at_once_when_its_settings_change(site):
    site.script(pull(tables(1)))
    first = site.wait().succeeded_at
    assert site.wait(minutes=59).succeeded_at == first
    second = site.wait(minutes=2).succeeded_at
    assert second > first
    site.configure(shop={"kind": "scripted", "every": "15m", "lag": 0})
    report = site.wait(seconds=1)
    assert (report.succeeded_at > second, report.every_seconds, report.sources) == (True, 900, ["here"])


def test_an_unchanged_pull_stores_nothing_and_still_counts_as_a_success(site):
    site.script(pull(tables(2) | LOADS))
    site.sync()
    before = counts()
    assert site.wait(days=20).age_seconds == 0
    assert counts() == before
    assert walk("shop.t0").caveats == []


@pytest.mark.parametrize("fault", [FeedError("It refused."), pull({"manifest.json": '{"nodes": {"a'})])
def test_a_failed_or_cut_off_pull_changes_nothing(site, fault):
    site.script(pull(tables(2)))
    site.sync()
    before = counts()
    site.script(fault)
    report = site.sync()
    assert (report.status, counts()) == ("failing", before)
    assert "refused" in report.error or "manifest.json, line 1" in report.error


def test_the_pulls_before_a_failure_are_kept_and_not_fetched_again(site):
    site.script(pull(tables(1), skippable=True), FeedError("Cut off."))
    assert (site.sync().error, list(nodes())) == ("Cut off.", ["shop.t0"])
    site.script(FeedError("Fetched twice."), pull(tables(2), skippable=True))
    assert (site.wait(minutes=3).status, len(nodes())) == ("ok", 2)


def test_the_text_of_an_unforeseen_error_is_neither_stored_nor_logged(site, caplog):
    site.script(KeyError("open" + "-sesame"))
    assert "KeyError" in site.sync().error
    assert "KeyError" in caplog.text
    assert "open-sesame" not in caplog.text + everything_stored()


def test_a_stopped_feed_opens_one_incident_marks_walks_and_recovers(site):
    site.script(pull(tables(1)))
    site.sync()
    site.script(FeedError("It refused the login."))
    assert (site.wait(hours=2).status, open_incidents(), walk("shop.t0").caveats) == ("failing", [], [])
    assert site.wait(days=2).status == "stopped"
    site.wait(hours=1)
    (incident,) = open_incidents()
    assert (incident.title, incident.owners) == ("The feed shop has stopped", ["@data"])
    assert "refused the login" in incident.detail
    assert "last pulled by the feed shop 20 Mar 12:00 (2.1 days" in walk("shop.t0").caveats[0]
    assert not any("last pulled" in each for each in walk("shop.t0", "2024-03-19").caveats)
    site.script(pull(tables(1)))
    assert (site.wait(hours=1).status, open_incidents(), walk("shop.t0").caveats) == ("ok", [], [])
    assert Incident.objects.count() == 1


def test_a_server_that_was_off_pulls_before_it_raises_an_alarm(site):
    site.script(pull(tables(1)))
    site.sync()
    assert (site.wait(days=3).status, Incident.objects.count()) == ("ok", 0)


def test_a_pull_that_never_ends_opens_an_incident(site):
    def hang():
        site.now = site.now.replace(day=21)
        watch()
        return FeedError(open_incidents()[0].detail)

    site.script(hang)
    assert "does not end" in site.sync().error


def test_a_source_with_no_feed_is_old_after_two_weeks(site):
    ingest(tables(1))
    site.configure()
    site.wait(days=13)
    assert walk("shop.t0").caveats == []
    site.wait(days=2)
    assert "project, last ingested 20 Mar" in walk("shop.t0").caveats[0]


def test_a_bad_entry_or_file_is_shown_and_loses_nothing(site):
    site.script(pull(tables(1)))
    site.configure(shop={"kind": "scripted"}, typo={"kind": "scripted", "every": "often"})
    site.wait()
    assert [each.status for each in actions.feeds().feeds] == ["ok", "failing"]
    assert "feeds.typo: every must be" in actions.feeds().feeds[1].error
    site.config.write_text("feeds: [")
    assert "line 1" in actions.feeds().problem
    assert (site.wait(hours=4).sources, open_incidents()) == (["here"], [])
    site.configure(shop={"kind": "scripted"})
    assert (site.wait().status, open_incidents()) == ("ok", [])


@pytest.mark.django_db(transaction=True)
def test_one_run_at_a_time_and_a_crashed_run_does_not_block_the_next(site):
    def elsewhere():
        with closing(connection):
            return schedule.sync(schedule.registered(), ["shop"], InlineRunner)

    def crash():
        with ThreadPoolExecutor() as threads:
            return SystemExit(threads.submit(elsewhere).result())

    site.script(crash)
    with pytest.raises(SystemExit, match="shop"):
        site.sync()
    assert site.report.running
    site.script(pull(tables(1)))
    assert site.wait(seconds=10).status == "ok"


@pytest.mark.parametrize(
    ("before", "after", "held"), [(9, 6, True), (9, 7, False), (3, 1, False), (1, 0, True)]
)
def test_what_counts_as_shrinking_sharply(site, before, after, held):
    site.script(pull(tables(before)))
    site.sync()
    site.script(pull(tables(after), whole=True))
    assert (site.sync().status == "held", len(nodes())) == (held, before if held else after)


def test_files_that_stop_parsing_are_no_loss(site):
    site.script(pull(tables(6)))
    site.sync()
    site.script(pull({name: text + " from ((" for name, text in tables(6).items()}))
    report = site.sync()
    assert (report.status, len(nodes())) == ("ok", 6)
    assert report.notes[0].startswith("t0.sql, line 1")


@pytest.fixture
def held(site):
    site.script(pull(tables(9)))
    site.sync()
    site.script(pull(tables(4) | LOADS))
    return site.sync().hold


def test_a_held_pull_stores_nothing_until_that_very_loss_is_accepted(site, held):
    assert (held.before, held.after, held.lost[0], models.Load.objects.count()) == (9, 4, "shop.t4", 0)
    assert "4 of the 9" in open_incidents()[0].detail
    with pytest.raises(actions.BadAction, match="different loss"):
        actions.accept("shop", "another")
    actions.accept("shop", held.id)
    site.script(pull(tables(1)))
    assert (site.wait().hold.after, len(nodes())) == (1, 9)
    actions.accept("shop")
    assert (site.wait().status, len(nodes()), open_incidents()) == ("ok", 1, [])


def test_a_hold_ends_by_itself_when_the_source_is_whole_again(site, held):
    site.script(pull(tables(9)))
    assert (site.wait(hours=2).hold, open_incidents()) == (None, [])


def test_a_later_pull_of_something_else_is_stored_and_leaves_the_hold(site, held):
    site.script(pull(tables(4), skippable=True), pull(LOADS, skippable=True))
    assert (site.sync().status, models.Load.objects.count()) == ("held", 1)
    actions.accept("shop")
    assert (site.sync().status, len(nodes())) == ("ok", 4)


def test_a_process_that_lacks_the_file_forgets_no_feed(site, held):
    site.config.unlink()
    assert actions.feeds().feeds[0].hold == held
    assert "is missing" in site.wait().error


def test_a_source_that_a_whole_pull_no_longer_gives_ends(site):
    def board(uid):
        panel = {
            "id": 1,
            "type": "stat",
            "title": uid,
            "targets": [{"refId": "A", "rawSql": "select 1 as n"}],
        }
        return {f"{uid}.json": json.dumps({"uid": uid, "title": uid, "schemaVersion": 39, "panels": [panel]})}

    site.script(pull(board("kept") | board("gone"), whole=True))
    assert len(site.sync().sources) == 2
    site.script(Pull(), pull(board("kept")), pull(board("kept") | {"gone.json": '{"uid'}, whole=True))
    site.sync()
    assert any("gone" in key for key in nodes())
    site.script(pull(board("kept"), whole=True))
    assert site.sync().sources == ["Grafana: kept"]
    assert not any("gone" in key for key in nodes())


def test_the_routes_decide_on_a_hold_and_retire_a_source_whose_history_stays(site, held, client):
    headers = {"Authorization": f"Bearer {issue_token('editor', ['read', 'edit'])[1]}"}

    def post(route, **body):
        return client.post(f"/api/{route}", body, "application/json", headers=headers).status_code

    assert client.get("/api/feeds", headers=headers).json()["feeds"][0]["hold"]["id"] == held.id
    assert post("feeds/pull", name="other") == post("feeds/accept", name="shop", hold="old") == 409
    assert [post("feeds/discard", name="shop", hold=held.id) for _ in range(2)] == [204, 409]
    assert post("feeds/pull", name="shop") == 204
    assert (site.report.due, len(nodes())) == (True, 9)
    site.now = site.now.replace(day=22)
    assert (post("sources/retire", source="there"), post("sources/retire", source="here")) == (409, 204)
    assert (nodes(), len(nodes("2024-03-21"))) == ({}, 9)
    assert walk("shop.t8", "2024-03-20").hops
    assert client.get("/api/sources", headers=headers).json()["results"][0]["retired"]


def test_the_command(site, held, capsys):
    def sync(*arguments):
        printed = io.StringIO()
        try:
            call_command("sync", *arguments, stdout=printed)
        except SystemExit as stop:
            return stop.code, printed.getvalue() + "".join(capsys.readouterr())
        return 0, printed.getvalue() + capsys.readouterr().out

    status, said = sync("--status")
    assert (status, "would leave 4 of the 9" in said) == (1, True)
    assert sync("--accept")[0] == sync("other")[0] == sync("--retire", "there")[0] == 2
    status, said = sync("shop", "--accept", "--json")
    assert (status, json.loads(said)["feeds"][0]["status"], len(nodes())) == (0, "ok", 4)
    assert (sync("--retire", "here")[0], nodes()) == (0, {})
