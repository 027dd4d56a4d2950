"""What bisecting a number returns."""

from enum import StrEnum

from msgspec import Struct

from graph.core.periods import Period
from graph.core.results import Suspect, Symptom


class Standing(StrEnum):
    ORIGIN = "origin"
    """It departs, and its inputs do not."""
    INHERITS = "inherits"
    """It departs, and so does a hop before it."""
    USUAL = "usual"
    UNKNOWN = "unknown"
    """It could not be measured, or has nothing to be compared with. It must never look healthy."""


class Statistic(StrEnum):
    ROWS = "rows"
    DISTINCT_KEYS = "distinct-keys"
    SUM = "sum"
    NULL_SHARE = "null-share"


class Figure(Struct):
    statistic: Statistic
    column: str
    value: float | None
    """For the period. Counts and sums are added up over its days."""
    usual: float | None
    series: list[float | None]
    """One for each of `Bisection.periods`; empty for a hop with no period column."""
    departs: bool


class Share(Struct):
    value: str | None
    rows: int
    share: float
    usual_share: float | None


class Mix(Struct):
    """The values of a column that filters, groups or labels the rows, the commonest first."""

    column: str
    shares: list[Share]
    departs: bool


class Segment(Struct):
    """The rows that carry most of a hop's difference from the usual."""

    node: str
    column: str
    value: str | None
    message: str


class HopProbe(Struct):
    node: str
    title: str
    standing: Standing
    summary: str
    """A sentence: how it departs, or why that is not known."""
    period_column: str
    """Empty where the whole table was measured."""
    figures: list[Figure]
    mixes: list[Mix]
    segment: Segment | None
    queries: list[str]
    errors: list[str]


class Bisection(Struct):
    node: str
    period: Period
    symptom: Symptom | None
    periods: list[str]
    """What each point of a series covers: the earlier periods, then the period itself, day by day."""
    earlier: int
    """How many of those come before the period."""
    probes: list[HopProbe]
    """The path's tables and views, in the order of the walk's hops."""
    origin: str | None
    """The first hop that departs while its inputs do not, if that would explain the symptom."""
    at_source: bool
    """The origin is a production table: the data was already so when it was written."""
    segment: Segment | None
    suspects: list[Suspect]
    verdict: str
    caveats: list[str]
    queries: int
    """How many were asked for, answers from the cache included."""
