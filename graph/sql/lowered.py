"""Moves what is found in SQL that was lowered from Python onto the Python's lines."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from graph.core.sql_types import Hazard, Sql
from graph.sql.hazards.notes import message_on_lines

T = TypeVar("T")


def python_line(sql: Sql, line: int) -> int:
    """For any other SQL, the same line."""
    return sql.python_lines[min(line, len(sql.python_lines)) - 1] if sql.python_lines and line else line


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
            fields["lines"] = tuple(sorted({python_line(sql, line) for line in fields["lines"]}))
        if isinstance(found, Hazard) and found.lines:
            fields |= {"line": fields["lines"][0], "message": message_on_lines(found, fields["lines"])}
        moved = replace(found, **fields)
    return moved
