"""The checks and loads files."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from graph.core.facts import CheckFact, CheckStatus, LoadFact, LoadStatus
from graph.core.names import normalize
from ingest.readers.plain.numbers import Numbers
from ingest.readers.plain.table import Row, Table, choose
from ingest.readers.shared.dates import Dates
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.reading import Options, Reading

Value = TypeVar("Value")

_COUNTS = re.compile("count|rows|volume", re.IGNORECASE)
_CHECK_WORDS = (
    ("pass", "passed passing ok success succeeded"),
    ("warn", "warning warned"),
    ("fail", "failed failing failure"),
    ("error", "errored"),
)
_LOAD_WORDS = (
    ("success", "succeeded successful ok done complete completed"),
    ("failed", "fail failure error errored"),
    ("skipped", "skip"),
)


def add_checks(table: Table, path: str, reading: Reading, options: Options) -> None:
    periods = _Periods(table, "checked_at", options)
    measurements = _Measurements(table)

    def add(row: Row) -> None:
        start, end = periods.of(row)
        checked_at = table.optional(row, "checked_at", periods.dates.moment)
        reading.checks.append(
            CheckFact(
                dataset=_dataset(row),
                period_start=start,
                period_end=end,
                file=path,
                naive_period=periods.dates.is_naive(row["period"]),
                naive_time=checked_at is not None and periods.dates.is_naive(row["checked_at"]),
                check=row.required("check"),
                status=CheckStatus(choose("status", row.required("status"), _CHECK_WORDS)),
                column=row["column"].strip('"`[]').lower(),
                value=measurements.of(row, "value"),
                threshold=measurements.of(row, "threshold"),
                message=row["message"],
                sql=row["sql"],
                checked_at=checked_at,
            )
        )

    table.for_each_row(add)


def add_loads(table: Table, path: str, reading: Reading, options: Options) -> None:
    periods = _Periods(table, "loaded_at", options)
    numbers = Numbers(table, "rows", "duration_seconds")

    def add(row: Row) -> None:
        start, end = periods.of(row)
        stated = row["status"] or ("failed" if row["error"] else "success")
        status = LoadStatus(choose("status", stated, _LOAD_WORDS))
        # A load that never finished has no time to give, and is too telling to lose.
        unfinished = status is not LoadStatus.SUCCESS and not row["loaded_at"]
        reading.loads.append(
            LoadFact(
                dataset=_dataset(row),
                period_start=start,
                period_end=end,
                loaded_at=end if unfinished else _required(row, "loaded_at", periods.dates.moment),
                timed=not unfinished,
                file=path,
                naive_period=periods.dates.is_naive(row["period"]),
                naive_time=periods.dates.is_naive(row["period" if unfinished else "loaded_at"]),
                status=status,
                rows=table.optional(row, "rows", numbers.count),
                partition=row["partition"],
                duration_seconds=table.optional(row, "duration_seconds", numbers.amount),
                error=row["error"],
            )
        )

    table.for_each_row(add)


class _Periods:
    def __init__(self, table: Table, time_column: str, options: Options) -> None:
        self.dates = Dates(table.column("period", time_column), options.time_zone)
        self._hourly = {_series(row) for row in table.rows if self.dates.is_later_hour(row["period"])}

    def of(self, row: Row) -> tuple[datetime, datetime]:
        return _required(row, "period", lambda cell: self.dates.period(cell, _series(row) in self._hourly))


class _Measurements:
    """A check's value and threshold, with a point as their only mark."""

    def __init__(self, table: Table) -> None:
        self._table, self._numbers = table, Numbers(table, "value", "threshold")
        self._whole = {_series(row) for row in table.rows if row["value"].isdigit()}

    def of(self, row: Row, column: str) -> str:
        counts = _series(row) in self._whole or bool(_COUNTS.search(row["check"]))
        try:
            return self._numbers.measurement(row[column], counts)
        except BadInput as error:
            self._table.fault(row, f"{column}: {error.message}")
            # As text it is still shown, and is not weighed against the check's history.
            return f"{row[column]} (?)"


def _series(row: Row) -> tuple[str, str]:
    return row["dataset"].lower(), row["check"]


def _dataset(row: Row) -> str:
    if name := normalize(row.required("dataset")):
        return name
    raise BadInput(f"dataset {row['dataset']!r} is not a name")


def _required(row: Row, column: str, parse: Callable[[str], Value]) -> Value:
    cell = row.required(column)
    try:
        return parse(cell)
    except BadInput as error:
        raise BadInput(f"{column}: {error.message}") from error
