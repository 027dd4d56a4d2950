"""Folds the runs of each query into one entry, within a fixed allowance of memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec import Struct

from ingest.readers.query_history.runs import Run
from ingest.readers.query_history.shapes import SELECTS, blanked, shape_of
from ingest.readers.query_history.tools import tool_of

MAX_QUERIES = 100_000
MAX_CHARACTERS = 64 * 2**20
_REMEMBERED_CHARACTERS = 8 * 2**20


class Asked(Struct, frozen=True, gc=False):
    """What all runs of a query have in common."""

    text: str
    """Its shape: no literals and no comments."""
    dialect: str
    database: str
    schema: str
    user: str
    tool: str


class Folded(Struct, frozen=True):
    asked: Asked
    last_at: datetime
    days: tuple[int, ...]
    """On which it ran, as ordinals. Unlike a count of runs, these are right when exports overlap."""


@dataclass(slots=True)
class _Seen:
    last_at: datetime
    first_day: int
    days: int = 0
    """A bit for each day from the first."""

    def add(self, at: datetime) -> None:
        day = at.toordinal()
        if day < self.first_day:
            self.days, self.first_day = self.days << (self.first_day - day), day
        self.days |= 1 << (day - self.first_day)
        self.last_at = max(self.last_at, at)


class Folder:
    def __init__(self) -> None:
        self._seen: dict[Asked, _Seen] = {}
        self._characters = 0
        self._shapes: dict[str, str] = {}
        self._remembered = 0
        self.runs = 0

    def add(self, run: Run, dialect: str, at: datetime) -> bool:
        """False where the query is new and there is no room for it."""
        text = self._shape(blanked(run.text, dialect))
        if not text:
            return True
        if run.destination and SELECTS.match(text):
            text = f"create or replace table `{run.destination}` as\n{text}"
        tool = tool_of(run.text, run.tag, run.user)
        asked = Asked(text, dialect, run.database, run.schema, run.user, tool)
        if (seen := self._seen.get(asked)) is None:
            if len(self._seen) >= MAX_QUERIES or self._characters + len(text) > MAX_CHARACTERS:
                return False
            seen = self._seen[asked] = _Seen(at, at.toordinal())
            self._characters += len(text)
        seen.add(at)
        self.runs += 1
        return True

    def folded(self) -> Iterator[Folded]:
        for asked, seen in self._seen.items():
            bits = reversed(f"{seen.days:b}")
            days = tuple(day for day, bit in enumerate(bits, seen.first_day) if bit == "1")
            yield Folded(asked, seen.last_at.astimezone(UTC), days)

    def _shape(self, blank: str) -> str:
        if blank not in self._shapes:
            if self._remembered > _REMEMBERED_CHARACTERS:
                self._shapes, self._remembered = {}, 0
            self._shapes[blank] = shape_of(blank)
            self._remembered += len(blank) + 100
        return self._shapes[blank]
