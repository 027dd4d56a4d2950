"""How a project gets its SQL analysed. Ingest puts a cache and workers behind the same two calls."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from graph.core.digests import digest
from graph.core.sql_types import Resolution, Sql, TableSchema, Unit, Value
from graph.sql import resolve, split_units


class Task(Value, frozen=True):
    """All that a resolution depends on, apart from the engine's version."""

    sql: Sql
    catalog: dict[str, TableSchema]


class Resolved(NamedTuple):
    key: str
    """Equal keys mean equal resolutions."""
    resolution: Resolution


class Engine(Protocol):
    @property
    def interrupted(self) -> bool:
        """Whether some results are placeholders for SQL that no worker finished analysing."""

    def split(self, scripts: Sequence[Sql]) -> list[list[Unit]]: ...

    def resolve(self, tasks: Sequence[Task]) -> list[Resolved]: ...


class InlineEngine:
    interrupted = False

    def split(self, scripts: Sequence[Sql]) -> list[list[Unit]]:
        return [list(split_units(script)) for script in scripts]

    def resolve(self, tasks: Sequence[Task]) -> list[Resolved]:
        return [Resolved(digest(task), resolve(task.sql, task.catalog)) for task in tasks]
