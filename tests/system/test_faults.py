"""Real processes are killed in the middle of ingests. Only the minutes of waiting for a dead one are skipped."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families

from tests.support import unavailable
from tests.system.conftest import free_port, wait_until
from tests.system.team import VIEWS, Team, folder, new_database

OLD = ["old"] * VIEWS, {"old"}
NEW = ["new"] * VIEWS, {"old", "new"}
DEAD = "No process is working on this upload any more. Upload it again."


@pytest.fixture(scope="module")
def services(tmp_path_factory, postgres_url):
    if not shutil.which("redis-server"):
        unavailable("redis-server")
    redis_url = f"redis://127.0.0.1:{free_port()}"
    with closing(Team(tmp_path_factory.mktemp("team"), new_database(postgres_url), redis_url)) as team:
        team.start_redis()
        team.start_web()
        yield team


@pytest.fixture
def team(services):
    if "worker" not in services.processes:
        services.start_worker()
    return services


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def without_redis(request, tmp_path_factory):
    url = new_database(request.getfixturevalue("postgres_url")) if request.param == "postgresql" else ""
    with closing(Team(tmp_path_factory.mktemp("alone"), url)) as team:
        team.start_web()
        yield team


def with_old(team, schema):
    assert team.outcome(team.upload(schema, "old")) == "done"
    assert team.seen(schema) == OLD
    return schema


def gauge(team, name):
    families = text_string_to_metric_families(team.call("/api/metrics").text)
    return next(each.samples[0].value for each in families if each.name == f"walkback_{name}")


def test_a_scheduler_and_a_worker_make_the_service_healthy(team):
    assert (team.get("health"), gauge(team, "scheduler_timestamp_seconds")) == ({"status": "degraded"}, 0)
    team.launch("scheduler", team.command("scheduler"))
    wait_until(lambda: team.sql("select 1 from lineage_web_pulse where name = 'retention'"), "a chore")
    team.kill("scheduler")
    assert team.get("health") == {"status": "ok"}
    assert gauge(team, "scheduler_timestamp_seconds") > 0


def test_an_upload_whose_worker_process_is_killed_is_run_again(team):
    schema = with_old(team, "child")
    with team.publishing_held() as reached:
        job = team.upload(schema, "new")
        reached()
        child = subprocess.check_output(["pgrep", "-P", str(team.processes["worker"].pid)])
        os.kill(int(child), signal.SIGKILL)
        assert team.seen(schema) == OLD
    assert team.outcome(job) == "done"
    assert team.seen(schema) == NEW


def test_while_the_database_is_away_requests_get_503_and_then_the_upload_finishes(team, postgres_url):
    schema, name = with_old(team, "outage"), team.database_url.rpartition("/")[2]
    with team.publishing_held() as reached, psycopg.connect(postgres_url, autocommit=True) as server:
        job = team.upload(schema, "new")
        reached()
        server.execute(f"alter database {name} allow_connections false")
        others = "datname = %s and query not like 'lock table%%'"
        server.execute(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where {others}", [name])
        try:
            answers = [
                team.call(f"/api/{route}") for route in ("overview", "walk?ref=v0", "metrics", "health")
            ]
            answers.append(team.call("/n/v0", headers={"Cookie": f"sessionid={'a' * 32}"}))
        finally:
            server.execute(f"alter database {name} allow_connections true")
        assert [each.status_code for each in answers] == [503] * 5
        assert not any(name in each.text for each in answers)
        assert team.seen(schema) == OLD
    assert team.outcome(job) == "done"
    assert team.seen(schema) == NEW


def test_without_redis_a_running_upload_finishes_others_say_why_not_and_the_worker_comes_back(team):
    schema = with_old(team, "broker")
    with team.publishing_held() as reached:
        running = team.upload(schema, "new")
        reached()
        lost = team.upload(schema, "lost")
        team.kill("redis")
        assert "Redis could not be reached" in team.outcome(team.upload(schema, "refused"))
        assert (team.get("health"), gauge(team, "redis_up")) == ({"status": "degraded"}, 0)
        assert team.seen(schema) == OLD
        team.let_minutes_pass(lost)
        assert team.get(f"jobs/{lost}")["status"] == "queued"
    assert team.outcome(running) == "done"
    team.sql("update ingest_job set heartbeat_at = '2020-01-01'")
    assert "Redis lost it" in team.outcome(lost)
    assert team.seen(schema) == NEW
    team.start_redis()
    with_old(team, "recovered")


def test_an_upload_whose_whole_worker_is_killed_changes_nothing_and_says_so(team):
    schema = with_old(team, "machine")
    wait_until(lambda: gauge(team, "workers") == 1, "the worker's answer")
    with team.publishing_held() as reached:
        job = team.upload(schema, "new")
        reached()
        team.kill("worker")
    team.let_minutes_pass(job)
    assert team.outcome(job) == DEAD
    assert team.seen(schema) == OLD
    assert gauge(team, "workers") == 0


def test_the_command_gets_a_batch_back_from_a_killed_worker(team, tmp_path):
    team.sql("""
        create function stall() returns trigger language plpgsql as 'begin perform pg_sleep(600); return new; end';
        create trigger stall before update of result on ingest_batch for each row execute function stall()
    """)
    command = team.launch("ingest", team.command("ingest", folder(tmp_path, "batch", "old")))
    sleeping = "from pg_stat_activity where wait_event = 'PgSleep'"
    wait_until(lambda: team.sql(f"select 1 {sleeping}"), "a claimed batch")
    team.kill("worker")
    team.sql(f"select pg_terminate_backend(pid) {sleeping}; drop function stall cascade")
    team.sql("update ingest_batch set claimed_at = claimed_at - interval '15 seconds'")
    team.start_worker()
    assert command.wait(90) == 0, team.log("ingest")
    assert team.seen("batch") == OLD


def test_a_command_that_loses_its_connection_changes_nothing_and_says_so(team, tmp_path):
    schema = with_old(team, "cut")
    with team.publishing_held() as reached:
        command = team.launch(
            "ingest", team.command("ingest", folder(tmp_path, schema, "new"), "--source", schema)
        )
        reached()
        team.sql("select pg_terminate_backend(pid) from pg_locks where not granted")
        assert command.wait(60) == 2
    assert "walkback: The database could not be used" in team.log("ingest")
    assert team.seen(schema) == OLD


def test_a_writer_does_not_go_on_without_its_lock_on_a_new_connection(services):
    script = """
import django; django.setup()
from django.db import connection
from graph.models import Node
from ingest.common.lock import writer_lock
with writer_lock():
    connection.close()
    Node.objects.create(key="unlocked")
"""
    environment = services.environment | {"DJANGO_SETTINGS_MODULE": "lineage_web.settings"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "the writer's lock with it" in done.stderr
    assert not services.sql("select 1 from graph_node where key = 'unlocked'")


def test_an_upload_whose_web_process_is_killed_changes_nothing_and_can_be_sent_again(without_redis):
    team, schema = without_redis, with_old(without_redis, "web")
    with team.publishing_held() as reached:
        job = team.upload(schema, "new")
        reached()
        assert team.seen(schema) == OLD
        team.kill("web")
    team.start_web()
    team.let_minutes_pass(job)
    assert team.outcome(job) == DEAD
    assert team.seen(schema) == OLD
    assert team.outcome(team.upload(schema, "new")) == "done"
    assert team.seen(schema) == NEW


def test_two_ingests_of_one_source_take_turns_and_one_of_them_holds(without_redis, tmp_path):
    team = without_redis
    with team.connect() as database, FileLock(team.home / "walkback.sqlite3.walkback.lock"):
        if team.database_url:
            database.execute("select pg_advisory_lock(%s)", [int.from_bytes(b"walkback")])
        command = team.launch(
            "ingest", team.command("ingest", folder(tmp_path, "both", "one"), "--source", "both")
        )
        job = team.upload("both", "other")
        wait_until(lambda: team.get(f"jobs/{job}")["step"].startswith("Waiting"), "the upload")
        cached = "select result from ingest_analysis"
        wait_until(lambda: any(b"id as one" in result for (result,) in team.sql(cached)), "the command")
        assert team.seen("both") == ([], set())
    assert (command.wait(90), team.outcome(job)) == (0, "done")
    assert team.seen("both") in [([column] * VIEWS, {"one", "other"}) for column in ("one", "other")]
