"""One run of a feed at a time. The lock is let go when its holder dies, so a crash blocks nothing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from graph.core.digests import digest
from ingest.common.lock import Busy, writer_lock


@contextmanager
def feed_lock(name: str) -> Iterator[bool]:
    """Gives False at once if another has it."""
    with ExitStack() as held:
        try:
            held.enter_context(writer_lock(digest(name)[:8], wait=False))
        except Busy:
            taken = False
        else:
            taken = True
        yield taken
