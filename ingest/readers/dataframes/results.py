"""What a Python file does to data, as SQL."""

from dataclasses import dataclass

from graph.core.sql_types import Problem

DIALECT = "duckdb"
"""Of every `Written.sql`."""


@dataclass(frozen=True)
class Written:
    """All that the file writes to one table or file."""

    table: str
    """As the code spells it. In a path, `*` stands for what is only known at run time. Empty if all is."""
    is_file: bool
    appends: bool
    sql: str
    """One SELECT."""
    lines: tuple[int, ...]
    """For each line of `sql`, its line in the Python. Code in another module has the line that calls it."""
    line: int
    by_position: bool = False
    """Its columns go into the table's in order, whatever their names."""


@dataclass(frozen=True)
class Script:
    """SQL that the file hands to a database, and that gives no frame."""

    sql: str
    dialect: str
    line: int


@dataclass(frozen=True)
class Lowering:
    writes: tuple[Written, ...] = ()
    scripts: tuple[Script, ...] = ()
    problems: tuple[Problem, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()
    """What bears on a write and is not in its SQL: the `Written.table`, or "" for all, and a line of text."""
    unwritten: Written | None = None
    """What is read and reaches no write, as one marked query."""


@dataclass(frozen=True)
class Entry:
    """A function that a framework calls, and the table in which it stores the frame returned."""

    function: str
    arguments: tuple[object, ...]
    target: str
