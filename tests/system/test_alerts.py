"""Senders as real processes: several at once, and one killed in the middle of a message."""

import subprocess
import threading
import uuid

import psycopg
import pytest

from tests.lineage_web.alerts.conftest import Operator
from tests.lineage_web.alerts.servers import http_server
from tests.system.conftest import Walkback, wait_until

OPEN_AND_RECOVER = """
from graph.incidents.lifecycle import report_recovery, report_trouble
for number in range(15):
    report_trouble(str(number), "A feed has stopped")
    report_recovery(str(number))
"""
LET_THE_LEASE_LAPSE = """
from django.db.models import F
from lineage_web.alerts.outbox import LEASE
from lineage_web.models import Outlet
Outlet.objects.update(held_until=F("held_until") - LEASE)
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def installation(request, tmp_path):
    variables = {"no_proxy": "127.0.0.1", "WALKBACK_CONFIG": str(tmp_path / "walkback.yaml")}
    if request.param == "postgresql":
        url, name = request.getfixturevalue("postgres_url"), f"alerts_{uuid.uuid4().hex}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"create database {name}")
        variables["WALKBACK_DATABASE_URL"] = f"{url.rpartition('/')[0]}/{name}"
    return Walkback(tmp_path / "home", **variables)


def test_senders_that_race_or_die_lose_nothing_and_keep_the_order(installation, tmp_path):
    def run(code):
        done = installation.run("shell", "-c", code)
        assert done.returncode == 0, done.stderr

    def sender():
        return installation.start("alerts", "send", stdout=subprocess.DEVNULL)

    with http_server() as server:
        operator, released = Operator(tmp_path, server), threading.Event()
        operator.add("hook", burst=100)
        operator.add("other", burst=100)
        run(OPEN_AND_RECOVER)
        server.replies["hook"] = [lambda: released.wait(60)]
        with sender() as first, sender() as second:
            wait_until(
                lambda: server.at("hook") and {first.poll(), second.poll()} == {0, None}, "one to finish"
            )
            wait_until(lambda: len(server.at("other")) == 30, "the other destination's messages")
            first.kill(), second.kill()
        released.set()
        assert len(server.at("hook")) == 1
        run(LET_THE_LEASE_LAPSE)
        with sender() as first, sender() as second:
            assert (first.wait(120), second.wait(120)) == (0, 0)

    interrupted, *later = (call.headers["webhook-id"] for call in server.at("hook"))
    assert later[0] == interrupted and len(set(later)) == len(later) == 30
    assert server.events("hook")[1:] == server.events("other")[:30] == ["opened", "recovered"] * 15
    # The last may have been in flight at the kill.
    assert (
        len({call.headers["webhook-id"] for call in server.at("other")}) == 30 >= len(server.at("other")) - 1
    )


@pytest.mark.parametrize("installation", ["postgresql"], indirect=True)
def test_a_message_that_left_as_the_database_connection_broke_is_recorded(installation, tmp_path):
    url = installation.environment["WALKBACK_DATABASE_URL"]

    def drop_connections():
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(
                "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
                " where datname = current_database() and pid <> pg_backend_pid()"
            )

    with http_server() as server:
        Operator(tmp_path, server).add("hook")
        server.replies["hook"] = [drop_connections]
        code = (
            f"{OPEN_AND_RECOVER}from lineage_web.jobs import schedule\nschedule.run_scheduled_task('alerts')"
        )
        assert "The alerts chore failed" in installation.run("shell", "-c", code).stderr
    with psycopg.connect(url) as connection:
        attempted = connection.execute(
            "select status from lineage_web_delivery where attempts > 0"
        ).fetchall()
    assert (len(server.calls), attempted) == (1, [("sent",)])
