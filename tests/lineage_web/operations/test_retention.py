from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from graph import models
from graph.incidents.lifecycle import report_trouble
from graph.models.incidents import Incident
from graph.models.runs import Run
from ingest.common.config import BadConfig
from ingest.models import Analysis, Job
from ingest.models.events import StoredRunAggregate, StoredRunLineage
from lineage_web.models import AuditEntry
from lineage_web.operations import retention
from lineage_web.operations.retention import prune
from tests.ingest.openlineage.emitting import dataset, everything, run, send
from tests.stored import csv, days, edges, ingest, moment

pytestmark = pytest.mark.django_db
LONG_AGO = moment("2020-01-01")


@pytest.fixture(autouse=True)
def keep(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_PER_TRANSACTION", 3)
    settings.WALKBACK_CONFIG = tmp_path / "walkback.yaml"
    settings.WALKBACK_CONFIG.write_text("")
    return lambda policy: settings.WALKBACK_CONFIG.write_text(f"retention: {{{policy}}}")


def view(column, at):
    ingest({"v.sql": f"create view v as select {column} as x from t"}, at=at)


def test_state_goes_only_when_asked_and_the_last_of_each_kind_stays(keep):
    today = timezone.localdate()
    checks = [
        (name, check, "pass", day) for name in "ab" for check in ("unique", "fresh") for day in days(count=5)
    ]
    loads = [("a", day, f"{day}T23:00", "success" if day.day < 21 else "failed") for day in days(count=5)]
    ingest(
        {
            "checks.csv": csv("dataset,check,status,period", [*checks, ("b", "unique", "pass", today)]),
            "loads.csv": csv("dataset,period,loaded_at,status", loads),
        }
    )
    report_trouble("feed:bi", "The feed has stopped", "It does not answer.", LONG_AGO)
    assert prune() == {}
    keep("state_days: 30")
    assert prune(dry_run=True) == prune() == {"checks": 17, "loads": 3}
    assert {(c.dataset.name, c.name, c.period_start.date()) for c in models.Check.objects.all()} == {
        ("a", "unique", days()[-1]), ("a", "fresh", days()[-1]), ("b", "fresh", days()[-1]), ("b", "unique", today),
    }  # fmt: skip
    assert {(load.status, load.period_start.day) for load in models.Load.objects.all()} == {
        ("success", 20),
        ("failed", 21),
    }
    assert Incident.objects.count() == 1


def test_pruned_runs_leave_the_history_that_their_events_gave(keep):
    def events(day):
        return run(
            "job", day, [dataset("shop.raw.a" if day.day < 17 else "shop.raw.b")], [dataset("shop.mart.c")]
        )

    sent = [each for day in days(count=8) for each in events(day)]
    send(sent)
    before = everything()
    keep("state_days: 30")
    assert prune()["runs"] == 7
    assert (
        Run.objects.count(),
        StoredRunAggregate.objects.count(),
        StoredRunLineage.objects.values("run").distinct().count(),
    ) == (
        1,
        3,
        3,
    )
    send(sent[2:4])
    after = everything()
    assert [after[part] for part in ("history", "snapshots")] == [
        before[part] for part in ("history", "snapshots")
    ]


def test_what_a_later_build_replaced_goes_after_a_day_and_every_moment_keeps_its_graph():
    for column, at in (
        ("a", "2024-01-01"),
        ("b", "2024-03-01"),
        ("mistake", "2024-02-01"),
        ("c", "2024-02-01"),
    ):
        view(column, at)
    moments = ["2024-01-15", "2024-02-15", "2024-03-15"]
    history = [{f"t.{column} -> v.x"} for column in "acb"]
    assert prune() == {}
    models.Build.objects.update(created_at=LONG_AGO)
    assert "superseded spans" in prune(dry_run=True)
    assert prune()["orphaned versions"] >= 1
    assert not models.Edge.objects.filter(source_column="mistake").exists()
    assert [edges(at) for at in moments] == history
    view("mistake", "2024-04-01")
    assert edges() == {"t.mistake -> v.x"}


def test_versions_that_an_ingest_may_be_about_to_publish_are_left(monkeypatch):
    def busy(*_):
        raise retention.Busy

    view("a", "2024-01-01")
    models.Span.objects.all().delete()
    monkeypatch.setattr(retention, "writer_lock", busy)
    assert prune() == {}
    assert models.NodeVersion.objects.exists()


def test_old_records_go_and_recent_or_unfinished_ones_stay(keep):
    now = timezone.now()
    for key, at in (("old", LONG_AGO), ("new", now + timedelta(hours=1))):
        Job.objects.create(name=key, finished_at=at)
        Analysis.objects.create(key=key, result=b"", created_at=at)
        Session.objects.create(session_key=key, expire_date=at)
        AuditEntry.objects.create(actor=key, at=at)
    Job.objects.create(name="running")
    assert prune() == {"jobs": 1, "cached analyses": 1, "sessions": 1}
    keep("audit_days: 400")
    assert prune() == {"audit entries": 1}
    assert set(Job.objects.values_list("name", flat=True)) == {"new", "running"}
    assert AuditEntry.objects.get().actor == Analysis.objects.get().key == Session.objects.get().pk == "new"


@pytest.mark.parametrize(
    "policy", ["state_days: 0", "state_days: 99999999999", "states: 3", "job_days: soon"]
)
def test_a_bad_setting_is_named(keep, policy):
    keep(policy)
    with pytest.raises(BadConfig, match=policy.partition(":")[0]):
        prune()
