"""What a worker does. It takes and gives bytes, and needs no database."""

import faulthandler
import os
import sys
from functools import cache
from itertools import chain

import msgspec
from msgspec.structs import force_setattr

from graph.core.sql_types import Outline, Problem, Resolution, Sql, Unit
from graph.project.engine import Task
from graph.sql import MACHINE_FAULTS, resolve, split_units

SECONDS_PER_ITEM = 60
ITEMS_PER_BATCH = 40

_TOO_HARD = Problem(
    1,
    f"the parser was stopped, ran out of memory or took over {SECONDS_PER_ITEM} seconds on this SQL; "
    "the next ingest tries again",
)
_decode = msgspec.msgpack.Decoder(tuple[Sql | None, Task | None]).decode
_decode_resolution = msgspec.msgpack.Decoder(Resolution).decode
_LINES = tuple(range(2**14))
_LAST_SHARED_INT = 256


def unpack_resolution(packed: bytes) -> Resolution:
    """With one object for each name and line. A large project's inputs repeat them millions of times."""
    resolution = _decode_resolution(packed)
    for write in resolution.writes:
        for each in chain(write.rows, *(column.inputs for column in write.columns)):
            force_setattr(each, "table", sys.intern(each.table))
            force_setattr(each, "column", sys.intern(each.column))
            if each.lines and _LAST_SHARED_INT < each.lines[-1] < len(_LINES):
                force_setattr(each, "lines", tuple([_LINES[line] for line in each.lines]))
    return resolution


def pack(item: Sql | Task) -> bytes:
    """One item for a worker: a script to split, or a task to resolve."""
    return msgspec.msgpack.encode((item, None) if isinstance(item, Sql) else (None, item))


def analyse(items: list[bytes], seconds: float = SECONDS_PER_ITEM) -> list[bytes]:
    """A result is empty where the machine failed.

    Ends this process if an item overruns: compiled parser code cannot be interrupted any other way.
    """
    results = []
    try:
        for item in items:
            faulthandler.dump_traceback_later(seconds, exit=True, file=_nowhere())
            script, task = _decode(item)
            try:
                if script is not None:
                    results.append(msgspec.msgpack.encode(split_units(script)))
                elif task is not None:
                    results.append(msgspec.msgpack.encode(resolve(task.sql, task.catalog)))
            except MACHINE_FAULTS:
                results.append(b"")
    finally:
        faulthandler.cancel_dump_traceback_later()
    return results


def unsplit(script: Sql) -> list[Unit]:
    """What stands for a script that no worker could get through."""
    return [Unit(script, 1, Outline(creates=(script.target,) if script.target else (), error=_TOO_HARD))]


def unresolved(task: Task) -> Resolution:
    return Resolution(problems=(_TOO_HARD,))


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)
