"""Probes as jobs: on a Celery worker where Redis is configured, and in a thread otherwise."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import timedelta
from typing import Any

import msgspec
from celery import shared_task
from django.conf import settings
from django.db import connection
from django.utils import timezone
from kombu.exceptions import OperationalError

from graph.core.periods import BadPeriod
from graph.core.results import Symptom
from graph.lookup.references import BadReference
from graph.models.probes import CachedAnswer, ProbeRun
from graph.probes.asking import Asker, Limits
from graph.probes.bisect import bisect
from graph.probes.connections import asker_for, chosen
from graph.probes.drivers import BadWarehouse
from graph.probes.hazards.confirming import confirm
from graph.probes.rows import BadProbe, follow_key, sample
from graph.probes.tiles import tile_values

RESULTS_KEPT = timedelta(hours=1)
SILENT_TOO_LONG = {
    ProbeRun.Status.RUNNING: timedelta(minutes=3),
    ProbeRun.Status.QUEUED: timedelta(minutes=30),
}

logger = logging.getLogger(__name__)
_at_once_in_this_process = threading.Semaphore(4)


def _bisect(
    ref: str, asker: Asker, period: str | None = None, symptom: str = "", as_of: str | None = None
) -> msgspec.Struct:
    return bisect(ref, period, Symptom(symptom) if symptom else None, asker, as_of)


PROBES: Mapping[str, Callable[..., msgspec.Struct]] = {
    "bisect": _bisect,
    "hazard": confirm,
    "rows": sample,
    "key": follow_key,
    "tiles": tile_values,
}


def submit(kind: str, request: dict[str, Any], warehouse: str, user: str) -> ProbeRun:
    run = ProbeRun.objects.create(kind=kind, request=request, warehouse=chosen(warehouse), user=user)
    if not settings.WALKBACK_REDIS_URL:
        threading.Thread(target=_run_here, args=(run.id,), daemon=True).start()
        return run
    try:
        run_probe.delay(run.id)
    except OperationalError:
        _fail(run.id, "Redis could not be reached. Nothing was asked; try again.")
        run.refresh_from_db()
    return run


def tidy() -> None:
    """Ends the jobs whose process died, and forgets warehouse data that has had its time."""
    now, one_query = timezone.now(), timedelta(seconds=Limits(**settings.WALKBACK_PROBE_LIMITS).seconds)
    for status, silence in SILENT_TOO_LONG.items():
        silent = ProbeRun.objects.filter(status=status, heartbeat_at__lt=now - silence - one_query)
        for id in silent.values_list("id", flat=True):
            _fail(id, "No process is working on this probe any more. Run it again.")
    old = ProbeRun.objects.filter(finished_at__lt=now - RESULTS_KEPT, result__isnull=False)
    expired = CachedAnswer.objects.filter(expires_at__lte=now)
    # Asking first spares every poll the database's write lock.
    if old.exists():
        old.update(result=None)
    if expired.exists():
        expired.delete()


@shared_task(name="walkback.run_probe", ignore_result=True)
def run_probe(run_id: int) -> None:
    """It is never tried twice, since queries can cost money."""
    run = ProbeRun.objects.filter(id=run_id)
    waiting = run.filter(status=ProbeRun.Status.QUEUED)
    if not waiting.update(status=ProbeRun.Status.RUNNING, heartbeat_at=timezone.now()):
        return
    job = run.get()
    request = dict(job.request)
    try:
        asker = asker_for(chosen(job.warehouse), job.user, run=run_id, fresh=request.pop("fresh", False))
        asker.before_sending = lambda: run.update(heartbeat_at=timezone.now())
        result = msgspec.json.encode(PROBES[job.kind](asker=asker, **request))
    except (BadPeriod, BadProbe, BadReference, BadWarehouse) as error:
        _fail(run_id, str(error))
    except Exception as error:
        logger.exception("Probe %s crashed", run_id)
        _fail(run_id, f"The probe crashed ({type(error).__name__}); the server's log has more.")
    else:
        run.update(status=ProbeRun.Status.DONE, result=result, error="", finished_at=timezone.now())


def _run_here(run_id: int) -> None:
    with _at_once_in_this_process, closing(connection):
        run_probe(run_id)


def _fail(run_id: int, error: str) -> None:
    unfinished = ProbeRun.objects.filter(id=run_id, finished_at=None)
    unfinished.update(status=ProbeRun.Status.FAILED, error=error, finished_at=timezone.now())
