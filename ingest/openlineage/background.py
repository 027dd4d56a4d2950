"""Folds the inbox behind a server's requests, and before a command's question."""

import logging
import threading
from contextlib import closing
from typing import Any

from django.core.signals import request_started
from django.db import connection

from ingest.openlineage import inbox

# Events come in bursts, and one fold of many costs little more than a fold of one.
GATHER_SECONDS = 1
LOOK_AGAIN_SECONDS = 30
READER_PATIENCE_SECONDS = 2

logger = logging.getLogger(__name__)


def catch_up() -> None:
    """A failure leaves the events where they are, and must not stop a question about what is known."""
    try:
        if inbox.has_work():
            # Every command passes here, and most need none of the readers that these import.
            from ingest.openlineage.folding import fold
            from ingest.parsing.cached import CachedEngine
            from ingest.parsing.default_runner import default_runner

            with closing(default_runner()) as runner:
                fold(CachedEngine(runner))
    except Exception:
        logger.exception("OpenLineage events could not be folded; they are kept for the next try")


class BackgroundFolding:
    """One thread for each web process. It starts with the first request, which is after any fork.

    It is no scheduled task: events wake it, and this process's questions wait for it.
    """

    def __init__(self) -> None:
        self._serving = False
        self._thread: threading.Thread | None = None
        self._change = threading.Condition()
        self._asked = self._done = self._awaited = 0

    def serve(self) -> None:
        self._serving = True
        request_started.connect(self._before_request)

    def wake(self) -> None:
        if not self._serving:
            catch_up()
            return
        with self._change:
            self._asked += 1
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._work, name="events", daemon=True)
                self._thread.start()
            self._change.notify_all()

    def _before_request(self, environ: dict[str, Any], **_: Any) -> None:
        """A question waits a moment for the events that this process has acknowledged."""
        if not (self._thread and self._thread.is_alive()):
            self.wake()
        path = environ.get("PATH_INFO", "")
        if environ.get("REQUEST_METHOD") == "GET" and path.startswith("/api/") and path != "/api/health":
            with self._change:
                asked = self._awaited = self._asked
                self._change.notify_all()
                self._change.wait_for(lambda: self._done >= asked, READER_PATIENCE_SECONDS)

    def _work(self) -> None:
        while True:
            with self._change:
                # Another process may have died with events unfolded.
                self._change.wait_for(lambda: self._asked > self._done, LOOK_AGAIN_SECONDS)
                asked = self._asked
            with closing(connection):
                catch_up()
            with self._change:
                self._done = asked
                self._change.notify_all()
                self._change.wait_for(lambda: self._awaited > self._done, GATHER_SECONDS)


background_folding = BackgroundFolding()
