"""Signs of life from scheduled tasks, for the health route and the metrics."""

import logging

from django import db
from django.utils import timezone

from lineage_web.models import Pulse

logger = logging.getLogger(__name__)


def note_pulse(name: str, succeeded: bool = True) -> None:
    now = timezone.now()
    try:
        Pulse.objects.bulk_create(
            [Pulse(name, now, now if succeeded else None)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["at", "succeeded_at"] if succeeded else ["at"],
        )
    except db.Error as error:
        logger.warning("The pulse of %s could not be noted: %s", name, error)
        # Celery beat never does this itself, and would keep a dead connection for good.
        db.connection.close()
