"""One run of a query, from a record in either warehouse's layout."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from graph.core.names import composed
from ingest.readers.shared.dates import AmbiguousDate, Dates
from ingest.readers.shared.files import BadInput

SNOWFLAKE, BIGQUERY = "snowflake", "bigquery"

_TIMES = ("start_time", "creation_time", "end_time", "timestamp")
_NO_VALUE = ("", "null", "\\n", "none", "{}")
_NAME_LENGTH = 255
_DATASET = re.compile(r"""dataset_?id['"]?:\s*['"]([^'"]+)""", re.IGNORECASE)
_TABLE_PARTS = [
    re.compile(rf"""{part}_?id['"]?:\s*['"]([\w:. -]+)""", re.I) for part in ("project", "dataset", "table")
]
_SPACED_OFFSET = re.compile(r" (?=[+-]\d\d:?\d\d$|Z$)")
_EPOCH = re.compile(r"1\.\d+E\+?9", re.IGNORECASE)


class Run(NamedTuple):
    text: str
    user: str
    database: str
    schema: str
    tag: str
    destination: str
    """Where a BigQuery job saved the result of a plain SELECT."""


def dialect_of(names: Collection[str]) -> str:
    """Whose query history has these fields; empty if nobody's."""
    is_timed = any(name in names for name in _TIMES)
    if "query_text" in names and (is_timed or "query_id" in names):
        return SNOWFLAKE
    is_job = any(name in names for name in ("creation_time", "job_id", "user_email", "extra_info"))
    return BIGQUERY if "query" in names and is_job and is_timed else ""


def run_of(fields: dict[str, Any]) -> Run | None:
    """None for a record that ran no query, or failed."""
    if isinstance(job := fields.get("extra_info"), dict):
        fields = job | fields
    text = fields.get("query_text") or fields.get("query")
    failed = _cell(fields, "execution_status").lower() not in ("", "success") or _cell(
        fields, "error_result_reason"
    )
    # A script's statements have jobs of their own.
    if (
        not isinstance(text, str)
        or failed
        or _has_error(fields)
        or _cell(fields, "statement_type") == "SCRIPT"
    ):
        return None
    schema = _cell(fields, "schema_name", "default_schema").lower()
    if schema in ("", "_session"):
        # BigQuery does not record the default dataset, but the tables that were read can show it.
        read = set(_DATASET.findall(str(fields.get("referenced_tables") or "")))
        schema = read.pop().lower() if len(read) == 1 else ""
    return Run(
        text=composed(text),
        user=_cell(fields, "user_name", "user_email", "user").removeprefix("urn:li:corpuser:"),
        database=_cell(fields, "database_name", "project_id", "default_db").lower(),
        schema=schema,
        tag=str(fields.get("query_tag") or fields.get("labels") or ""),
        destination=_destination(fields),
    )


def time_cell(fields: dict[str, Any]) -> str:
    return _cell(fields, *_TIMES)


class Clock:
    """Reads one file's times. `every_cell` is called only if a date could be either way round."""

    def __init__(self, zone: tzinfo, every_cell: Callable[[], Iterable[str]]) -> None:
        self._zone = zone
        self._every_cell = every_cell
        self._telling: list[str] | None = None

    def moment(self, cell: str) -> datetime:
        """In UTC, unless it names no zone: then its date stays as written in any zone."""
        if not cell:
            raise BadInput("the row has no START_TIME or creation_time")
        try:
            moment = datetime.fromisoformat(_SPACED_OFFSET.sub("", cell.replace(" UTC", "Z")))
        except ValueError:
            return self._as_people_write(str(int(float(cell))) if _EPOCH.fullmatch(cell) else cell)
        if not 1900 < moment.year < 3000:
            raise BadInput("the start time's year is out of range")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def _as_people_write(self, cell: str) -> datetime:
        try:
            dates = Dates(self._telling or [cell], self._zone)
            return dates.moment(cell).astimezone(self._zone if dates.is_naive(cell) else UTC)
        except BadInput as error:
            if not isinstance(error, AmbiguousDate):
                raise BadInput("the start time is not a time such as 2024-03-21 06:30:00 +0100") from None
            if self._telling is not None:
                raise
        self._telling = _telling_dates(self._every_cell())
        return self._as_people_write(cell)


def _telling_dates(cells: Iterable[str]) -> list[str]:
    """A date with the day first and one with the month first, where the file has such."""
    found = {}
    for cell in cells:
        if (day := re.match(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d+", cell)) and max(map(int, day.groups())) > 12:
            found[int(day[1]) > 12] = day[0]
    return list(found.values())


def _cell(fields: dict[str, Any], *names: str) -> str:
    for name in names:
        value = fields.get(name)
        if isinstance(value, (str, int, float)) and (text := str(value).strip()).lower() not in _NO_VALUE:
            return composed(text)[:_NAME_LENGTH]
    return ""


def _has_error(fields: dict[str, Any]) -> bool:
    error = fields.get("error_result")
    return bool(error and re.search(r"""reason['"]?:\s*['"]\w""", str(error)))


def _destination(fields: dict[str, Any]) -> str:
    if record := fields.get("destination_table"):
        parts = [found[1] if (found := part.search(str(record))) else "" for part in _TABLE_PARTS]
    else:
        parts = [_cell(fields, f"destination_table_{part}_id") for part in ("project", "dataset", "table")]
    name = ".".join(parts).partition("$")[0].lower()
    # Results that nobody saved go to a hidden dataset.
    return name if all(parts) and not parts[1].startswith("_") and "`" not in name else ""
