"""Moves what is found in SQL that was lowered from Python onto the Python's lines."""

import re
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from graph.core.sql_types import Hazard, Sql
from graph.sql.hazards.notes import message_on_lines

T = TypeVar("T")
_ALIAS = re.compile(r"""(?<![\w.'/:])[tlrs]\.("?)(\w+)\1""")
"""Before a column's name. Only the lowered SQL has it."""


def python_line(sql: Sql, line: int) -> int:
    """For any other SQL, the same line."""
    return sql.python_lines[min(line, len(sql.python_lines)) - 1] if sql.python_lines and line else line


def _moved_lines(lines: tuple[int, ...], sql: Sql, column: str) -> tuple[int, ...]:
    """First those that name the column: every column of a frame passes the line that reads it."""
    text = _lines_of(sql.text) if column else []
    naming = {python_line(sql, n) for n in lines if n <= len(text) and f'"{column}"' in text[n - 1]}
    return (*sorted(naming), *sorted({python_line(sql, line) for line in lines} - naming))


@lru_cache(maxsize=1)
def _lines_of(text: str) -> list[str]:
    return text.lower().split("\n")


def on_python_lines(found: T, sql: Sql) -> T:
    """A result of `graph.core.sql_types`, or a tuple of them, with every `line` and `lines` in it moved."""
    moved: Any = found
    if not sql.python_lines:
        return found
    if isinstance(found, tuple):
        moved = tuple([on_python_lines(each, sql) for each in found])
    elif isinstance(found, Struct):
        fields = {name: on_python_lines(getattr(found, name), sql) for name in found.__struct_fields__}
        if "line" in fields:
            fields["line"] = python_line(sql, fields["line"])
        if "lines" in fields:
            fields["lines"] = _moved_lines(fields["lines"], sql, getattr(found, "column", ""))
        if isinstance(found, Hazard) and found.lines:
            message = _ALIAS.sub(r"\2", message_on_lines(found, fields["lines"]))
            fields |= {"line": fields["lines"][0], "message": message}
        moved = replace(found, **fields)
    return moved
