"""What a reader takes and gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from graph.core.dbt_builds import DbtRun
from graph.core.dependents import Lack, Refused
from graph.core.facts import CheckFact, DbtBuild, Fact, LoadFact, Unreadable
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root

if TYPE_CHECKING:
    from ingest.readers.shared.events import Event


@dataclass(frozen=True)
class Options:
    dialect: str = ""
    """The user's choice, for SQL whose file does not state its own."""
    time_zone: tzinfo = UTC
    """Where days begin, and the zone of times that name none."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The user's values for template variables, such as dbt's `var`."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """The user's values for dbt's `env_var`. Never the server's own environment."""
    lag: timedelta = timedelta(days=1)
    """For results that name no period: a run describes the day that it was this long before."""
    at: datetime | None = None
    """For replies that name no time: when they held. None for now."""
    known_topics: Callable[[], Iterable[str]] = tuple
    """Those already in the graph, for a connector that names its own only by a pattern."""
    in_parallel: Callable[[Sequence["ReadPart"]], Sequence["Part | None"]] | None = None
    """Runs jobs in other processes, in order. Where it gives None, the reader does that job itself."""


class InputProblem(Struct, frozen=True):
    file: str
    line: int
    message: str


@dataclass
class Reading:
    """What one reader found for one source."""

    format: str
    """In words, for the summary: "dbt manifest"."""
    root: Root
    source: str = ""
    """The source as its content identifies it ("dbt:shop:analytics"); empty to go by the root."""
    label: str = ""
    """That source's name for people."""
    files: int = 0
    facts: list[Fact] = field(default_factory=list)
    checks: list[CheckFact] = field(default_factory=list)
    loads: list[LoadFact] = field(default_factory=list)
    events: list["Event"] = field(default_factory=list)
    """OpenLineage events, which accumulate as checks and loads do."""
    queries: list[Struct] = field(default_factory=list)
    """Query history, folded by shape. It accumulates too."""
    dbt: DbtBuild | DbtRun | None = None
    """Which target its facts or results are of, and how exactly they are known."""
    problems: list[InputProblem] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)
    """The faults at which the project's own tool would stop."""
    defines: set[tuple[Lack, str]] = field(default_factory=set)
    """The names that such a fault could lack."""
    notes: list[str] = field(default_factory=list)
    """What the user should know that is no fault, such as the dialect detected."""
    passed_over: list[str] = field(default_factory=list)
    """Files that are there and say nothing. One that used to say something keeps its facts."""
    stored_as: tuple[str, str] | None = None
    """The key and label of the stored source that it is matched to, where that is not `source`."""

    def problem(self, file: str, line: int, message: str) -> None:
        self.problems.append(InputProblem(file, line, message))

    def unreadable(self, file: InputFile, error: BadInput) -> None:
        """Report a file that cannot be read, and keep what it said the last time."""
        self.problem(file.path, error.line, error.message)
        self.facts.append(Unreadable(file=file.path, line=error.line, reason=error.message))


class Part(NamedTuple):
    reading: Reading
    claimed: set[tuple[Root, str]]
    """By root and path, since another process has only copies of the files."""


ReadPart = Callable[[], Part]
Reader = Callable[[FileSet, Options], Iterable[Reading]]
"""Claims the files that it recognises by content, and reports bad ones instead of raising."""
