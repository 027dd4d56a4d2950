"""The real openlineage-python client against a real server."""

import json
import sqlite3
import urllib.error
import urllib.request
import uuid
from contextlib import closing

import psycopg
import pytest
from filelock import FileLock
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import nominal_time_run, output_statistics_output_dataset, sql_job

from tests.ingest.openlineage import emitting
from tests.system.conftest import Walkback, free_port, listening, wait_until


def emit_a_run(port, token):
    transport = {"type": "http", "url": f"http://127.0.0.1:{port}", "compression": "gzip"}
    client = OpenLineageClient(
        config={"transport": {**transport, "auth": {"type": "api_key", "apiKey": token}}}
    )
    nominal = nominal_time_run.NominalTimeRunFacet("2024-03-21T00:00:00Z", "2024-03-22T00:00:00Z")
    run = Run(str(uuid.uuid4()), {"nominalTime": nominal})
    job = Job("etl", "sum", {"sql": sql_job.SQLJobFacet("select sum(amount) as total from orders")})
    counted = {
        "outputStatistics": output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(rowCount=9)
    }
    inputs = [InputDataset("postgres://dwh:5432", "shop.public.orders")]
    outputs = [OutputDataset("postgres://dwh:5432", "shop.mart.revenue", outputFacets=counted)]
    for state, at in ((RunState.START, "2024-03-25T06:00:00Z"), (RunState.COMPLETE, "2024-03-25T06:02:00Z")):
        client.emit(RunEvent(eventType=state, eventTime=at, run=run, job=job, inputs=inputs, outputs=outputs))


def the_load(port):
    url = f"http://127.0.0.1:{port}/api/walk?ref=revenue.total&period=2024-03-21"
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            hops = json.load(response)["hops"]
    except urllib.error.HTTPError:
        return None
    assert [hop["columns"] for hop in hops] == [["total"], ["amount"]]
    return next(iter(hops[0]["state"]["loads"]), None)


def test_acknowledged_events_outlive_a_killed_server_and_a_busy_database_answers_503(walkback):
    token, port = walkback.run("token", "etl").stdout.strip(), free_port()
    database = walkback.home / "walkback.sqlite3"
    # Holding the folder's lock keeps the events in the inbox.
    with FileLock(f"{database}.events.lock"), walkback.start("serve", "--port", port) as server:
        wait_until(lambda: listening(port), "the server")
        emit_a_run(port, token)
        with closing(sqlite3.connect(database)) as writer, pytest.raises(urllib.error.HTTPError) as refusal:
            writer.execute("begin immediate")
            body = json.dumps(emitting.event("late", "2024-03-25T07:00:00")).encode()
            url = f"http://127.0.0.1:{port}/api/v1/lineage"
            urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"}))
        assert refusal.value.code == 503
        server.kill()
        server.wait()
    port = free_port()
    with walkback.start("serve", "--port", port):
        wait_until(lambda: listening(port), "the server")
        load = wait_until(lambda: the_load(port), "the fold")
    assert (load["rows"], load["duration_seconds"], load["job"]) == (9, 120, "sum")


def test_on_postgresql(tmp_path, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute("create database events")
    team = Walkback(tmp_path, WALKBACK_DATABASE_URL=postgres_url.rpartition("/")[0] + "/events")
    token, port = team.run("token", "etl").stdout.strip(), free_port()
    with team.start("serve", "--port", port):
        wait_until(lambda: listening(port), "the server")
        emit_a_run(port, token)
        assert wait_until(lambda: the_load(port), "the fold")["rows"] == 9
