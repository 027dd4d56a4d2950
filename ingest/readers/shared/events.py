"""What is kept of an event. A facet that it does not carry is None; one that it deletes is empty."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from graph.core.facts import CheckStatus, DeclaredColumn
from graph.core.sql_types import Role


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Type(StrEnum):
    """Of two events at one instant, the one listed later counts as later."""

    START = "START"
    RUNNING = "RUNNING"
    OTHER = "OTHER"
    COMPLETE = "COMPLETE"
    ABORT = "ABORT"
    FAIL = "FAIL"


class Name(Part, frozen=True, order=True):
    namespace: str
    name: str


class Feed(Part, frozen=True, order=True):
    """Either column may be ROWS or ANY. With UNKNOWN between two columns, only the role is unknown."""

    source: Name
    source_column: str
    target_column: str
    role: Role


class Assertion(Part, frozen=True):
    check: str
    status: CheckStatus
    column: str = ""
    value: str = ""
    threshold: str = ""
    sql: str = ""


class Measure(Part, frozen=True):
    name: str
    column: str
    value: str


class Dataset(Part, frozen=True):
    name: Name
    written: bool = False
    columns: tuple[DeclaredColumn, ...] | None = None
    symlinks: tuple[Name, ...] | None = None
    column_lineage: tuple[Feed, ...] | None = None
    lineage: tuple[Feed, ...] | None = None
    """Stated exactly, so that even an empty one is not filled in from the run's inputs."""
    assertions: tuple[Assertion, ...] | None = None
    measures: tuple[Measure, ...] | None = None
    rows: int | None = None
    lifecycle: str | None = None
    type: str | None = None
    materialized: str | None = None
    description: str | None = None
    owners: tuple[str, ...] | None = None
    tags: tuple[tuple[str, str], ...] | None = None
    """Each with its column, if it is on one."""
    spelled_columns: tuple[str, ...] | None = None
    """Its columns that were not sent in lower case, as they were sent."""
    spelled_inputs: tuple[str, ...] | None = None
    """Likewise for the columns that its column lineage reads."""


class JobType(Part, frozen=True):
    integration: str = ""
    type: str = ""
    streaming: bool = False


class Query(Part, frozen=True):
    text: str = ""
    dialect: str = ""


class Parent(Part, frozen=True):
    run_id: str = ""
    job: str = ""


class Facets(Part, frozen=True):
    """The facets of the job and of the run."""

    job_type: JobType | None = None
    query: Query | None = None
    version: str | None = None
    source_digest: str | None = None
    """Source code can hold credentials in any shape, so it is not kept."""
    description: str | None = None
    owners: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    nominal: tuple[datetime, ...] | None = None
    """The period's start and end."""
    parent: Parent | None = None
    error: str | None = None
    url: str | None = None
    tests: tuple[Assertion, ...] | None = None
    lag_seconds: float | None = None


class Event(Part, frozen=True):
    at: datetime
    job: Name
    """With no name for a dataset event."""
    run_id: str = ""
    type: Type = Type.OTHER
    alone: bool = False
    """It is whole in itself: a job or dataset event, or one window of a stream."""
    facets: Facets = Facets()
    datasets: tuple[Dataset, ...] = ()
