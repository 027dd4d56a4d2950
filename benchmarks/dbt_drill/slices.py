"""Whether a probe's segment is a planted slice under another name, as a store's name is for its id."""

from pathlib import Path
from typing import Any

import duckdb

from benchmarks.dbt_drill.truth import Cause


def is_same_rows(warehouse: Path, cause: Cause, segment: dict[str, Any]) -> bool:
    """True if the fault's own table has both columns, and both values pick the same rows of it, and some."""
    if not cause.slice or not segment:
        return False
    columns = [cause.slice[0], segment["column"]]
    planted, named = (f'cast("{each}" as varchar) is not distinct from ?' for each in columns)
    with duckdb.connect(warehouse, read_only=True) as connection:
        tables = connection.execute(
            "select table_schema || '.' || table_name from information_schema.columns "
            "where lower(column_name) in (lower(?), lower(?)) group by 1 having count(*) = 2",
            columns,
        ).fetchall()
        for (table,) in tables:
            if any(f".{table}".endswith(f".{origin}") for origin in cause.origin):
                rows = f"select {planted} as planted, {named} as named from {table}"
                query = f"select bool_or(planted) and bool_and(planted = named) from ({rows})"
                if connection.execute(query, [str(cause.slice[1]), segment["value"]]).fetchall()[0][0]:
                    return True
    return False
