"""Uploads as jobs: on a Celery worker where Redis is configured, and in a thread otherwise."""

import io
import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

import msgspec
from celery import shared_task
from django import db
from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef
from django.utils import timezone
from kombu.exceptions import OperationalError

from graph.core.facts import Provenance
from graph.core.words import listed
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.common.progress import Progress
from ingest.models import Job
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Runner
from ingest.parsing.workers import CeleryWorkers
from ingest.pipeline.ingesting import Request, ingest_files, ingest_readings
from ingest.pipeline.summary import Summary
from ingest.push.payloads import Parcel, unpack
from ingest.push.validation import vetted
from ingest.readers.shared.archives import files_in_zip
from ingest.readers.shared.files import InputFile, Root
from ingest.readers.shared.reading import InputProblem

HEARTBEAT_SECONDS = 0.5
SILENT_TOO_LONG = timedelta(minutes=3)
QUEUED_TOO_LONG = timedelta(minutes=5)
# Two minutes in all: enough for a restart or a failover, and less than SILENT_TOO_LONG.
RETRY_AFTER_SECONDS = (1, 4, 15, 40, 60)

T = TypeVar("T")
Work = Callable[[Runner, Progress], Summary]

logger = logging.getLogger(__name__)


class Upload(msgspec.Struct):
    """Files that were chosen together, and are one ingest."""

    files: list[tuple[str, bytes]]
    dialect: str = ""
    source: str = ""
    accept: str = ""
    uploader: str = ""
    discreet: bool = False


def submit(upload: Upload, sender: str = "") -> Job:
    job = Job.objects.create(name=cleaned(listed(name for name, _ in upload.files)), sender=sender)
    return _start(job, _upload, ingest_upload, msgspec.msgpack.encode(upload))


def submit_parcel(name: str, data: bytes, sender: str, discreet: bool) -> Job:
    """`data` is a packed `Parcel`."""
    job = Job.objects.create(name=cleaned(name), sender=sender)
    return _start(job, _parcel, ingest_parcel, data, discreet)


def _start(job: Job, work: Callable[..., Summary], task: Any, *arguments: object) -> Job:
    if not settings.WALKBACK_REDIS_URL:
        here = partial(work, *arguments)
        threading.Thread(target=_run_here, args=(job.id, here), daemon=True).start()
        return job
    try:
        task.delay(job.id, *arguments)
    except OperationalError:
        _finish(
            job.id,
            Job.Status.FAILED,
            error="Redis could not be reached. Nothing was stored; upload it again.",
        )
        job.refresh_from_db()
    return job


def fail_abandoned() -> None:
    """A job whose process died would otherwise look busy for ever."""
    now = timezone.now()
    silent = Job.objects.filter(status=Job.Status.RUNNING, heartbeat_at__lt=now - SILENT_TOO_LONG)
    # Behind an earlier upload that is being worked on, a job is only waiting for its turn.
    ahead = Job.objects.filter(id__lt=OuterRef("id"), heartbeat_at__gte=now - QUEUED_TOO_LONG)
    untaken = Job.objects.filter(
        ~Exists(ahead), status=Job.Status.QUEUED, heartbeat_at__lt=now - QUEUED_TOO_LONG
    )
    for jobs, why in (
        (silent, "No process is working on this upload any more."),
        (untaken, "No worker took this upload: none is running or free, or Redis lost it."),
    ):
        # Asking first spares every poll the database's write lock.
        if jobs.exists():
            jobs.update(status=Job.Status.FAILED, step="", finished_at=now, error=f"{why} Upload it again.")


_workers = partial(CeleryWorkers, inside_worker=True)
# Celery's own delay is three minutes, by when the job would have been given up.
_task = partial(
    shared_task,
    ignore_result=True,
    acks_late=True,
    retry_on_worker_lost=True,
    max_retries=2,
    default_retry_delay=1,
)


@_task(name="walkback.ingest_upload")
def ingest_upload(job_id: int, data: bytes) -> None:
    _run(job_id, partial(_upload, data), _workers)


@_task(name="walkback.ingest_parcel")
def ingest_parcel(job_id: int, data: bytes, discreet: bool) -> None:
    _run(job_id, partial(_parcel, data, discreet), _workers)


def _upload(data: bytes, runner: Runner, report: Progress) -> Summary:
    upload = msgspec.msgpack.decode(data, type=Upload)
    problems: list[InputProblem] = []
    files = [
        each for name, content in upload.files for each in _files(name, content, upload.uploader, problems)
    ]
    request = Request(upload.dialect, upload.source, discreet=upload.discreet, accept=upload.accept)
    return ingest_files(files, problems, request, runner, report)


def _parcel(data: bytes, discreet: bool, runner: Runner, report: Progress) -> Summary:
    parcel = unpack(data, Parcel)
    request = Request(source=cleaned(parcel.source), at=parcel.at, discreet=discreet, accept=parcel.accept)
    return ingest_readings(vetted(parcel), parcel.problems, request, runner, report)


def _run_here(job_id: int, work: Work) -> None:
    with closing(connection):
        _run(job_id, work, LocalPool)


def _run(job_id: int, work: Work, new_runner: Callable[[], Runner]) -> None:
    def attempt() -> Summary | None:
        unfinished = Job.objects.filter(id=job_id, finished_at=None)
        if not unfinished.update(status=Job.Status.RUNNING, heartbeat_at=timezone.now()):
            return None
        with closing(new_runner()) as runner, closing(_Heartbeat(job_id)) as heartbeat:
            return work(runner, heartbeat.report)

    try:
        summary = _through_outages(attempt)
    except UnusableInput as error:
        _finish(job_id, Job.Status.FAILED, error=str(error))
    except (db.OperationalError, db.InterfaceError):
        logger.exception("Job %s could not use the database", job_id)
        why = "The database kept failing; the server's log has more. Upload it again."
        _finish(job_id, Job.Status.FAILED, error=why)
    except Exception as error:
        logger.exception("Job %s crashed", job_id)
        _finish(
            job_id,
            Job.Status.FAILED,
            error=f"The ingest crashed ({type(error).__name__}); the server's log has more.",
        )
    else:
        if summary is not None:
            # It may have been given up for dead meanwhile.
            # A held job counts as failed, so that a script which knows no holds does not take it as stored.
            status = Job.Status.FAILED if summary.hold else Job.Status.DONE
            why = f"Held, and nothing was stored. {summary.hold.reason}" if summary.hold else ""
            _finish(job_id, status, summary=msgspec.to_builtins(summary), error=why)


def _through_outages(step: Callable[[], T]) -> T:
    """Each try starts from the beginning on a new connection, so it takes the writer's lock anew."""
    for seconds in RETRY_AFTER_SECONDS:
        try:
            return step()
        except (db.OperationalError, db.InterfaceError) as error:
            logger.warning("The database failed (%s); trying again in %s s", error, seconds)
            connection.close()
            time.sleep(seconds)
    return step()


def _files(name: str, data: bytes, uploader: str, problems: list[InputProblem]) -> list[InputFile]:
    root = Root(f"upload:{name}", name, provenance=Provenance(uploader=uploader))
    if PurePosixPath(name).suffix.lower() == ".zip":
        return files_in_zip(io.BytesIO(data), root, problems)
    return [InputFile(root, name, len(data), lambda: data, named=True)]


def _finish(job_id: int, status: Job.Status, **outcome: object) -> None:
    job = Job.objects.filter(id=job_id)
    _through_outages(lambda: job.update(status=status, step="", finished_at=timezone.now(), **outcome))


class _Heartbeat:
    """Writes progress from a thread of its own, so that a long quiet step still shows the job alive."""

    def __init__(self, job_id: int) -> None:
        self._job = Job.objects.filter(id=job_id, finished_at=None)
        self._latest = ("Starting", 0, 0)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def report(self, step: str, done: int, total: int) -> None:
        self._latest = (step, done, total)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _beat(self) -> None:
        with closing(connection):
            while not self._stop.wait(HEARTBEAT_SECONDS):
                step, done, total = self._latest
                try:
                    self._job.update(step=step, done=done, total=total, heartbeat_at=timezone.now())
                except db.Error:
                    # The next beat connects again.
                    connection.close()
