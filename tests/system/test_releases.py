"""What a release stored opens whole and goes on working. `tests.releases.make` makes the fixtures."""

import gzip
import json
import re
from contextlib import closing

import pytest
import requests

from ingest.parsing.engine_version import engine_version
from tests.releases.installation import PASSWORD, STAND_IN, Installation, copy_backup, write_inputs
from tests.system.conftest import CHECKOUT, wait_until
from tests.system.team import new_database

RELEASE = CHECKOUT / "tests/releases/8638466"
OTHER = {"sqlite": "postgresql", "postgresql": "sqlite"}


def unpacked(name, inputs):
    return gzip.decompress((RELEASE / name).read_bytes()).decode().replace(STAND_IN, str(inputs))


def opened(kept, vendor, tmp_path, postgres_url):
    """A database is opened where it lay, and a backup is restored into the other kind of database."""
    inputs = write_inputs(tmp_path)
    team = Installation(tmp_path / "home", new_database(postgres_url) if vendor == "postgresql" else "")
    made_on = vendor if kept == "database" else OTHER[vendor]
    if kept == "database":
        with team.connect() as database:
            run = database.executescript if vendor == "sqlite" else database.execute
            run(unpacked(f"{vendor}.sql.gz", inputs))
    else:
        copy_backup(RELEASE / f"{made_on}.backup", tmp_path / "backup", STAND_IN, inputs)
        team.json("restore", tmp_path / "backup")
    said = json.loads(unpacked(f"{made_on}.json.gz", inputs))
    team.token = said["tokens"]["live"]
    return team, inputs, said


def picked(rows, *keys):
    return sorted(([row[key] for key in keys] for row in rows), key=repr)


def substance(answers):
    """What the answers say, without their wording or the keys that a later version may add."""
    lists = {route.partition("?")[0]: each["results"] for route, each in answers.items() if "results" in each}
    incident, period = answers["incidents/1"], ("dataset", "period_start", "period_end", "status")
    found = {
        "sources": picked(lists["sources"], "id", "retired"),
        "checks": picked(lists["checks"], *period, "check", "column", "checked_at"),
        "loads": picked(lists["loads"], *period, "loaded_at", "rows"),
        "nodes": picked(lists["nodes"], "node", "kind", "traced"),
        "edges": picked(lists["edges"], "source", "source_column", "target", "target_column", "role"),
        "old SQL": [each["text"] for each in answers["node?ref=dwh.orders&as_of=2024-02-01"]["statements"]],
        "incident": [
            incident["status"],
            incident["summary"]["title"],
            incident["summary"]["suspect"]["node"],
        ],
        "timeline": picked(incident["timeline"], "at", "kind", "by", "text"),
        "tags": picked(answers["tags?tag=pii"]["tags"][0]["landings"], "node", "columns"),
        "joins": picked(answers["names"]["joined"], "name", "means"),
    }
    for route, walk in answers.items():
        if route.startswith("walk"):
            hops = {hop["node"]: (hop["columns"], hop["state"]["status"]) for hop in walk["hops"]}
            first = [each["node"] for each in walk["suspects"][:1]]
            found[route] = [hops, first, picked(walk["changes"], "node", "at")]
    return found


def snapshots(answers):
    rows = answers["snapshots?page_size=1000"]["results"]
    return set(map(tuple, picked(rows, "source", "effective_at", "commit", "author")))


def log_in(team, password):
    page = f"http://127.0.0.1:{team.port}/login"
    with requests.Session() as browser:
        form = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(page, timeout=60).text)
        fields = {"username": "admin", "password": password, "csrfmiddlewaretoken": form[1]}
        browser.post(page, fields, allow_redirects=False, timeout=60)
        return browser.get(f"http://127.0.0.1:{team.port}/api/overview", timeout=60).ok


@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
@pytest.mark.parametrize("kept", ["database", "backup"])
def test_all_that_the_release_stored_is_there_and_works(kept, vendor, tmp_path, postgres_url):
    team, inputs, said = opened(kept, vendor, tmp_path, postgres_url)
    expected = substance(said["answers"])
    assert all(expected.values())
    with closing(team):
        team.start_web()
        answers = team.answers()
        assert substance(answers) == expected
        assert snapshots(answers) == snapshots(said["answers"])

        assert (log_in(team, "another password"), log_in(team, PASSWORD)) == (False, True)
        for name in ("revoked", "disabled"):
            refused = team.call("/api/overview", headers={"Authorization": f"Bearer {said['tokens'][name]}"})
            assert refused.status_code == 401
        members = (
            "select username, role, may_probe from auth_user u join lineage_web_member on user_id = u.id"
        )
        assert ("on-call", "editor", True) in team.sql(members)
        assert team.sql("select count(*) from lineage_web_auditentry where at < '2025-01-01'") == [(12,)]

        # With no ingest, the graph becomes the one that today's code derives.
        last = "select engine from graph_build order by number desc limit 1"
        wait_until(lambda: team.sql(last) == [(engine_version(),)], "the graph to be derived again")
        assert substance(team.answers()) == expected
        assert team.ingest(inputs)["problems"] == []
        team.upload_view()
        answers = team.answers()
        assert substance(answers) == expected
        assert snapshots(answers) >= snapshots(said["answers"])

        team.post("incidents/1", action="resolve")
        team.post("tags", ref="app.orders.email", tag="pii", present=False)
        team.post("names", name="reporting.order_rows", means=None)
        assert team.get("incidents/1")["status"] == "resolved"
        assert not any(each["landings"] for each in team.get("tags")["tags"])
        assert team.get("names")["joined"] == []


@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
def test_the_releases_days_stay_in_another_zone_and_take_reruns(vendor, tmp_path, postgres_url):
    team, inputs, said = opened("database", vendor, tmp_path, postgres_url)
    team.environment["WALKBACK_TIME_ZONE"] = "America/Los_Angeles"

    def held():
        return [not team.get(f"gate?ref=revenue&period=2024-03-{day}")["open"] for day in (18, 19, 20, 21)]

    with closing(team):
        team.start_web()
        assert held() == [True, False, False, True]
        team.ingest(inputs)
        assert held() == [True, False, False, True]
        for kind in ("checks", "loads"):
            assert team.get(kind)["count"] == said["answers"][f"{kind}?page_size=1000"]["count"]
        for status in ("fail", "pass", "fail"):
            rerun = (
                f"dataset,check,status,period,column,value\ndwh.orders,not_null,{status},2024-03-20,amount,0"
            )
            sent = team.call("/api/jobs", "POST", files={"file": ("rerun.csv", rerun)})
            assert (team.outcome(sent.json()["id"]), held()[2]) == ("done", status == "fail")
