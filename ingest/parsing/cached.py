"""The engine that ingest uses: what was analysed before comes from the database, the rest from workers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec
from django.db import connection
from msgspec.structs import astuple

from graph.core.chunks import chunks
from graph.core.digests import digest
from graph.core.sql_types import Sql, Unit
from graph.project.engine import Resolved, Task
from ingest.common.bulk import insert_new
from ingest.common.progress import Progress, silent
from ingest.models import Analysis
from ingest.parsing import work
from ingest.parsing.engine_version import engine_version
from ingest.parsing.runners import Runner, run_all

Item = TypeVar("Item", Sql, Task)

_decode_units = msgspec.msgpack.Decoder(list[Unit]).decode


class CachedEngine:
    def __init__(self, runner: Runner, progress: Progress = silent) -> None:
        self._runner = runner
        self._progress = progress
        self._results: dict[str, Any] = {}
        self._resolved = 0
        self._unfinished: set[str] = set()
        """Keys that no worker got through. That may be the machine's fault, so it is never stored."""

    @property
    def interrupted(self) -> bool:
        return bool(self._unfinished)

    def split(self, scripts: Sequence[Sql]) -> list[list[Unit]]:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self._progress("Parsing SQL", done, len(scripts))

        keys, fresh = self._fetch(scripts, _decode_units, work.unsplit, advance)
        # A unit splits to itself, so storing that spares parsing it again as a statement.
        alone = {
            _key(unit.sql): [Unit(unit.sql, 1, unit.outline)] for key in fresh for unit in self._results[key]
        }
        alone = {key: units for key, units in alone.items() if key not in self._results}
        self._results |= alone
        insert_new(Analysis, ["key", "result"], ((k, msgspec.msgpack.encode(v)) for k, v in alone.items()))
        return [self._results[key] for key in keys]

    def resolve(self, tasks: Sequence[Task]) -> list[Resolved]:
        def advance(count: int) -> None:
            self._resolved += count
            self._progress("Tracing columns", self._resolved, 0)

        for task in tasks if self._unfinished else ():
            # SQL that timed out while being split would only time out again here.
            if _key(task.sql) in self._unfinished:
                self._give_up(_key(task), work.unresolved(task))
        keys, _ = self._fetch(tasks, work.unpack_resolution, work.unresolved, advance)
        return [
            Resolved(f"unfinished {key}" if key in self._unfinished else key, self._results[key])
            for key in keys
        ]

    def _give_up(self, key: str, stand_in: object) -> None:
        self._unfinished.add(key)
        self._results[key] = stand_in

    def _fetch(
        self,
        items: Sequence[Item],
        decode: Callable[[bytes], object],
        failure: Callable[[Item], object],
        advance: Callable[[int], None],
    ) -> tuple[list[str], list[str]]:
        """Every item's key, and the keys of those that were analysed just now."""
        keys = [_key(item) for item in items]
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in self._results}
        for chunk in chunks(list(missing)):
            for key, stored in _stored(chunk):
                self._results[key] = decode(bytes(stored))
                del missing[key]
        for chunk in chunks(missing, 1000):
            results = run_all(self._runner, [work.pack(missing[key]) for key in chunk], advance)
            rows = [(key, result) for key, result in zip(chunk, results, strict=True) if result]
            insert_new(Analysis, ["key", "result"], rows)
            self._results |= {key: decode(result) for key, result in rows}
        for key in missing.keys() - self._results.keys():
            self._give_up(key, failure(missing[key]))
        return keys, [key for key in missing if key not in self._unfinished]


def _stored(keys: Sequence[str]) -> list[tuple[str, bytes]]:
    """In plain SQL, since the ORM takes longer over each key than the database does."""
    with connection.cursor() as cursor:
        places = ", ".join(["%s"] * len(keys))
        cursor.execute(f'SELECT "key", result FROM {Analysis._meta.db_table} WHERE "key" IN ({places})', keys)
        return cursor.fetchall()


def _key(item: Sql | Task) -> str:
    """By the SQL's fields: whole, one whose `defaults` were left out encodes differently once stored."""
    sql, catalog = (item, None) if isinstance(item, Sql) else (item.sql, item.catalog)
    return digest([engine_version(), astuple(sql), catalog])
