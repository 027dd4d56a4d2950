"""Records when scheduled tasks ran, for the health route and the metrics."""

import logging

from django import db
from django.utils import timezone

from lineage_web.models import Heartbeat

logger = logging.getLogger(__name__)


def record_heartbeat(name: str, succeeded: bool = True) -> None:
    now = timezone.now()
    try:
        Heartbeat.objects.bulk_create(
            [Heartbeat(name, now, now if succeeded else None)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["at", "succeeded_at"] if succeeded else ["at"],
        )
    except db.Error as error:
        logger.warning("The heartbeat of %s could not be recorded: %s", name, error)
        # Celery beat never does this itself, and would keep a dead connection for good.
        db.connection.close()
