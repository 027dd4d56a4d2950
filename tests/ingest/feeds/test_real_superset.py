# ruff: noqa: F811
"""Runs only where WALKBACK_SUPERSET names a virtual environment with apache-superset. It takes minutes."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import requests

from graph import models
from tests.ingest.feeds.stand_ins import KEPT, SECRET
from tests.ingest.feeds.support import (
    everything_stored,
    site,  # noqa: F401
)
from tests.ingest.feeds.test_service_feeds import declared, readers_of
from tests.stored import ingest
from tests.system.conftest import free_port, listening, running, wait_until

DDL = "create table main.orders (id int, region text, amount int)"


@pytest.fixture
def superset(tmp_path):
    if not (install := os.environ.get("WALKBACK_SUPERSET")):
        pytest.skip("WALKBACK_SUPERSET is not set")
    config = tmp_path / "superset_config.py"
    config.write_text(f"SECRET_KEY = {SECRET * 3!r}\nPREVENT_UNSAFE_DB_CONNECTIONS = False\n")
    environment = {**os.environ, "SUPERSET_HOME": str(tmp_path), "SUPERSET_CONFIG_PATH": str(config)}
    program, port = Path(install, "bin/superset"), free_port()
    user = f"--username feed --firstname Data --lastname Team --email data@example.com --password {SECRET}"
    for command in ("db upgrade", f"fab create-admin {user}", "init"):
        subprocess.run([program, *command.split()], env=environment, check=True)
    with running([program, "run", "--host", "127.0.0.1", "--port", port], env=environment):
        wait_until(lambda: listening(port), "Superset", 300)
        yield f"http://127.0.0.1:{port}"


def editor(url):
    session = requests.Session()

    def call(method, path, **body):
        reply = session.request(method, f"{url}/api/v1/{path}", json=body or None, timeout=120)
        assert reply.ok, reply.text
        return reply.json()

    token = call("POST", "security/login", username="feed", password=SECRET, provider="db")["access_token"]
    session.headers["Authorization"] = f"Bearer {token}"
    session.headers["X-CSRFToken"] = call("GET", "security/csrf_token/")["result"]
    return call


def test_a_real_superset(superset, site, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as warehouse:
        warehouse.execute(DDL)
    call = editor(superset)
    database = call("POST", "database/", database_name="Shop", sqlalchemy_uri=f"sqlite:///{tmp_path}/shop.db")
    dataset = call("POST", "dataset/", database=database["id"], schema="main", table_name="orders")
    boards = [call("POST", "dashboard/", dashboard_title=title)["id"] for title in ("Sales", "Stock")]
    for name in ("SUM", "MIN", "MAX", "AVG"):
        metric = {"expressionType": "SQL", "sqlExpression": f"{name}(amount)", "label": name}
        call(
            "POST", "chart/", slice_name=f"{name} of amount", viz_type="pie", dashboards=boards,
            datasource_id=dataset["id"], datasource_type="table",
            params=json.dumps({"viz_type": "pie", "metric": metric, "groupby": ["region"]}),
        )  # fmt: skip
    ingest({"ddl.sql": DDL}, dialect="sqlite")
    site.configure(bi={"kind": "superset", "url": superset, "user": "feed", "password": KEPT})

    monkeypatch.setenv(KEPT["env"], "wrong")
    assert "refused the login (401)" in site.sync().error
    monkeypatch.setenv(KEPT["env"], SECRET)
    report = site.sync()
    assert (report.status, report.error, report.notes) == ("ok", "", [])
    assert readers_of("main.orders.amount") == 4
    tile = declared()["SUM of amount"]
    assert (tile.owners, tile.url) == (("data@example.com",), f"{superset}/explore/?slice_id=1")
    assert declared()["Sales"].owners == ("data@example.com",)

    snapshots = models.Snapshot.objects.count()
    assert (site.sync().status, models.Snapshot.objects.count()) == ("ok", snapshots)
    call("DELETE", f"dashboard/{boards[1]}")
    site.sync()
    assert "Sales" in declared() and "Stock" not in declared()
    assert SECRET not in everything_stored()
