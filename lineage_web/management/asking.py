"""A command's use of the warehouse, from connecting to saying that it could not be reached."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from graph.probes.asking import Asker
from graph.probes.connections import asker_for, configured
from graph.probes.drivers import BadWarehouse
from ingest.common.progress import silent
from lineage_web.management.base import BadUsage
from lineage_web.management.terminal import progress_bar
from lineage_web.management.warehouse import cancelled_by_interrupt, shell_user


@contextmanager
def asking(warehouse: str) -> Iterator[Asker]:
    """No answer comes from the cache, since someone at a shell has often just mended the data."""
    if not (warehouse or configured()):
        raise BadUsage("No warehouse is connected. Give --warehouse URL, or set WALKBACK_WAREHOUSE.")
    try:
        asker = asker_for(warehouse, shell_user(), fresh=True)
    except BadWarehouse as error:
        raise BadUsage(str(error)) from None
    shown = progress_bar() if sys.stderr.isatty() else nullcontext(silent)
    with closing(asker), shown as progress, cancelled_by_interrupt(asker, progress):
        yield asker
    if asker.never_reached:
        raise BadUsage(asker.unreachable)
