"""Analysis in a pool of local processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module

from ingest.common import logs
from ingest.parsing import work
from ingest.parsing.runners import Outcome

MAX_WORKERS = 8


class LocalPool:
    def __init__(self, workers: int | None = None, seconds: float = work.SECONDS_PER_ITEM) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.workers = workers or min(cores or 1, MAX_WORKERS)
        self.notes: list[str] = []
        self._seconds = seconds
        # The fork server imports the parser while the files are still being read.
        _context()
        self._executor: ProcessPoolExecutor | None = None

    def run(self, batches: Sequence[list[bytes]]) -> Iterator[Outcome]:
        waiting = deque(enumerate(batches))
        running: dict[Future[list[bytes]], int] = {}
        while waiting or running:
            # A dying worker fails everything submitted, so little is submitted ahead.
            while waiting and len(running) < self.workers * 2:
                position, batch = waiting.popleft()
                running[self._submit(batch)] = position
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), None if future.exception() else future.result()

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None

    def _submit(self, batch: list[bytes]) -> Future[list[bytes]]:
        if self._executor:
            try:
                return self._executor.submit(work.analyse, batch, self._seconds)
            except BrokenProcessPool:
                self.close()
        self._executor = new_executor(self.workers)
        return self._executor.submit(work.analyse, batch, self._seconds)


def new_executor(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, _context(), initializer=_start_worker)


def _context() -> multiprocessing.context.BaseContext:
    """Never a plain fork: the web server has threads and open connections."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    import_module("multiprocessing.forkserver").ensure_running()
    return context


def _start_worker() -> None:
    logs.configure_without_django()
    _follow_parent()


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
