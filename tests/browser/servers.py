"""The real `walkback` command and the real WSGI application, on free loopback ports."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WALKBACK = [sys.executable, ROOT / "manage.py"]
START_SECONDS = 120


def walkback(home, *arguments, **settings):
    done = subprocess.run(
        [*WALKBACK, *arguments], env=_environment(home, settings), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def forget_replays(home):
    with closing(sqlite3.connect(next(home.rglob("walkback.sqlite3")), timeout=30)) as database, database:
        database.execute("delete from graph_keptreplay")


def serving(home, command):
    """`walkback demo` or `walkback serve`, which need no login."""
    port = _free_port()
    return _running([*WALKBACK, command, "--port", str(port)], port, home)


def serving_a_team(home, **settings):
    port = _free_port()
    waitress = [
        sys.executable,
        "-m",
        "waitress",
        f"--listen=127.0.0.1:{port}",
        "lineage_web.wsgi:application",
    ]
    return _running(waitress, port, home, WALKBACK_SECRET_KEY="only for this test", **settings)


@contextmanager
def _running(command, port, home, **settings):
    """Yields the server's address."""
    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=ROOT, env=_environment(home, settings), stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        _wait_for_an_answer(port)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def _wait_for_an_answer(port):
    """The demo listens before it is built."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)) as connection:
        connection.request("GET", "/")
        connection.getresponse().read()


def _environment(home, settings):
    """A home of its own, and none of the caller's settings."""
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith(("WALKBACK_", "DJANGO_"))
    }
    return {**inherited, "WALKBACK_HOME": str(home), **settings}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
