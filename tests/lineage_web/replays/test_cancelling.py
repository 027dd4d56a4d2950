import os
import signal
import threading

import pytest
from django.core.management import call_command
from sqlglot import parse_one

from graph.models.probes import KeptReplay, ProbeQuery, ProbeRun
from graph.probes.drivers import Cancelled
from lineage_web.jobs import probes
from tests.graph.probes.warehouses import DAY
from tests.lineage_web.replays.shop import ASKED, replay
from tests.system.conftest import wait_until

ENDLESS = parse_one(
    f"select sum(a.order_id * f.order_id) from {', '.join(f'shop.orders {x}' for x in 'abcdef')}"
)
QUICK = parse_one("select 1 as one")


def slow_diagnosis(ref, period, symptom, asker, *rest):
    asker.ask(ENDLESS, purpose="recompute 12 tables")
    asker.ask(QUICK)


def test_a_running_query_is_interrupted_and_no_other_is_sent(warehouse):
    asker = warehouse.asker()
    asker.on_step = lambda _: threading.Timer(0.2, asker.cancel).start()
    for query in (ENDLESS, QUICK):
        with pytest.raises(Cancelled):
            asker.ask(query)
    [record] = ProbeQuery.objects.all()
    assert (record.error, record.seconds < asker.limits.seconds) == ("It was cancelled.", True)


@pytest.mark.django_db(transaction=True)
def test_a_job_shows_its_step_is_not_started_twice_and_can_be_cancelled(shop, prober, monkeypatch):
    replay()
    kept = KeptReplay.objects.get().id
    monkeypatch.setattr("lineage_web.jobs.replays.diagnose", slow_diagnosis)
    body = {**ASKED, "expected": "25,400"}
    first, second = (prober.post("/api/probes/bisect", body, "application/json").json()["id"] for _ in "12")
    assert (first, ProbeRun.objects.get().request["expected"]) == (second, 25400)
    url = f"/api/probes/{first}"
    wait_until(lambda: prober.get(url).json()["step"] == "recompute 12 tables", "the step")
    assert prober.post(f"{url}/cancel").json()["status"] == "cancelled"
    wait_until(lambda: "cancellation" not in {each.name for each in threading.enumerate()}, "the job's end")
    job = prober.get(url).json()
    assert (job["status"], job["bisect"], KeptReplay.objects.get().id) == ("cancelled", None, kept)
    assert [each["error"] for each in job["queries"]] in ([], ["It was cancelled."])


def test_a_job_that_is_cancelled_in_the_queue_asks_nothing(shop):
    run = ProbeRun.objects.create(kind="bisect", request=ASKED, warehouse="default")
    probes.cancel(run.id)
    probes.run_probe(run.id)
    assert (ProbeRun.objects.get().status, ProbeQuery.objects.count()) == ("cancelled", 0)


def test_ctrl_c_ends_the_command_cleanly(warehouse, monkeypatch, capsys):
    def interrupted(*arguments):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        slow_diagnosis(*arguments)

    warehouse.project()
    monkeypatch.setattr("lineage_web.jobs.replays.diagnose", interrupted)
    with pytest.raises(SystemExit, match="130"):
        call_command("probe", "shop.orders", "--period", DAY, "--warehouse", warehouse.url)
    assert capsys.readouterr().err == "walkback: Cancelled. Nothing was kept.\n"
    assert ProbeQuery.objects.count() <= 1 and not KeptReplay.objects.exists()
