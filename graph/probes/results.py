"""What probes return, apart from a diagnosis."""

from msgspec import Struct

from graph.core.periods import Period
from graph.core.results import Outcome
from graph.probes.asking import Cell


class HazardQuery(Struct):
    """The query that would settle a note."""

    hazard: str
    node: str
    period: Period
    dialect: str
    sql: str
    """Empty where there is none."""
    why_not: str
    """Why Walkback cannot run it, or has none."""
    limited: bool
    """False where the rows have no date at that point, so that all of them are counted."""


class AffectedValue(Struct):
    value: str | None
    """A repeated or unmatched key, a dropped label, a value that a cast changes."""
    rows: int
    earlier_rows: int


class HazardCheck(Struct):
    query: HazardQuery
    outcome: Outcome
    finding: str
    """A sentence with the counts, or why nothing is known."""
    values: list[AffectedValue]
    masked: bool
    """The values come from a tagged column, and are withheld."""


class RowSample(Struct):
    node: str
    title: str
    columns: list[str]
    masked: list[str]
    """These columns are not fetched, and their cells are null."""
    rows: list[list[Cell]]
    truncated: bool
    matched_on: list[str]
    """The columns that chose the rows."""
    sql: str
    error: str


class Point(Struct):
    at: str
    value: float | None


class Series(Struct):
    label: str
    """The tile's other columns, such as a region; empty where it has none."""
    value: float | None
    trend: list[Point]


class TileValue(Struct):
    node: str
    measure: str = ""
    value: float | None = None
    """None where it is unknown, where the period has no row, and where the parts do not add up."""
    for_period: bool = False
    """False for a tile that shows no date: its value is the one that it shows now."""
    trend: list[Point] = []
    series: list[Series] = []
    """For a tile that is split by something: its largest parts."""
    note: str = ""
    """Why there is no value, where nothing failed."""
    sql: str = ""
    error: str = ""


class TileValues(Struct):
    node: str
    period: Period
    tiles: list[TileValue]
