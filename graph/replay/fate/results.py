"""What following a key, and comparing a table with its inputs, return."""

from enum import StrEnum

from msgspec import Struct

from graph.probes.asking import Cell
from graph.probes.results import RowSample


class FateOutcome(StrEnum):
    COUNTED = "counted"
    DROPPED = "dropped"
    REPEATED = "repeated"
    NOT_LOADED = "not-loaded"
    """The SQL would give the row, and the stored table lacks it."""
    UNKNOWN = "unknown"


class Operand(Struct):
    name: str
    value: str | None
    """As SQL would write it: `'ENDED'`, `12`, `null`. None where it is tagged data."""


class FailedCondition(Struct):
    line: int | None
    condition: str
    """As it is written, unless it is on tagged data."""
    values: list[Operand]


class FateEvent(Struct):
    """Something that happens to the row."""

    node: str
    title: str
    outcome: FateOutcome
    """`counted` where the row goes on as it was."""
    message: str
    line: int | None = None
    file: str = ""
    failed: list[FailedCondition] = []
    matches: RowSample | None = None
    """The rows that a join repeats it for."""


class Fate(Struct):
    node: str
    """The first place where the row stops counting once; for a row that is counted, the number."""
    outcome: FateOutcome
    line: int | None
    """In the model's own file. None where no line is at fault."""
    condition: str
    """Each condition that it fails, with its values; else what happened, or why that is not known."""
    title: str = ""
    file: str = ""
    summary: str = ""
    """A sentence with all of the above."""
    failed: list[FailedCondition] = []
    matches: RowSample | None = None
    trail: list[FateEvent] = []
    """In the order of flow, with what was put right further on."""
    queries: list[str] = []


class KeyTrail(Struct):
    value: str
    hops: list[RowSample]
    """Each hop that carries the key, in the order of the walk. One with no rows and no error lacks it."""
    fate: Fate


class DifferingKey(Struct):
    key: list[Cell]
    stored: int
    """How many rows the table has with it."""
    recomputed: int
    changes: list["ChangedValue"] = []


class ChangedValue(Struct):
    column: str
    stored: str | None
    recomputed: str | None
    masked: bool = False


class DifferingKeys(Struct):
    count: int = 0
    keys: list[DifferingKey] = []
    """The first few. Empty where the key is tagged data."""


class TableDifference(Struct, kw_only=True):
    """A stored table against what its SQL gives from its stored inputs."""

    node: str
    title: str
    key: list[str] = []
    """With no key known, these are all of `compared`, and a changed row is one missing and one surplus."""
    compared: list[str] = []
    masked: bool = False
    for_period: bool = False
    """False where the table has no date, so that all of its rows were compared."""
    missing: DifferingKeys
    surplus: DifferingKeys
    changed: DifferingKeys
    sql: str = ""
    error: str = ""
