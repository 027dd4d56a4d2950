"""Real processes: the command, Redis and PostgreSQL, each on a free loopback port."""

import glob
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import unavailable

CHECKOUT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, **options):
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


class Walkback:
    def __init__(self, home, **variables):
        self.home = home
        self.environment = {**os.environ, "WALKBACK_HOME": str(home), **variables}

    def command(self, *arguments):
        return [sys.executable, str(CHECKOUT / "manage.py"), *map(str, arguments)]

    def run(self, *arguments):
        return subprocess.run(
            self.command(*arguments), env=self.environment, capture_output=True, text=True, timeout=300
        )

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments, **options):
        return running(self.command(*arguments), env=self.environment, **options)


@pytest.fixture
def walkback(tmp_path):
    return Walkback(tmp_path / "home")


@pytest.fixture
def project(tmp_path):
    from tests.graph.conftest import SHOP

    folder = tmp_path / "project"
    folder.mkdir()
    for name, text in SHOP.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def redis_url(tmp_path):
    if not shutil.which("redis-server"):
        unavailable("redis-server")
    port = free_port()
    with running(
        ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
    ):
        wait_until(lambda: listening(port), "Redis")
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture(scope="session")
def postgres_url():
    with postgres_server() as url:
        yield url


@contextmanager
def postgres_server():
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not initdb:
        unavailable("PostgreSQL")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [Path(initdb).parent / program, "-D", folder, *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-U", "walkback", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "start", "-w", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F")
        try:
            yield f"postgresql://walkback@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
