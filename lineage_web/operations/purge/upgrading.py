"""Once after an upgrade, blanks in stored rows what ingest has learned to blank."""

import logging

from ingest.common.lock import writer_lock
from lineage_web.models import PendingRedaction
from lineage_web.operations.purge.compacting import compact
from lineage_web.operations.purge.removing import redact_again

logger = logging.getLogger(__name__)


def redact_what_is_stored() -> None:
    """A failure leaves it for the next start, and must not keep anyone from what is stored."""
    try:
        with writer_lock("redact"):
            if PendingRedaction.objects.exists():
                if rows := redact_again().total():
                    compact()
                    logger.warning(
                        "Blanked credentials in %d stored rows. Earlier backups still hold them.", rows
                    )
                PendingRedaction.objects.all().delete()
    except Exception:
        logger.exception("Stored credentials could not be blanked; the next start tries again")
