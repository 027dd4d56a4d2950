"""Dated copies of one export, such as `tiles_0321.csv` and `tiles_0322.csv`. Only the last counts."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ingest.readers.files import InputFile, series_name
from ingest.readers.plain.layouts import QUERIES
from ingest.readers.plain.table import Table

Export = tuple[InputFile, Table]

_YEAR_LAST = re.compile(r"(?<!\d)(?!(?:19|20)\d{6})\d\d?[-._ ]?\d\d?[-._ ]?20\d\d(?!\d)")
_MONTH_AND_DAY = re.compile(r"(?<![\d-])(0[1-9]|1[0-2])[-._]?[0-3]\d(?![\d-])")
_HALF_A_YEAR = 6


def later_copies(exports: Sequence[Export]) -> dict[InputFile, InputFile]:
    """For each file that a later one of its series mostly repeats, that later one."""
    series: dict[tuple[str, str], list[Export]] = defaultdict(list)
    for file, table in sorted(exports, key=lambda each: _numbers(each[0]), reverse=True):
        series[series_name(_place(file)), table.header.layout.format].append((file, table))
    found: dict[InputFile, InputFile] = {}
    for newest_first in (each for each in series.values() if len(each) > 1):
        kept: list[tuple[InputFile, set[tuple[str, ...]]]] = []
        for file, table in newest_first:
            rows = _subjects(table)
            repeats = (
                f for f, has in kept if f is not file and 2 * len(rows & has) > min(len(rows), len(has))
            )
            if later := next(repeats, None):
                found[file] = later
            else:
                kept.append((file, rows))
    return found


def is_in_order(earlier: InputFile, later: InputFile) -> bool:
    """False where the numbers do not say which is newer: the year comes last, or may have turned."""
    months = [int(found[1]) for each in (earlier, later) if (found := _MONTH_AND_DAY.search(each.name))]
    year_may_have_turned = len(months) == 2 and abs(months[0] - months[1]) > _HALF_A_YEAR
    return not (year_may_have_turned or _YEAR_LAST.search(later.name) or _numbers(earlier) == _numbers(later))


def _place(file: InputFile) -> str:
    return file.root.key if file.named else f"{file.root.key}/{file.path}"


def _numbers(file: InputFile) -> list[int]:
    return [int(each) for each in re.findall(r"[0-9]{1,20}", _place(file))]


def _subjects(table: Table) -> set[tuple[str, ...]]:
    is_tiles = table.header.layout is QUERIES
    columns = ("dashboard", "tile") if is_tiles else ("table_catalog", "table_schema", "table_name")
    return {tuple(row[column].lower() for column in columns) for row in table.rows}
