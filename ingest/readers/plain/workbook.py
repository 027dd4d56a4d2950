"""Excel workbooks: each sheet is a table."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import Any

from ingest.readers.plain.layouts import best_header, match_header
from ingest.readers.plain.table import MAX_ROWS, MAX_TITLE_ROWS, Table
from ingest.readers.shared.files import BadInput

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_COLUMNS = 200


def read_workbook(data: bytes) -> list[Table]:
    # Importing openpyxl takes longer than most ingests spend on plain files.
    import openpyxl

    try:
        _check_size(data)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            tables = [_table(sheet.title, _rows(sheet)) for sheet in book.worksheets]
    except BadInput:
        raise
    except Exception as error:
        # A damaged workbook raises whatever the zip, XML or cell parser happens to.
        raise BadInput(f"not a readable xlsx workbook: {error}") from error
    return [table for table in tables if table]


def _check_size(data: bytes) -> None:
    """`zipfile` never unpacks more than a member's stated size, so the stated sizes bound the work."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise BadInput(
            f"the workbook unpacks to {unpacked:,} bytes, over the limit of {MAX_UNPACKED_BYTES:,}"
        )


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Some writers state a sheet's size wrongly, which would cut rows off.
    sheet.reset_dimensions()
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if line > MAX_ROWS:
            raise BadInput(f"the sheet has over {MAX_ROWS:,} rows; split it", line)
        yield line, [_text(value) for value in values[:MAX_COLUMNS]]


def _table(sheet: str, rows: Iterable[tuple[int, list[str]]]) -> Table | None:
    top = list(islice(rows, MAX_TITLE_ROWS + 1))
    headers = [match_header(cells) for _, cells in top]
    if (header := best_header(headers)) is None:
        return None
    index = headers.index(header)
    table = Table(header, top[index][0], sheet)
    if not header.fault:
        for line, cells in chain(top[index + 1 :], rows):
            table.add_cells(line, cells)
    return table


def _text(value: object) -> str:
    if isinstance(value, datetime):
        # Excel keeps times as fractions of a day, so 06:00 can come back a hair short.
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        return value.isoformat(" ")
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).replace("_x000D_", "")
