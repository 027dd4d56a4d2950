"""Work that recurs. Celery beat sends it to workers where Redis is configured; threads do it otherwise."""

import logging
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

from celery import shared_task
from celery.signals import after_task_publish
from django.db import connection
from django.utils.module_loading import import_string

from ingest.common.config import BadConfig

QUEUE = "walkback"
SCHEDULER = "scheduler"

logger = logging.getLogger(__name__)


class Chore(NamedTuple):
    function: str
    """It takes nothing, finds what is due, and is safe to run twice at once."""
    seconds: float


CHORES: dict[str, Chore] = {
    "alerts": Chore("lineage_web.alerts.sending.send_alerts", 10),
    "config": Chore("lineage_web.configuration.watch", 60),
    "feeds": Chore("ingest.feeds.schedule.pull_due", 5),
    "feed-watch": Chore("ingest.feeds.health.watch", 60),
    "incidents": Chore("lineage_web.incidents.apply_rule", 60),
    "jobs": Chore("lineage_web.jobs.uploads.fail_abandoned", 30),
    "probes": Chore("lineage_web.jobs.probes.tidy", 300),
    "retention": Chore("lineage_web.operations.retention.prune", 3600),
}


@shared_task(name="walkback.chore", ignore_result=True)
def do_chore(name: str) -> None:
    try:
        import_string(CHORES[name].function)()
    except BadConfig as error:
        logger.error("The %s chore waits until this is mended: %s", name, error)
        _note_pulse(name, succeeded=False)
    except Exception:
        logger.exception("The %s chore failed, and will be tried again", name)
        _note_pulse(name, succeeded=False)
    else:
        _note_pulse(name)


@after_task_publish.connect(sender="walkback.chore")
def _note_scheduler(**_: object) -> None:
    _note_pulse(SCHEDULER)


def _note_pulse(name: str, succeeded: bool = True) -> None:
    # The Celery app imports this module, perhaps before any model is loaded.
    from lineage_web.jobs.heartbeats import note_pulse

    note_pulse(name, succeeded)


def beat_schedule() -> dict[str, dict[str, object]]:
    # A message that waited out its interval has a successor behind it.
    return {
        name: {
            "task": do_chore.name,
            "schedule": seconds,
            "args": [name],
            "options": {"expires": seconds},
            # Due at once, or frequent restarts would put off the slow ones for ever.
            "last_run_at": datetime.fromtimestamp(0, UTC),
        }
        for name, (_, seconds) in CHORES.items()
    }


def start_threads() -> None:
    """One for each chore, so that a long pull does not hold up an alert."""
    for name in CHORES:
        threading.Thread(target=_repeat, args=[name], name=name, daemon=True).start()


def _repeat(name: str) -> None:
    while True:
        with closing(connection):
            _note_scheduler()
            do_chore(name)
        time.sleep(CHORES[name].seconds)
