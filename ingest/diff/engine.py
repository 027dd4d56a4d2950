"""An engine that keeps its results in memory, so SQL that both versions share is analysed once."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from graph.core.digests import digest
from graph.core.sql_types import Resolution, Sql, Unit
from graph.project.engine import Resolved, Task
from graph.sql import resolve, split_units
from ingest.parsing import work
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Runner, run_all

Item = TypeVar("Item", Sql, Task)

# Less SQL than this is analysed sooner than a pool can start.
POOL_FROM_CHARACTERS = 300_000


class MemoryEngine:
    interrupted = False
    """Always False: this engine stores nothing, so a later build has nothing to redo."""

    def __init__(self, start_pool: Callable[[], Runner] = LocalPool) -> None:
        self._start_pool = start_pool
        self._pool: Runner | None = None
        self._results: dict[str, Any] = {}
        self.analysed = 0

    def split(self, scripts: Sequence[Sql]) -> list[list[Unit]]:
        keys, missing = self._missing(scripts)
        done = self._pooled(missing, list[Unit], work.unsplit)
        for key, units in zip(missing, done or map(split_units, missing.values()), strict=True):
            self._results[key] = units
            for unit in units:
                # A unit splits to itself, which spares parsing it again as a statement.
                self._results.setdefault(digest(unit.sql), [Unit(unit.sql, 1, unit.outline)])
        return [self._results[key] for key in keys]

    def resolve(self, tasks: Sequence[Task]) -> list[Resolved]:
        keys, missing = self._missing(tasks)
        done = self._pooled(missing, Resolution, work.unresolved)
        inline = (resolve(task.sql, task.catalog) for task in missing.values())
        self._results.update(zip(missing, done or inline, strict=True))
        return [Resolved(key, self._results[key]) for key in keys]

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _missing(self, items: Sequence[Item]) -> tuple[list[str], dict[str, Item]]:
        keys = [digest(item) for item in items]
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in self._results}
        self.analysed += len(missing)
        return keys, missing

    def _pooled(self, missing: dict[str, Item], result: Any, failure: Callable[[Item], object]) -> list[Any]:
        """Results from a process pool; empty where there is too little SQL to be worth starting one."""
        items = list(missing.values())
        size = sum(len(item.text if isinstance(item, Sql) else item.sql.text) for item in items)
        if not self._pool and size < POOL_FROM_CHARACTERS:
            return []
        self._pool = self._pool or self._start_pool()
        decode = msgspec.msgpack.Decoder(result).decode
        results = run_all(self._pool, [work.pack(item) for item in items], lambda count: None)
        return [decode(done) if done else failure(item) for item, done in zip(items, results, strict=True)]
