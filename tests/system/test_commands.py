"""The command contract, through real processes."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from tests.system.conftest import CHECKOUT, free_port, listening, wait_until


def test_ingest_walk_and_impact_keep_their_shapes(walkback, project):
    summary = walkback.json("ingest", project)
    assert [summary[key] for key in ("models", "models_traced", "tiles", "tiles_traced", "problems")] == [
        4,
        4,
        2,
        2,
        [],
    ]
    assert walkback.json("walk", "net revenue")["hops"][2]["columns"] == ["placed", "net"]
    result = walkback.json("impact", "orders.amount", "--change", "rename", "--to", "cents")
    assert result["affected"][0].keys() >= {"node", "effect", "why"}
    assert "dwh.stg_orders" in walkback.run("walk", "net revenue").stdout
    assert "Tell: finance" in walkback.run("impact", "orders.amount").stdout


def test_strict_fails_on_a_problem_that_names_file_and_line(walkback, project):
    (project / "bad.sql").write_text("create view dwh.bad as\nselect a from (")
    done = walkback.run("ingest", project, "--strict", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["models"], summary["models_traced"]) == (1, 5, 4)
    assert [(each["file"], each["line"]) for each in summary["problems"]] == [("bad.sql", 2)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ingest", "no/such/path"], "no such file"),
        (["ingest", ".", "--dialect", "klingon"], "not a known dialect"),
        (["ingest", ".", "--at", "noon"], "not a time"),
        (["walk", "orders"], "Nothing has been ingested"),
        (["sql", "missing.sql"], "missing.sql: No such file"),
        (["worker"], "WALKBACK_REDIS_URL"),
        (["wlak"], "no command"),
    ],
)
def test_bad_usage_exits_with_2_and_a_cause(walkback, arguments, words):
    done = walkback.run(*arguments)
    assert done.returncode == 2
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_sql_stores_nothing(walkback, tmp_path):
    (tmp_path / "q.sql").write_text("create table m.t as select * from s.o where b > 0", encoding="utf-16")
    (tmp_path / "schema.json").write_text('{"s.o": {"a": "int", "b": "int"}}')
    for schema in (tmp_path / "schema.json", (tmp_path / "schema.json").read_text()):
        report = walkback.json("sql", tmp_path / "q.sql", "--dialect", "postgres", "--schema", schema)
        assert report["direct"] == {"m.t.a": ["s.o.a"], "m.t.b": ["s.o.b"]}
        assert (report["indirect"], report["problems"]) == ({"m.t": ["s.o.b"]}, [])
    assert not walkback.home.exists()


def test_names_stay_text_in_a_terminal(walkback, tmp_path):
    (tmp_path / "t.csv").write_text("dashboard,tile,sql\n[/bold]D,\x1b[2J[red]T,select 1\n")
    walkback.json("ingest", tmp_path / "t.csv")
    printed = walkback.run("walk", "\x1b[2J[red]T").stdout
    assert "[/bold]D" in printed
    assert "\x1b" not in printed


def test_two_first_ingests_at_once_both_land(walkback, project, tmp_path):
    (tmp_path / "other.sql").write_text("create view dwh.other as select * from app.orders")
    with walkback.start("ingest", project) as one, walkback.start("ingest", tmp_path / "other.sql") as two:
        assert (one.wait(120), two.wait(120)) == (0, 0)
    assert walkback.json("walk", "other.amount")["hops"][1]["node"] == "app.orders"


def test_serve_on_loopback_needs_no_login_and_a_busy_port_is_reported(walkback, project):
    port = free_port()
    with walkback.start("serve", project, "--port", port):
        wait_until(lambda: listening(port), "the server")
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/overview", timeout=90) as response:
            assert json.load(response)["tiles"] == 2
        assert "in use" in walkback.run("serve", "--port", port).stderr


def test_serve_says_what_else_it_shows(walkback, project, tmp_path):
    (other := tmp_path / "other.sql").write_text("create table apart as select 1 as n")
    walkback.json("ingest", other, "--source", "an earlier project")
    with (
        (log := tmp_path / "log").open("w") as output,
        walkback.start("serve", project, "--port", free_port(), stdout=output),
    ):
        wait_until(lambda: "Walkback is at" in log.read_text(), "the server")
    assert "Shown with what was ingested before: an earlier project." in log.read_text()


def test_serve_names_an_empty_folder(walkback, tmp_path):
    (folder := tmp_path / "nothing").mkdir()
    refused = walkback.run("serve", folder, "--port", free_port())
    assert refused.returncode == 2 and f"no files in {folder}" in refused.stderr


def test_the_wsgi_application_needs_a_key_and_a_login(walkback):
    port = free_port()
    command = [sys.executable, "-m", "waitress", f"--listen=127.0.0.1:{port}", "lineage_web.wsgi:application"]
    refused = subprocess.run(
        command, env=walkback.environment, cwd=CHECKOUT, capture_output=True, text=True, timeout=60
    )
    assert "WALKBACK_SECRET_KEY" in refused.stderr
    server = subprocess.Popen(
        command, env={**walkback.environment, "WALKBACK_SECRET_KEY": os.urandom(32).hex()}, cwd=CHECKOUT
    )
    try:
        wait_until(lambda: listening(port), "the server")
        urllib.request.urlopen(f"http://127.0.0.1:{port}/api/health").close()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/api/nodes")
    finally:
        server.terminate()
        server.wait(30)


def test_the_migrations_match_the_models(walkback):
    walkback.home.mkdir()
    done = walkback.run("makemigrations", "--check", "--dry-run")
    assert done.returncode == 0, done.stdout
