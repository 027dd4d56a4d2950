"""A plain file's rows, whatever form it was saved in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ingest.readers.plain.layouts import Header, plain_name
from ingest.readers.shared.files import BadInput

Value = TypeVar("Value")

MAX_ROWS = 2_000_000
MAX_TITLE_ROWS = 30
"""How far down the header may be."""

_NO_VALUE = {"null", "none", "nan", "nat", "n/a", "#n/a", "na", "\\n", "-"}


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """An optional cell; empty where it holds one of the usual marks for no value."""
        cell = self.cells.get(column, "")
        return "" if len(cell) < 5 and cell.lower() in _NO_VALUE else cell

    def required(self, column: str) -> str:
        if cell := self.cells.get(column):
            return cell
        raise BadInput(f"{column!r} is empty", self.line)


@dataclass
class Table:
    header: Header
    line: int = 1
    sheet: str = ""
    delimiter: str = ""
    rows: list[Row] = field(default_factory=list)
    faults: list[BadInput] = field(default_factory=list)

    def add(self, row: Row) -> None:
        if len(self.rows) >= MAX_ROWS:
            raise BadInput(f"the file has over {MAX_ROWS:,} rows; split it", row.line)
        self.rows.append(row)

    def add_cells(self, line: int, cells: Sequence[str]) -> None:
        """Add a row of a grid, unless it is blank, a comment or the header again."""
        cells = [cell.strip() for cell in cells]
        filled = [cell for cell in cells if cell]
        if not filled or (len(filled) == 1 and filled[0].startswith("#")):
            return
        found = {column: cells[at] for column, at in self.header.positions.items() if at < len(cells)}
        if not all(self._is_heading(column, found.get(column, "")) for column in self.header.layout.required):
            self.add(Row(line, found))

    def fault(self, row: Row, message: str) -> None:
        self.faults.append(BadInput(message, row.line))

    def for_each_row(self, use: Callable[[Row], None]) -> None:
        """A row that raises BadInput costs only itself."""
        for row in self.rows:
            try:
                use(row)
            except BadInput as error:
                self.fault(row, error.message)

    def optional(self, row: Row, column: str, parse: Callable[[str], Value]) -> Value | None:
        """An optional cell that cannot be read costs only itself."""
        try:
            return parse(row[column]) if row[column] else None
        except BadInput as error:
            self.fault(row, f"{column}: {error.message}")
            return None

    def column(self, *columns: str) -> Iterator[str]:
        return (row[column] for row in self.rows for column in columns)

    def _is_heading(self, column: str, cell: str) -> bool:
        return len(cell) < 200 and plain_name(cell) == self.header.names[self.header.positions[column]]


def choose(column: str, cell: str, meanings: Sequence[tuple[str, str]]) -> str:
    """The value whose words include the cell's."""
    for value, other_words in meanings:
        if cell.lower() in (value, *other_words.split()):
            return value
    raise BadInput(f"{column} {cell!r} is not one of {', '.join(value for value, _ in meanings)}")
