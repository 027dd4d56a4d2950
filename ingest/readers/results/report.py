"""What the readers of results share: times, and the day that a run describes."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from graph.core.periods import BadPeriod, Period, day_period, parse_time
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.loose_json import text
from ingest.readers.shared.reading import Options, Reading


@dataclass
class Report:
    """One file of results, being read."""

    path: str
    reading: Reading
    options: Options
    days: set[date]
    """Those chosen by the lag, for the summary."""

    def time(self, *candidates: Any) -> datetime | None:
        """The first of some values that reads as a time."""
        for candidate in candidates:
            try:
                return parse_time(text(candidate), self.options.time_zone)
            except (BadPeriod, OverflowError):
                continue
        return None

    def period_of(self, run: datetime | None) -> Period:
        if run is None:
            raise BadInput("it does not say, as an ISO time, when it ran, so its period is unknown")
        day = (run.astimezone(self.options.time_zone) - self.options.lag).date()
        self.days.add(day)
        return day_period(day, self.options.time_zone)

    def problem(self, message: str) -> None:
        self.reading.problem(self.path, 1, message)

    def note(self, message: str) -> None:
        self.reading.notes.append(f"{self.path}: {message}")


def status_word(value: Any) -> str:
    return text(value).strip().lower().replace("_", " ")
