"""Probes as jobs."""

import threading
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import msgspec
from celery import shared_task
from django.utils import timezone

from graph.core.periods import BadPeriod
from graph.core.results import Symptom
from graph.lookup.references import BadReference
from graph.models.probes import CachedAnswer, ProbeRun
from graph.probes.asking import Asker
from graph.probes.connections import asker_for, chosen
from graph.probes.drivers import BadWarehouse
from graph.probes.hazards.confirming import confirm
from graph.probes.rows import BadProbe, follow_key, sample
from graph.probes.tiles import tile_values
from graph.replay.diagnosis import diagnose
from lineage_web.jobs.runner import Fields, JobRunner

RESULTS_KEPT = timedelta(hours=1)
PROBE_RUNS = JobRunner(
    model=ProbeRun,
    noun="probe",
    advice="Run it again.",
    unsent="Nothing was asked; try again.",
    user_errors=(BadPeriod, BadProbe, BadReference, BadWarehouse),
    # Queries can cost money.
    repeatable=False,
    queued_too_long=timedelta(minutes=30),
    heartbeat_seconds=10,
    thread_slots=threading.Semaphore(4),
)


def _bisect(
    ref: str, asker: Asker, period: str | None = None, symptom: str = "", as_of: str | None = None
) -> msgspec.Struct:
    return diagnose(ref, period, Symptom(symptom) if symptom else None, asker, as_of).diagnosis


PROBES: Mapping[str, Callable[..., msgspec.Struct]] = {
    "bisect": _bisect,
    "hazard": confirm,
    "rows": sample,
    "key": follow_key,
    "tiles": tile_values,
}


def submit(kind: str, request: dict[str, Any], warehouse: str, user: str) -> ProbeRun:
    run = ProbeRun.objects.create(kind=kind, request=request, warehouse=chosen(warehouse), user=user)
    PROBE_RUNS.submit(run, run_probe)
    return run


def tidy() -> None:
    """Fails abandoned probes, and deletes expired warehouse data."""
    PROBE_RUNS.fail_abandoned()
    now = timezone.now()
    old = ProbeRun.objects.filter(finished_at__lt=now - RESULTS_KEPT, result__isnull=False)
    expired = CachedAnswer.objects.filter(expires_at__lte=now)
    # Checking first spares every poll the database's write lock.
    if old.exists():
        old.update(result=None)
    if expired.exists():
        expired.delete()


@shared_task(name="walkback.run_probe", ignore_result=True)
def run_probe(run_id: int) -> None:
    def work(_: Fields) -> Fields:
        run = ProbeRun.objects.get(id=run_id)
        request = dict(run.request)
        asker = asker_for(chosen(run.warehouse), run.user, run=run_id, fresh=request.pop("fresh", False))
        return {"result": msgspec.json.encode(PROBES[run.kind](asker=asker, **request))}

    PROBE_RUNS.run(run_id, work)
