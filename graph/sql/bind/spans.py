"""The lines that an expression covers. Only names and literals carry a position in sqlglot's tree."""

import re
from functools import cached_property

from sqlglot import exp

from graph.sql.bind.flow import Lines

_OPENS = re.compile(
    r"\s*+(?:(?:select|where|having|on|and|or)\b|,)?\s*"
    r"(?:(?:case|when|not|distinct)\b\s*|(?!(?:from|join|as|lateral|values|using)\b)\w*+\s?\(\s*)+(?:--.*)?$",
    re.IGNORECASE,
)
_CLOSES = re.compile(r"\s*(?:(?:then|else)\s+(?:null|true|false)\b|end\b)", re.IGNORECASE)
_BEGINS_QUERY = re.compile(r"\s*(?:select|with)\b", re.IGNORECASE)
_LONGEST_KEYWORD_LINE = 120


class Spans:
    def __init__(self, text: str) -> None:
        self._text = text
        self._widened: dict[tuple[int, int, bool], Lines] = {}

    @cached_property
    def _lines(self) -> list[str]:
        return ["", *(line[:_LONGEST_KEYWORD_LINE] for line in self._text.split("\n")), ""]

    def widened(self, first: int, last: int, closed: bool) -> Lines:
        """From first to last, with the lines around that hold only its keywords, such as CASE and END."""
        # A macro can write hundreds of expressions on one line.
        if (lines := self._widened.get((first, last, closed))) is None:
            lines = self._widened[first, last, closed] = self._widen(first, last, closed)
        return lines

    def _widen(self, first: int, last: int, closed: bool) -> Lines:
        lines = self._lines
        if last < len(lines) - 1:
            if not _BEGINS_QUERY.match(lines[first]):
                while _OPENS.match(lines[first - 1]):
                    first -= 1
            while not closed and _CLOSES.match(lines[last + 1]):
                last += 1
        return frozenset(range(first, last + 1))


def line_of(node: exp.Expr) -> int:
    """The line of the node's first name or literal; 0 if it has none."""
    line = node.meta_get("line")
    if line:
        return line
    return next((line for part in node.dfs() if (line := part.meta_get("line"))), 0)


def line_near(node: exp.Expr) -> int:
    """For what has no position, such as NULL: the line of the item before it, or of the nearest name."""
    parent = node.parent
    if parent is None:
        return 0
    before = parent.args[node.arg_key or ""][node.index - 1] if node.index else None
    return max(extent(before) if before else (), default=0) or line_of(parent)


def extent(node: exp.Expr) -> list[int]:
    lines = [line for part in node.walk() if (line := part.meta_get("line"))]
    return [min(lines), max(lines)] if lines else []
