"""Something about a hop that is new in the period."""

from enum import Enum, auto
from typing import NamedTuple

from graph.core.results import EvidenceKind


class Signal(Enum):
    """What a finding says happened to the data, which decides the symptoms that it can explain."""

    DUPLICATES = auto()
    MORE_ROWS = auto()
    FEWER_ROWS = auto()
    ODD_VOLUME = auto()
    """The number of rows is wrong, in a direction that is not known."""
    NULLS = auto()
    ORPHANS = auto()
    """Rows that refer to something missing from another table."""
    HIGHER_VALUES = auto()
    LOWER_VALUES = auto()
    ODD_VALUES = auto()
    NOT_BUILT = auto()
    """Failed, skipped, missing, or built before its input was."""
    STALE = auto()
    """It holds nothing recent, whether or not it was built."""
    LATE = auto()
    SLOW = auto()
    RERUN = auto()
    CODE = auto()
    SCHEMA = auto()


class Finding(NamedTuple):
    kind: EvidenceKind
    signal: Signal
    weight: float
    """From 0 to 1: how sure it is, taken alone, that something went wrong here or upstream."""
    headline: str
    message: str
    column: str = ""
    ratio: float | None = None
    """For a row count: against the usual."""
    own: bool = False
    """It cannot have been inherited from an input."""
