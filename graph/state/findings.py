"""Something about a hop that is new in the period."""

from enum import Enum, StrEnum, auto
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


class AnomalyCode(StrEnum):
    """What was seen in a hop's checks or loads. Equal anomalies in two periods are one lasting fault."""

    CHECK_FAILED = "check-failed"
    CHECK_WARNED = "check-warned"
    CHECK_ERRORED = "check-errored"
    CHECK_OUT_OF_LINE = "check-out-of-line"
    LOAD_MISSING = "load-missing"
    LOAD_FAILED = "load-failed"
    LOAD_SKIPPED = "load-skipped"
    LOADED_LATE = "loaded-late"
    LOADED_TWICE = "loaded-twice"
    RELOADED_IN_FULL = "reloaded-in-full"
    NO_ROWS = "no-rows"
    MORE_ROWS = "more-rows"
    FEWER_ROWS = "fewer-rows"
    ROWS_GONE = "rows-gone"
    PARTITIONS_MISSING = "partitions-missing"
    SLOW_RUN = "slow-run"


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
    anomaly: AnomalyCode | None = None
    """Only for what the hop's own checks and loads show."""
    cites: str = ""
    """The id of its check or change."""
    later: bool = False
    """It is an edit made after the period."""

    @property
    def subject(self) -> str:
        """For `Evidence.subject`."""
        return self.cites or self.anomaly or ""
