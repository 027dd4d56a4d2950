"""Dated copies of one export, such as `tiles_0321.csv` and `tiles_0322.csv`. Only the last counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ingest.readers.plain.layouts import QUERIES
from ingest.readers.plain.table import Table
from ingest.readers.shared.file_series import comes_before, numbers_in, series_name
from ingest.readers.shared.files import InputFile

Export = tuple[InputFile, Table]


class Repeat(NamedTuple):
    earlier: InputFile
    later: InputFile
    is_sure: bool
    """The names give the order, and the later has most of the earlier."""


def repeats_among(exports: Sequence[Export]) -> Iterator[Repeat]:
    series: dict[tuple[str, str], list[Export]] = defaultdict(list)
    for file, table in sorted(exports, key=lambda each: numbers_in(_place(each[0])), reverse=True):
        series[series_name(_place(file)), table.header.layout.format].append((file, table))
    for newest_first in (each for each in series.values() if len(each) > 1):
        kept: list[tuple[InputFile, set[tuple[str, ...]]]] = []
        for file, table in newest_first:
            rows = _subjects(table)
            for later, has in kept:
                if later is not file and (twice := 2 * len(rows & has)) > min(len(rows), len(has)):
                    yield Repeat(file, later, twice > len(rows) and comes_before(_place(file), _place(later)))
                    break
            else:
                kept.append((file, rows))


def _place(file: InputFile) -> str:
    return file.root.key if file.root.key.endswith(file.path) else f"{file.root.key}/{file.path}"


def _subjects(table: Table) -> set[tuple[str, ...]]:
    is_tiles = table.header.layout is QUERIES
    columns = ("dashboard", "tile") if is_tiles else ("table_catalog", "table_schema", "table_name")
    return {tuple(row[column].lower() for column in columns) for row in table.rows}
