"""Column lineage of a script, and what its SQL means."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from graph.core.collector import without_collections
from graph.core.sql_types import ANY, Catalog, Resolution, Sql
from graph.sql.describe import describe
from graph.sql.lowered import on_python_lines
from graph.sql.meaning.planner import Planner
from graph.sql.script import parse_script
from graph.sql.statements.run import run_statements
from graph.sql.statements.writes import to_write

# Meaning follows a chain of CTEs by recursion, at about ten frames each. More could overflow the C stack.
MOST_FRAMES = 5000


@without_collections()
def resolve(sql: Sql, catalog: Catalog, lineage_only: bool = False) -> Resolution:
    """What the script does to each lasting table. What cannot be traced says why.

    `lineage_only` leaves out hazards, direction, logic, and the keys and types that are only inferred.
    """
    session = run_statements(sql, parse_script(sql.text, sql.dialect, sql.defaults), catalog)
    tables = session.lasting.values()
    writes = [to_write(table) for table in tables]
    if not lineage_only:
        planner = Planner(session)
        with _room_to_recurse():
            writes = [describe(write, table, planner) for write, table in zip(writes, tables, strict=True)]
    shards = (
        (wildcard, name, tuple(column.name for column in schema.columns) if schema.complete else (ANY,))
        for wildcard, covered in session.shards.items()
        for name, schema in covered.items()
    )
    return on_python_lines(Resolution(tuple(writes), tuple(session.problems), tuple(shards)), sql)


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    """The limit is the whole process's, so a web server's threads leave it alone."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, MOST_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
