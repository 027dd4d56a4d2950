"""The thread loop behind scheduled tasks and a job's heartbeat."""

import threading
from collections.abc import Callable
from contextlib import closing

from django.db import connection


class Repeater(threading.Thread):
    """Calls `step` at once, or after `delay`, and again `seconds` after each call ends, until closed."""

    def __init__(self, name: str, step: Callable[[], object], seconds: float, delay: float = 0) -> None:
        super().__init__(name=name, daemon=True)
        self._step, self._seconds, self._delay = step, seconds, delay
        self._closed = threading.Event()

    def run(self) -> None:
        pause = self._delay
        with closing(connection):
            while not self._closed.wait(pause):
                self._step()
                pause = self._seconds

    def close(self) -> None:
        self._closed.set()
        self.join()
