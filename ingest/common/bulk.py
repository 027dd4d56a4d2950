"""Inserts of plain tuples. Building a model instance for each of a million edges would cost minutes."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, models, transaction

from graph.core.chunks import chunks

ROWS_PER_TRANSACTION = 5000
_WORTH_STAGING = 500


def insert(model: type[models.Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values must be of types that the driver takes as they are."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            _copy(cursor, _target(model, fields), rows)
        else:
            cursor.executemany(_insert_sql(model, fields), list(rows))


def insert_new(model: type[models.Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Skips rows that are stored already, and keeps each transaction short."""
    for chunk in chunks(rows, ROWS_PER_TRANSACTION):
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor != "postgresql" or len(chunk) < _WORTH_STAGING:
                cursor.executemany(_insert_sql(model, fields) + " ON CONFLICT DO NOTHING", chunk)
                continue
            # COPY is far quicker than a statement for each row, but cannot skip a conflict.
            columns = ", ".join(map(connection.ops.quote_name, fields))
            cursor.execute(
                f"CREATE TEMP TABLE staged AS SELECT {columns} FROM {model._meta.db_table} LIMIT 0"
            )
            _copy(cursor, "staged", chunk)
            cursor.execute(
                f"INSERT INTO {_target(model, fields)} SELECT * FROM staged ON CONFLICT DO NOTHING"
            )
            cursor.execute("DROP TABLE staged")


def _copy(cursor: Any, target: str, rows: Iterable[Sequence[Any]]) -> None:
    with connection.wrap_database_errors, cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _insert_sql(model: type[models.Model], fields: Sequence[str]) -> str:
    return f"INSERT INTO {_target(model, fields)} VALUES ({', '.join(['%s'] * len(fields))})"


def _target(model: type[models.Model], fields: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(map(quote, fields))})"
