"""Derives the stored graph again when other code derived it, as after an upgrade or a restore."""

import logging
import threading
from contextlib import closing, suppress

from django.core.signals import request_started
from django.db import connection

from ingest.common.lock import Busy, writer_lock
from ingest.store.builds import UPGRADE_LOCK, is_outdated

logger = logging.getLogger(__name__)


def derive_if_outdated() -> None:
    """For a command's start, which a failure must not keep from what is stored."""
    try:
        finish_upgrade()
    except Exception:
        logger.exception("The graph could not be derived again, so the old one is shown until the next try")


def derive_beside_requests() -> None:
    """For a web process, which answers from the old graph meanwhile. Its first request is after any fork."""

    def derive() -> None:
        with closing(connection):
            derive_if_outdated()

    def start(**_: object) -> None:
        if request_started.disconnect(start):
            threading.Thread(target=derive, name="upgrade", daemon=True).start()

    if is_outdated():
        request_started.connect(start, weak=False)


def finish_upgrade() -> None:
    """Returns at once if another process is at it. If that one dies, the next call takes over."""
    if not is_outdated():
        return
    from celery import current_task

    from ingest.parsing.cached import CachedEngine
    from ingest.parsing.pool import LocalPool
    from ingest.parsing.workers import CeleryWorkers
    from ingest.store.rederiving import derive_history

    with suppress(Busy), writer_lock(UPGRADE_LOCK, wait=False):
        if is_outdated():
            logger.warning("Deriving the graph again for this version of Walkback. This happens once.")
            # A Celery worker may start no processes of its own.
            with closing(CeleryWorkers(inside_worker=True) if current_task else LocalPool()) as runner:
                derive_history(CachedEngine(runner))
