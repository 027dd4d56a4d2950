"""What diagnosing a number returns."""

from enum import StrEnum

from msgspec import Struct

from graph.core.experiments import Experiments
from graph.core.periods import Period
from graph.core.results import Suspect, Symptom


class Standing(StrEnum):
    ORIGIN = "origin"
    """A cause entered here."""
    INHERITS = "inherits"
    """It faithfully carries what entered before it."""
    USUAL = "usual"
    UNKNOWN = "unknown"
    """It could not be replayed, or has nothing to be compared with. It must never look healthy."""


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
    """One for each of `Diagnosis.periods`; empty for a hop with no period column."""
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
    """The rows that carry most of a cause's effect."""

    node: str
    """The table that has the column: a hop, or a dimension that need not be on the path."""
    column: str
    value: str | None
    message: str
    label: str | None = None
    """The name that a dimension gives the value, as a store's for its id."""


class SliceSpread(StrEnum):
    CONCENTRATED = "concentrated"
    """A few values of one column carry the effect."""
    EVEN = "even"
    """Each value carries about as much as its size would have it."""
    SCATTERED = "scattered"
    UNKNOWN = "unknown"


class Slice(Struct):
    value: str | None
    label: str | None
    effect: float
    """In the tile's units."""
    size: float
    """Its share of the number without the cause, or of a ratio's denominator."""
    now: float | None
    """The number for these rows alone."""
    without: float | None
    vanished: bool
    carries: bool
    """It is the segment, or one of the few values that carry the effect with it."""


class SliceColumn(Struct):
    node: str
    title: str
    column: str
    values: list[Slice]
    """Those that moved most."""
    others: int
    """How many more values there are."""
    others_effect: float


class Slices(Struct):
    """One cause's effect by the values of some columns, the most telling column first."""

    cause: str
    """The suspect's node."""
    spread: SliceSpread
    message: str
    segment: Segment | None = None
    since: str | None = None
    """The first day that has the effect. None where earlier days have it too, or that is not known."""
    columns: list[SliceColumn] = []
    is_estimated: bool = False
    """Each value is held against earlier days, where a replayed cause's are exact."""
    overlaps: bool = False
    """The number counts distinct values, so the effects need not add up to the cause's."""


class HopProbe(Struct):
    node: str
    title: str
    standing: Standing
    summary: str
    """A sentence: how it departs, or why that is not known."""
    period_column: str
    """Empty where the whole table was measured."""
    figures: list[Figure]
    """Only a source has figures and mixes: any other hop is judged by replay."""
    mixes: list[Mix]
    segment: Segment | None
    queries: list[str]
    errors: list[str]


class ClearedKind(StrEnum):
    EDIT = "edit"
    TABLE = "table"
    SOURCE = "source"


class Cleared(Struct):
    node: str
    why: str
    """A sentence, with no figure from the warehouse."""
    title: str
    kind: ClearedKind
    change: str = ""
    """For an edit: the id of its `Change`."""
    queries: list[str] = []


class NotReplayed(Struct):
    node: str
    why: str
    """A few words: "a snapshot"."""
    title: str
    change: str = ""
    """Where it is an edit that could not be undone: the id of its `Change`."""


class Part(Struct):
    """A ratio's numerator or denominator."""

    label: str
    value: float | None
    usual: float | None


class Diagnosis(Struct, kw_only=True):
    node: str
    period: Period
    symptom: Symptom | None
    verdict: str
    caveats: list[str] = []
    measure: str = ""
    """What was measured, as SQL: `SUM(amount)`."""
    window: Period | None = None
    """The rows that the number covers, such as the month so far; None where it covers all time."""
    value: float | None = None
    """As the warehouse gives it now."""
    usual: float | None = None
    """What history leads one to expect once the causes that replay found are undone, or the user's figure."""
    usual_range: tuple[float, float] | None = None
    expected: bool = False
    """`usual` is the user's figure."""
    parts: list[Part] = []
    unexplained: float | None = None
    """`value`, less `usual`, less the effects of the suspects that are not long-standing."""
    trend: list[float | None] = []
    """The number for each of `periods`."""
    value_query: str = ""
    suspects: list[Suspect] = []
    cleared: list[Cleared] = []
    not_replayed: list[NotReplayed] = []
    periods: list[str] = []
    """What each point of a series covers: the earlier periods, then the window, day by day."""
    earlier: int = 0
    """How many of those come before the window."""
    probes: list[HopProbe] = []
    """The path's tables and views, in the order of the walk's hops."""
    origin: str | None = None
    """The first suspect, if the warehouse shows it to be a new cause that fits the symptom."""
    at_source: bool = False
    """The origin is a production table: the data was already so when it was written."""
    segment: Segment | None = None
    """The first suspect's. None where no slice carries its effect."""
    slices: list[Slices] = []
    """For the first suspect, and for up to two more that are new."""
    queries: int = 0
    """How many were asked for, answers from the cache included."""


class Replayed(Struct):
    diagnosis: Diagnosis
    experiments: Experiments
    """What the diagnosis ranked, so that a later walk can rank it again."""
