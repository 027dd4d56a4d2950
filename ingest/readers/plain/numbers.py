"""Numbers with either decimal mark, and with their thousands grouped.

Babel must be told the locale, and the work here is to infer the mark from a file's other numbers.
It would replace only the two patterns in `_WRITTEN_WITH`.
"""

import re

from ingest.readers.plain.table import Table
from ingest.readers.shared.files import BadInput

MAX_NUMBER = 10**18

_SPACING = re.compile("[\\s'_\N{RIGHT SINGLE QUOTATION MARK}]")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
"""A thousand times more with one mark than with the other."""
_MEASUREMENT = re.compile(
    r"([-+\N{MINUS SIGN}]?)"
    r"((?:[\d.,]|[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))){1,60}(?:[eE][+-]?\d+)?)"
    r"\s?(%?)"
)
"""Its sign, its digits and any percent sign."""
_WRITTEN_WITH = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:[eE][+-]?\d{1,2})?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][+-]?\d{1,2})?"),
}


class Numbers:
    """Reads one file's numbers. 1,234 is read with the decimal mark that its other numbers show."""

    def __init__(self, table: Table, *columns: str) -> None:
        cells = {found[2] for cell in set(table.column(*columns)) if (found := _MEASUREMENT.fullmatch(cell))}
        shown = {marks[0] for cell in cells if len(marks := _marks(_bare(cell))) == 1}
        self._mark = shown.pop() if len(shown) == 1 else ""
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        self._point_is_usual = table.delimiter != ";"

    def count(self, cell: str) -> int:
        bare = _bare(cell)
        if _EITHER.fullmatch(bare) and not (self._mark and bare.endswith(f"{self._mark}000")):
            return int(re.sub("[.,]", "", bare))
        amount = self.amount(cell)
        if not amount.is_integer():
            raise BadInput(f"{cell!r} is not a whole number")
        return int(bare) if bare.isdigit() else int(amount)

    def amount(self, cell: str) -> float:
        amount = float(self._with_a_point(cell))
        if amount >= MAX_NUMBER:
            raise BadInput(f"{cell[:50]!r} is too large")
        return amount

    def measurement(self, cell: str, counts: bool) -> str:
        """A number of either sign, as text with no mark but a decimal point. Other text stays as it is."""
        if not (found := _MEASUREMENT.fullmatch(cell)) or not _marks(bare := _bare(found[2])):
            return cell
        sign = "" if found[1] in ("", "+") else "-"
        groups = "," if self._point_is_usual else "."
        if counts and not self._mark and not found[3] and groups in bare and _EITHER.fullmatch(bare):
            return sign + bare.replace(groups, "")
        return sign + self._with_a_point(found[2]) + found[3]

    def _with_a_point(self, cell: str) -> str:
        bare = _bare(cell)
        if not (marks := _marks(bare)):
            raise BadInput(f"{cell[:50]!r} is not a number of zero or more")
        mark = marks[0]
        if _EITHER.fullmatch(bare):
            mark = self._mark or ("." if self._point_is_usual and "." in bare else "")
            if not mark:
                raise BadInput(f"the mark in {cell!r} could be decimal or for thousands; write 1234 or 1.2")
        return bare.replace("," if mark == "." else ".", "").replace(",", ".")


def _bare(cell: str) -> str:
    return _SPACING.sub("", cell).removeprefix("+")


def _marks(bare: str) -> list[str]:
    """The decimal marks with which this is a number."""
    if len(bare) > 40 or not re.match(r"[.,]?[0-9]", bare):
        return []
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(bare)]
