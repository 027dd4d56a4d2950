"""Celery over a real Redis, and PostgreSQL."""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from lineage_web.demo import shop
from tests.system.conftest import CHECKOUT, Walkback, free_port, listening, wait_until

# Where most queries are written. `test_faults.py` and `test_releases.py` run whole servers on PostgreSQL.
ON_BOTH_DATABASES = [
    *(f"tests/graph/{each}" for each in ("lookup", "project", "state", "walk")),
    *(f"tests/ingest/{each}" for each in ("common", "sources", "store")),
    "tests/ingest/dbt/test_dbt_results.py",
    *(f"tests/lineage_web/{each}" for each in ("api", "operations")),
]
# Seeded sequences, which try rules rather than SQL. The single cases beside them run on both.
LONG_SEQUENCES = (
    "however_results_are_sent or no_sequence_of_edits or what_each_input_last_stored or test_seeds"
)
DEMO_PROJECT = Path(shop.__file__).parent / "project"


def whole_graph(walkback):
    """Every node and edge, as the API lists them."""
    port = free_port()
    with walkback.start("serve", "--port", port):
        wait_until(lambda: listening(port), "the server")
        rows = []
        for kind in ("nodes", "columns", "edges"):
            url = f"http://127.0.0.1:{port}/api/{kind}?page_size=1000"
            while url:
                with urllib.request.urlopen(url, timeout=60) as response:
                    page = json.load(response)
                url, rows = page["next"], rows + page["results"]
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


@pytest.fixture
def team(tmp_path, redis_url, postgres_url):
    team = Walkback(tmp_path / "team", WALKBACK_REDIS_URL=redis_url, WALKBACK_DATABASE_URL=postgres_url)
    team.log = tmp_path / "worker.log"
    # One process, so that an upload which waited for its own batches would hang.
    with team.log.open("w") as log, team.start("worker", "--concurrency", 1, stdout=log, stderr=log):
        wait_until(lambda: "ready." in team.log.read_text(), "the worker")
        yield team


def test_workers_and_the_local_pool_make_the_same_graph_and_workers_take_uploads(walkback, team):
    summary = team.json("ingest", DEMO_PROJECT, "--dialect", "duckdb")
    assert summary == walkback.json("ingest", DEMO_PROJECT, "--dialect", "duckdb")
    assert summary["models_traced"] >= 20
    assert "walkback.analyse_batch" in team.log.read_text().partition("ready.")[2]
    assert whole_graph(team) == whole_graph(walkback)
    assert not team.home.exists()

    port, token = free_port(), team.run("token", "ci").stdout.strip()
    body = (
        '--b\r\nContent-Disposition: form-data; name="file"; filename="v.sql"\r\n\r\n'
        "create view v as select * from shop.orders -- password=hunter2\r\n--b--\r\n"
    )
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "multipart/form-data; boundary=b"}

    def call(route, data=None):
        with urllib.request.urlopen(
            urllib.request.Request(f"http://127.0.0.1:{port}/api/{route}", data, headers)
        ) as reply:
            return json.load(reply)

    with team.start("serve", "--port", port):
        wait_until(lambda: listening(port), "the server")
        route = f"jobs/{call('jobs', body.encode())['id']}"
        wait_until(lambda: call(route)["finished_at"], "the job")
        assert call(route)["summary"]["models_traced"] == 1
    assert "walkback.ingest_upload" in team.log.read_text().partition("ready.")[2]
    assert "hunter2" not in team.log.read_text()


def test_with_redis_down_the_command_parses_locally_and_says_so(tmp_path, project):
    summary = Walkback(tmp_path / "home", WALKBACK_REDIS_URL=f"redis://127.0.0.1:{free_port()}").json(
        "ingest", project
    )
    assert summary["models_traced"] == 4
    assert any("Redis could not be reached" in note for note in summary["notes"])


def test_the_database_tests_pass_on_postgresql(walkback, postgres_url):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", "-k", f"not ({LONG_SEQUENCES})", *ON_BOTH_DATABASES],
        env={**walkback.environment, "WALKBACK_TEST_DATABASE_URL": postgres_url},
        cwd=CHECKOUT, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout[-4000:]
