import io
import re
import time
import zipfile

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client

from lineage_web.models import Token
from lineage_web.urls import API_ROUTES
from tests.graph.conftest import SHOP
from tests.stored import ingest

pytestmark = pytest.mark.django_db

STATE = {
    "checks.csv": "dataset,check,status,period\nfct_orders,unique,fail,2024-03-21\nfct_orders,unique,pass,2024-03-20\n",
    "loads.csv": "dataset,period,loaded_at\nfct_orders,2024-03-21,2024-03-22 06:00\n",
}


@pytest.fixture
def local(settings, client):
    settings.WALKBACK_LOGIN_REQUIRED = False
    return client


@pytest.fixture
def shop():
    ingest({**SHOP, **STATE}, at="2024-01-01")


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("nodes?kind=tile", 2),
        ("nodes?q=STORES&is_model=true", 1),
        ("columns?node=dim_stores", 3),
        ("columns?name=amount", 3),
        ("edges?target=fct_orders&target_column=net", 2),
        ("edges?source=dim_stores&role=filter", 1),
        ("statements?node=net revenue", 1),
        ("statements?file=ddl", 4),
        ("sources", 1),
        ("snapshots?source=name:project", 1),
        ("checks?node=dwh.fct_orders&period=2024-03-21", 1),
        ("checks?status=pass", 1),
        ("loads?period=2024-03-01..2024-03-31", 1),
    ],
)
def test_lists_filter(local, shop, url, count, django_assert_max_num_queries):
    with django_assert_max_num_queries(9):
        page = local.get(f"/api/{url}").json()
    assert (page["count"], len(page["results"])) == (count, count)


def test_pages_cover_a_list_once(local, shop):
    url, seen = "/api/nodes?page_size=3", []
    while url:
        page = local.get(url).json()
        url, seen = page["next"], seen + [each["node"] for each in page["results"]]
    assert len(seen) == len(set(seen)) == page["count"] > 3


def test_a_walk_has_the_contracts_shape(local, shop):
    body = local.get(
        "/api/walk", {"ref": "net revenue", "period": "2024-03-21", "symptom": "too-high"}
    ).json()
    assert {"node", "kind", "depth", "columns", "holds", "could_corrupt", "state"} <= body["hops"][0].keys()
    assert body["suspects"][0]["node"] == "dwh.fct_orders"


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("walk", 400, "ref"),
        ("walk?ref=nothing", 404, "Nothing is called"),
        ("walk?ref=region", 409, "several"),
        ("walk?ref=orders&period=soon", 400, "not a period"),
        ("walk?ref=orders&symptom=odd", 400, "symptom"),
        ("walk?ref=a%00b", 400, "Null"),
        ("impact?ref=orders.amount&change=rename&to=id", 400, "already has"),
        ("nodes?as_of=then", 400, "not a time"),
        ("nodes?page=99", 404, "page"),
        ("edges?source=nothing", 404, "Nothing is called"),
        ("jobs/99999999999999999999999", 404, "No Job"),
    ],
)
def test_refusals_say_why(local, shop, url, status, words):
    response = local.get(f"/api/{url}")
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_trailing_slash_is_forgiven(local, shop):
    assert local.get("/api/nodes/?kind=tile")["Location"] == "/api/nodes?kind=tile"
    assert "walk" in local.get("/api/").json()


def test_the_schema_is_valid_and_the_docs_load_nothing_from_elsewhere(local, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    schema = local.get("/api/schema?format=json").json()
    assert {re.sub("<.*>", "{id}", f"/api/{route}") for route in API_ROUTES} <= schema["paths"].keys()
    assert "hops" in schema["components"]["schemas"]["Walk"]["required"]
    page = local.get("/api/docs").content.decode()
    assert "swagger" in page
    assert "://" not in page


def test_the_health_route_needs_no_login(client):
    assert client.get("/api/health").json() == {"status": "ok"}


def test_a_login_lands_on_the_link_that_was_opened(client):
    User.objects.create_user("on-call", password="a long password")
    login = client.get("/n/orders?period=2024-03-21")["Location"]
    assert (
        client.post(login, {"username": "on-call", "password": "a long password"})["Location"]
        == "/n/orders?period=2024-03-21"
    )
    assert client.get("/api/overview").json()["user"] == "on-call"


def test_a_token_works_until_it_is_revoked(client):
    out = io.StringIO()
    call_command("token", "ci", stdout=out)
    secret = out.getvalue().strip()
    assert secret not in str(list(Token.objects.values()))
    assert client.get("/api/nodes", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    call_command("token", "ci", "--revoke", stdout=out)
    assert client.get("/api/nodes", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_a_local_server_still_checks_host_and_csrf(local):
    assert local.get("/api/nodes", headers={"Host": "elsewhere.example"}).status_code == 400
    upload = {"file": SimpleUploadedFile("a.sql", b"select 1")}
    assert Client(enforce_csrf_checks=True).post("/api/jobs", upload).status_code == 403


def finished(client, name, data, **fields):
    response = client.post("/api/jobs", {"file": SimpleUploadedFile(name, data), **fields})
    assert response.status_code == 202
    for _ in range(600):
        job = client.get(f"/api/jobs/{response.json()['id']}").json()
        if job["finished_at"]:
            return job
        time.sleep(0.1)
    raise AssertionError("the job never finished")


@pytest.mark.django_db(transaction=True)
def test_an_uploaded_zip_is_ingested_as_a_job(local):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as bundle:
        for name, text in SHOP.items():
            bundle.writestr(f"shop/{name}", text)
    job = finished(local, "shop.zip", data.getvalue(), dialect="PostgreSQL")
    assert (job["status"], job["summary"]["models_traced"], job["summary"]["tiles_traced"]) == ("done", 4, 2)
    failed = finished(local, "manifest.json", b'{\n"metadata": ')
    assert failed["status"] == "failed"
    assert "manifest.json, line 2" in failed["error"]


def test_an_upload_over_the_limit_is_refused(local, settings):
    settings.WALKBACK_MAX_UPLOAD_BYTES = 100
    assert local.post("/api/jobs", {"file": SimpleUploadedFile("a.sql", b" " * 200)}).status_code == 413
