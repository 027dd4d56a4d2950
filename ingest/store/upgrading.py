"""Derives the stored graph again when other code derived it, as after an upgrade or a restore."""

import logging
from contextlib import closing

from graph.models import Build
from ingest.common.progress import silent
from ingest.parsing.cached import CachedEngine
from ingest.parsing.engine_version import engine_version, interrupted_version
from ingest.parsing.pool import LocalPool
from ingest.store.writer import write

logger = logging.getLogger(__name__)


def derive_if_outdated() -> None:
    """Nodes that an earlier version derived lack what this one's questions read."""
    last = Build.objects.order_by("-number").values_list("engine", flat=True).first()
    if last is None or last in (engine_version(), interrupted_version()):
        return
    logger.warning("Deriving the graph again for this version of Walkback. This happens once.")
    try:
        with closing(LocalPool()) as pool:
            write([], None, CachedEngine(pool), silent)
    except Exception:
        logger.exception("The graph could not be derived again, so the old one is shown until the next start")
