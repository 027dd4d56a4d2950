import json

import pytest

from tests.system.conftest import Walkback, wait_until

# As sitecustomize, this reaches every process, the workers' too.
FAULT = """
import logging
from graph.sql.statements import run

def dispatch(*arguments):
    logging.getLogger("urllib3").debug("a library's details")
    raise RuntimeError("a planted fault, with password=" + "hunter" + "2")

run._dispatch = dispatch
"""


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULT)
    (tmp_path / "model.sql").write_text("create table a as select 1 as b")
    return lambda **variables: Walkback(tmp_path / "home", PYTHONPATH=str(tmp_path), **variables)


def check_log(log):
    assert "Traceback" in log
    assert "a planted fault, with password=redacted" in log
    assert "a library's details" not in log


def test_debug_shows_a_traceback_from_the_pool_and_leaves_json_alone(faulty, tmp_path):
    done = faulty(WALKBACK_LOG_LEVEL="debug").run("ingest", tmp_path / "model.sql", "--json")
    assert json.loads(done.stdout)["models"] == 1
    check_log(done.stderr)


def test_debug_shows_a_traceback_from_a_celery_worker(faulty, tmp_path, redis_url):
    walkback, log = faulty(WALKBACK_LOG_LEVEL="DEBUG", WALKBACK_REDIS_URL=redis_url), tmp_path / "worker.log"
    with log.open("w") as file, walkback.start("worker", "--concurrency", 1, stdout=file, stderr=file):
        wait_until(lambda: "ready" in log.read_text(), "the worker")
        walkback.json("ingest", tmp_path / "model.sql")
    check_log(log.read_text())


def test_an_unknown_level_is_refused(tmp_path):
    done = Walkback(tmp_path, WALKBACK_LOG_LEVEL="loud").run("coverage")
    assert done.returncode == 2
    assert "WALKBACK_LOG_LEVEL must be one of DEBUG" in done.stderr
