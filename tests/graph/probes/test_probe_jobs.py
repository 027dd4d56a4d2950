import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.utils import timezone

from graph.models.probes import ProbeRun
from lineage_web.urls import API_ROUTES
from tests.graph.probes.warehouses import DAY, TABLES
from tests.system.conftest import Walkback, redis_url, wait_until  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)

MODEL = (
    "create view shop.sales as select order_id, ordered_at, amount from shop.orders where status = 'paid';"
)
TILES = 'dashboard,tile,sql\nSales,Revenue,"select ordered_at::date as day, sum(amount) as revenue from shop.sales group by 1"\n'
IN_CENTS = "update shop.orders set amount = amount * 100 where order_id >= 800"


@pytest.fixture
def api(duck, settings, client):
    duck.project(MODEL, tiles_csv=TILES)
    settings.WALKBACK_WAREHOUSES = {"default": duck.url}
    client.force_login(User.objects.create_superuser("on-call"))
    return client


def finished(api, kind, **body):
    started = api.post(f"/api/probes/{kind}", {"ref": "Revenue", "period": DAY, **body}, "application/json")
    assert started.status_code == 202, started.json()
    url = f"/api/probes/{started.json()['id']}"
    return wait_until(lambda: (job := api.get(url).json())["finished_at"] and job, "the probe")


def test_each_kind_of_probe_runs_as_a_job_on_the_record(api, duck):
    duck.run(IN_CENTS)
    assert finished(api, "bisect", symptom="too-high")["bisect"]["suspects"][0]["node"] == "shop.orders"
    assert finished(api, "tiles", ref="Sales")["tiles"]["tiles"][0]["value"] == 36_000
    assert len(finished(api, "rows", node="shop.orders", limit=2)["rows"]["rows"]) == 2
    assert len(finished(api, "key", node="sales", column="order_id", value="801")["key"]["hops"]) == 2
    gap = finished(api, "gap", versus="shop.orders.amount")["gap"]
    assert (gap["value"], gap["other"]) == (36_000, 40_000)
    assert [(each["node"], each["effect"]) for each in gap["parts"]] == [("shop.sales", -4000)]

    hops = api.get("/api/walk", {"ref": "Revenue", "period": DAY}).json()["hops"]
    hazard = next(note["hazard"] for hop in hops for note in hop["could_corrupt"] if note["hazard"])
    to_copy = api.get("/api/hazard", {"ref": "Revenue", "period": DAY, "hazard": hazard}).json()
    job = finished(api, "hazard", hazard=hazard)
    assert (job["hazard"]["outcome"], job["queries"][0]["sql"]) == ("ruled-out", to_copy["sql"])

    record = api.get("/api/probes/queries")
    assert {(each["user"], each["warehouse"]) for each in record.json()["results"]} == {
        ("on-call", "default")
    }
    assert api.get("/api/warehouses").json()["warehouses"] == [{"name": "default", "kind": "duckdb"}]
    assert b"warehouse.duckdb" not in record.content


def test_bad_requests_say_why(api, duck, settings):
    def refusal(**body):
        response = api.post("/api/probes/tiles", {"ref": "Sales", **body}, "application/json")
        assert response.status_code == 400
        return response.json()["detail"]

    assert "No warehouse has that name" in refusal(warehouse=duck.url)
    assert "not a period" in refusal(period="Tuesday")
    job = finished(api, "hazard", hazard="stale")
    assert (job["status"], "no such note" in job["error"]) == ("failed", True)
    settings.WALKBACK_WAREHOUSES = {}
    assert "WALKBACK_WAREHOUSE" in refusal()


def test_one_right_guards_all_that_touches_the_warehouse(api):
    api.force_login(User.objects.create_user("viewer"))
    routes = [route for route in API_ROUTES if route.startswith(("probes", "warehouses", "hazard"))]
    urls = [f"/api/{route}".replace("<int:id>", "1") for route in routes]
    guarded = [url for url in urls if api.get(url).status_code == 403]
    assert set(urls) - set(guarded) == {"/api/warehouses", "/api/hazard"}
    assert api.get("/api/warehouses").json()["may_probe"] is False


def test_old_rows_are_forgotten_and_an_abandoned_job_ends(api):
    done = finished(api, "rows", node="shop.orders")["id"]
    lost = ProbeRun.objects.create(kind="rows", request={}, status="running").id
    long_ago = timezone.now() - timedelta(hours=2)
    ProbeRun.objects.filter(id=done).update(finished_at=long_ago)
    ProbeRun.objects.filter(id=lost).update(heartbeat_at=long_ago)
    assert api.get(f"/api/probes/{done}").json()["rows"] is None
    assert api.get(f"/api/probes/{lost}").json()["status"] == "failed"


def test_the_command_finds_a_changed_unit(warehouse, capsys, tmp_path):
    warehouse.project(MODEL, tiles_csv=TILES)
    warehouse.run(IN_CENTS)
    call_command("probe", "Revenue", "--period", DAY, "--warehouse", warehouse.url, "--json")
    result = json.loads(capsys.readouterr().out)
    assert result["suspects"][0]["node"] == "shop.orders" and result["suspects"][0]["evidence"]
    assert {each["node"] for each in result["probes"]} == {"shop.orders", "shop.sales"}
    with pytest.raises(SystemExit, match="2"):
        call_command("probe", "Revenue", "--period", DAY, "--warehouse", f"duckdb:///{tmp_path}/none.duckdb")
    assert "does not exist" in capsys.readouterr().err


SUBMIT = """
import time
from lineage_web.jobs.probes import cancel, submit
run = submit("rows", {"ref": "shop.orders", "node": "shop.orders", "period": "2024-03-21", "limit": 1}, "eu", "on-call")
while not run.finished_at:
    time.sleep(0.1)
    run.refresh_from_db()
print(run.status, run.error, run.queries.get().rows)

run = submit("tiles", {"ref": "Slow"}, "eu", "on-call")
while not run.step:
    time.sleep(0.1)
    run.refresh_from_db()
time.sleep(0.2)
cancel(run.id)
while not run.queries.exists():
    time.sleep(0.1)
run.refresh_from_db()
print(run.status, run.queries.get().error)
"""


def test_a_celery_worker_runs_a_probe_on_its_own_connection_and_stops_one(duck, redis_url, tmp_path):  # noqa: F811
    (tmp_path / "shop.sql").write_text(TABLES)
    endless = ", ".join(f"shop.orders {alias}" for alias in "abcdef")
    (tmp_path / "tiles.csv").write_text(
        f'dashboard,tile,sql\nSlow,Endless,"select sum(a.order_id * f.order_id) as n from {endless}"\n'
    )
    home = tmp_path / "home"
    Walkback(home).json("ingest", tmp_path / "shop.sql", tmp_path / "tiles.csv")
    worker = Walkback(home, WALKBACK_REDIS_URL=redis_url, WALKBACK_WAREHOUSE_EU=duck.url)
    web = Walkback(home, WALKBACK_REDIS_URL=redis_url, WALKBACK_WAREHOUSE_EU="duckdb:///not-here.duckdb")
    with worker.start("worker"):
        said = web.run("shell", "--no-imports", "-c", SUBMIT).stdout
    assert said.splitlines() == ["done  1", "cancelled It was cancelled."]


def test_a_url_given_without_its_option_is_not_repeated():
    with pytest.raises(CommandError, match=r"unrecognized arguments: postgresql://\.\.\.$"):
        call_command("probe", "Revenue", "--period", DAY, "postgresql://probe:hunter2@localhost/shop")
