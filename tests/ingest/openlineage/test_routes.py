import gzip
import json

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError

from ingest.models.events import Inbox
from ingest.openlineage import background, folding, inbox
from lineage_web.access.accounts import issue_token
from lineage_web.api import openlineage
from tests.ingest.openlineage.emitting import dataset, run
from tests.stored import nodes

pytestmark = pytest.mark.django_db

START, END = run("clean", "2024-03-21", [dataset("s.raw")], [dataset("s.clean")])


@pytest.fixture
def post(client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token('etl', ['ingest', 'read'])[1]}"

    def post(body, route="", **headers):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return client.post(f"/api/v1/lineage{route}", data, content_type="application/json", headers=headers)

    return post


def test_a_token_is_needed_and_a_cookie_will_not_do(client):
    client.force_login(User.objects.create_user("reader"))
    for headers in ({}, {"authorization": "Bearer wrong"}):
        assert client.post("/api/v1/lineage", END, "application/json", headers=headers).status_code == 401


def test_with_no_login_a_form_on_another_site_cannot_post(client, settings):
    settings.WALKBACK_LOGIN_REQUIRED = False
    assert client.post("/api/v1/lineage", json.dumps(END), "text/plain").status_code == 415
    assert client.post("/api/v1/lineage?lag=0h", END, "application/json").status_code == 200
    assert client.get("/api/runs?ref=clean").json()["runs"][0]["period"] == "2024-03-22"


def test_a_gzipped_batch_keeps_its_good_events(post, client):
    body = gzip.compress(json.dumps([START, {"job": 1}, END]).encode())
    receipt = post(body, "/batch", content_encoding="gzip").json()
    assert (receipt["status"], receipt["summary"]) == (
        "partial_success",
        {"received": 3, "successful": 2, "failed": 1},
    )
    assert [(each["index"], each["retriable"]) for each in receipt["failed_events"]] == [(1, False)]
    assert client.get("/api/runs?ref=s.clean").json()["runs"][0]["duration_seconds"] == 300


@pytest.mark.parametrize(
    ("body", "encoding", "status", "words"),
    [
        (b"{", "", 400, "line 1"),
        (b"[" * 9000, "", 400, "nested"),
        (b"{}", "gzip", 400, "gzip"),
        (b"{}", "br", 415, "gzip"),
        (gzip.compress(b" " * 20_000), "gzip", 413, "at most"),
        ([END], "", 400, "object"),
        ({**END, "eventType": "DONE"}, "", 400, "eventType"),
        ({**END, "run": {}}, "", 400, "runId"),
        ({**END, "inputs": [{"name": "x" * 1500}]}, "", 400, "limit"),
    ],
    ids=range(9),
)
def test_refusals_name_the_cause(post, monkeypatch, body, encoding, status, words):
    monkeypatch.setattr(openlineage, "MAX_BODY_BYTES", 10_000)
    response = post(body, content_encoding=encoding)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_text_that_a_database_would_refuse_and_facets_of_any_shape_are_taken(post):
    names = (
        "schema symlinks columnLineage lineage tags ownership dataQualityAssertions dataQualityMetrics sql"
    )
    keys = [
        "fields",
        "identifiers",
        "tags",
        "owners",
        "assertions",
        "columnMetrics",
        "query",
        "entries",
        "inputs",
        "rowCount",
    ]
    for odd in (None, 1e999, "x", [None, [], {"name": {}}], {"a": None, "\ud800": {"inputFields": 3}}):
        facets = dict.fromkeys(names.split(), dict.fromkeys(keys, odd))
        body = {**END, "outputs": [dataset("s.a\0\ud800", **facets)], "job": {**END["job"], "facets": facets}}
        assert post(body).status_code == 200
    assert not inbox.has_work()
    assert any(key.startswith("s.a") for key in nodes())


def test_a_failed_fold_loses_nothing_and_a_full_inbox_answers_503(post, monkeypatch):
    def broken(*arguments):
        raise OperationalError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(folding, "save_lineage", broken)
        patch.setattr(inbox, "MAX_BACKLOG", 2)
        assert [post(each).status_code for each in (START, END)] == [200, 200]
        refused = post(END)
        assert (refused.status_code, refused["Retry-After"], Inbox.objects.count()) == (503, "5", 2)
    with monkeypatch.context() as patch:
        patch.setattr(folding, "publish", broken)
        background.catch_up()
    assert (Inbox.objects.count(), nodes()) == (0, {})
    background.catch_up()
    assert set(nodes()) == {"s.raw", "s.clean"}
