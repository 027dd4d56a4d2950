"""The fields of a view, with those that a dimension group generates."""

from dataclasses import dataclass

from ingest.readers.looker.syntax import Block

_TRUNCATED = ("second", "minute", "hour", "week", "month", "quarter", "year")
_EXTRACTED = {
    "hour_of_day": "HOUR",
    "day_of_month": "DAY",
    "month_num": "MONTH",
    "week_of_year": "WEEK",
    "year": "YEAR",
}
FRAMES = {
    **{unit: f"DATE_TRUNC('{unit}', {{}})" for unit in _TRUNCATED},
    **{frame: f"EXTRACT({unit} FROM {{}})" for frame, unit in _EXTRACTED.items()},
    "year_start": "DATE_TRUNC('year', {})",
    "raw": "{}",
    "time": "{}",
    "date": "CAST({} AS DATE)",
    "yesno": "{} IS NOT NULL",
}
PERIOD_FRAMES = ("raw", "time", "date", *_TRUNCATED)
_NAMED_FRAMES = ("day_of_week", "month_name", "time_of_day", "quarter_of_year", "fiscal_quarter_of_year")
_NUMBERED_FRAMES = (*_EXTRACTED, "day_of_week_index", "day_of_year", "fiscal_month_num")
_FINER_FRAMES = ("hour", "minute", "millisecond", "microsecond", "fiscal_quarter", "fiscal_year")
_INTERVALS = tuple(f"{unit}s" for unit in ("day", *_TRUNCATED))
_OF_ROWS = ("sum", "average", "min", "max", "median", "percentile", "count_distinct")
_TEXT_TYPES = ("", "string", "zipcode", "unquoted", "tier", "bin", "list", "location")


@dataclass(frozen=True)
class Field:
    block: Block
    name: str
    frame: str = ""
    """A timeframe such as "week", or for a duration its unit."""

    @property
    def type(self) -> str:
        return self.block.get("type")

    @property
    def is_measure(self) -> bool:
        return self.block.kind == "measure"

    @property
    def is_duration(self) -> bool:
        return self.type.startswith("duration")

    @property
    def is_period(self) -> bool:
        return self.filter_kind == "date"

    @property
    def filter_kind(self) -> str:
        if self.is_duration:
            return "number"
        if "yesno" in (self.frame, self.type):
            return "yesno"
        if self.frame in _NAMED_FRAMES:
            return "string"
        if self.frame and (self.frame in PERIOD_FRAMES or self.frame not in _NUMBERED_FRAMES):
            return "date"
        return "string" if self.type in _TEXT_TYPES and not self.frame else "number"


class Fields:
    def __init__(self, view: Block) -> None:
        self.view = view
        self._groups = view.all("dimension_group")
        self._named: dict[str, Field] = {}
        for block in view.all("dimension", "measure", "filter", "parameter"):
            if block.get("type") in ("time", "duration"):
                self._groups.append(block)
                continue
            field = Field(block, block.name, _frame_of(block.get("type")))
            for alias in block.names("alias"):
                self._named.setdefault(alias, field)
            self._named[block.name] = field

    def get(self, name: str) -> Field | None:
        return self._named.get(name) or next(filter(None, (_generated(g, name) for g in self._groups)), None)

    @property
    def primary_key(self) -> Field | None:
        return next((each for each in self._named.values() if each.block.get("primary_key") == "yes"), None)

    def dimensions(self) -> list[str]:
        """The view's dimensions, with one timeframe for each dimension group."""
        plain = [
            name for name, each in self._named.items() if each.block.kind == "dimension" and name == each.name
        ]
        return plain + [
            f"days_{g.name}" if g.get("type") == "duration" else f"{g.name}_raw" for g in self._groups
        ]

    def aggregates(self) -> dict[str, Block]:
        """The measures whose SQL is a value of each row."""
        measures = self.view.all("measure")
        return {
            each.name: each for each in measures if each.get("type").startswith(_OF_ROWS) and each.get("sql")
        }


def _frame_of(type: str) -> str:
    """`type: date_week` makes one timeframe on its own."""
    if type in ("date", "datetime"):
        return "date" if type == "date" else "time"
    return type.partition("_")[2] if type.startswith(("date_", "duration_")) else ""


def _generated(group: Block, name: str) -> Field | None:
    for stem in (group.name, *group.names("alias")):
        if group.get("type") == "duration":
            if (unit := name.removesuffix(f"_{stem}")) in _INTERVALS and unit != name:
                return Field(group, name, unit[:-1])
        elif name.startswith(f"{stem}_"):
            frame = name.removeprefix(f"{stem}_")
            if (
                frame in (*FRAMES, *_NAMED_FRAMES, *_NUMBERED_FRAMES)
                or frame.rstrip("0123456789") in _FINER_FRAMES
            ):
                return Field(group, name, frame)
    return None
