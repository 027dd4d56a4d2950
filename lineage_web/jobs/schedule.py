"""Scheduled tasks, which logs and metrics call chores.

Celery beat sends them to workers where Redis is configured; threads run them otherwise.
"""

import logging
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

from celery import shared_task
from celery.signals import after_task_publish
from django.db import connection
from django.utils.module_loading import import_string

from ingest.common.config import BadConfig
from lineage_web.jobs.threads import Repeater

QUEUE = "walkback"
SCHEDULER = "scheduler"

logger = logging.getLogger(__name__)


class ScheduledTask(NamedTuple):
    function: str
    """Its import path. The function takes nothing, finds what is due, and is safe to run twice at once."""
    seconds: float


SCHEDULED_TASKS: dict[str, ScheduledTask] = {
    "alerts": ScheduledTask("lineage_web.alerts.sending.send_alerts", 10),
    "config": ScheduledTask("lineage_web.configuration.watch", 60),
    "feeds": ScheduledTask("ingest.feeds.schedule.pull_due", 5),
    "feed-watch": ScheduledTask("ingest.feeds.health.watch", 60),
    "incidents": ScheduledTask("lineage_web.incidents.apply_rule", 60),
    "jobs": ScheduledTask("lineage_web.jobs.uploads.fail_abandoned", 30),
    "probes": ScheduledTask("lineage_web.jobs.probes.tidy", 300),
    "retention": ScheduledTask("lineage_web.operations.retention.prune", 3600),
    "upgrade": ScheduledTask("ingest.store.upgrading.finish_upgrade", 60),
    "watch": ScheduledTask("lineage_web.jobs.watching.watch_if_due", 60),
}


@shared_task(name="walkback.chore", ignore_result=True)
def run_scheduled_task(name: str) -> None:
    try:
        import_string(SCHEDULED_TASKS[name].function)()
    except BadConfig as error:
        _log_once(name, str(error))
        _record_heartbeat(name, succeeded=False)
    except Exception:
        logger.exception("The %s chore failed, and will be tried again", name)
        _record_heartbeat(name, succeeded=False)
    else:
        _record_heartbeat(name)


@lru_cache(maxsize=len(SCHEDULED_TASKS))
def _log_once(name: str, problem: str) -> None:
    logger.error("The %s chore waits until this is mended: %s", name, problem)


@after_task_publish.connect(sender="walkback.chore")
def _record_scheduler(**_: object) -> None:
    _record_heartbeat(SCHEDULER)


def _record_heartbeat(name: str, succeeded: bool = True) -> None:
    # The Celery app imports this module, perhaps before any model is loaded.
    from lineage_web.jobs.heartbeats import record_heartbeat

    record_heartbeat(name, succeeded)


def beat_schedule() -> dict[str, dict[str, object]]:
    # A message expires after its interval, since the next one is queued by then.
    return {
        name: {
            "task": run_scheduled_task.name,
            "schedule": seconds,
            "args": [name],
            "options": {"expires": seconds},
            # Due at once, or frequent restarts would put off the slow ones for ever.
            "last_run_at": datetime.fromtimestamp(0, UTC),
        }
        for name, (_, seconds) in SCHEDULED_TASKS.items()
    }


def start_threads() -> None:
    """One for each task, so that a long pull does not hold up an alert."""
    for name, task in SCHEDULED_TASKS.items():
        Repeater(name, partial(_run_here, name), task.seconds).start()


def _run_here(name: str) -> None:
    with closing(connection):
        _record_scheduler()
        run_scheduled_task(name)
