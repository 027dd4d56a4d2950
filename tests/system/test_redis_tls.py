"""Against a Redis on loopback whose certificate is for `localhost` alone, from a private authority."""

import shutil
import subprocess

import pytest
import trustme

from tests.support import unavailable
from tests.system.conftest import Walkback, free_port, listening, running, wait_until

ASK_EACH_CLIENT = """
from kombu.exceptions import OperationalError
from lineage_web.celery import app
from lineage_web.operations.health import queue_length

def connects(connection):
    try:
        return bool(connection.ensure_connection(max_retries=0))
    except OperationalError:
        return False

print(connects(app.connection_for_write()), connects(app.connection_for_read()), queue_length() is not None)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("redis")


@pytest.fixture(scope="module")
def port(folder):
    if not shutil.which("redis-server"):
        unavailable("redis-server")
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(folder / "private ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tls = ["--tls-cert-file", "server.pem", "--tls-key-file", "server.pem", "--tls-auth-clients", "no"]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--save", "", *tls]
    with running(command, cwd=folder, stdout=subprocess.DEVNULL):
        wait_until(lambda: listening(port), "Redis")
        yield port


@pytest.mark.parametrize(
    ("url", "trusted", "connects"),
    [
        ("rediss://localhost:{}/0", True, True),
        ("rediss://localhost:{}/0", False, False),
        ("rediss://127.0.0.1:{}/0", True, False),
        ("rediss://127.0.0.1:{}/0?ssl_cert_reqs=CERT_NONE", False, True),
    ],
)
def test_every_client_checks_the_certificate_and_its_name(folder, port, url, trusted, connects):
    authority = {"WALKBACK_REDIS_CA_FILE": str(folder / "private ca.pem")} if trusted else {}
    walkback = Walkback(folder / "home", WALKBACK_REDIS_URL=url.format(port), **authority)
    done = walkback.run("shell", "--no-imports", "-c", ASK_EACH_CLIENT)
    assert done.stdout.split() == [str(connects)] * 3, done.stderr


def test_a_worker_parses_over_tls(folder, port, project):
    walkback = Walkback(
        folder / "home",
        WALKBACK_REDIS_URL=f"rediss://localhost:{port}/1",
        WALKBACK_REDIS_CA_FILE=str(folder / "private ca.pem"),
    )
    log = folder / "worker.log"
    with log.open("w") as file, walkback.start("worker", "--concurrency", 1, stdout=file, stderr=file):
        wait_until(lambda: "ready" in log.read_text(), "the worker")
        assert walkback.json("ingest", project)["models_traced"]
        wait_until(lambda: "succeeded" in log.read_text(), "a task")
