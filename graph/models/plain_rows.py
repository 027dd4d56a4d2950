"""Reads many rows without the ORM's work on each value, which costs several times what the database does."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast


def placeholders(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))


def among(values: Sequence[str]) -> RawSQL:
    """For `field__in`, which would prepare each value. There must be at least one."""
    return RawSQL(placeholders(values), values)


def fetch(sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def plain_values(rows: models.QuerySet[Any], *fields: str) -> list[tuple[Any, ...]]:
    """As `values_list`, for fields that hold text, numbers, booleans or the model's own times."""
    # SQLite keeps a time as text in UTC. Most times repeat, so each is parsed once.
    own = rows.model._meta.fields if connection.vendor == "sqlite" else ()
    times = {field.name for field in own if isinstance(field, models.DateTimeField)}
    selected = rows.values_list(
        *(Cast(name, models.TextField()) if name in times else name for name in fields)
    )
    try:
        found = fetch(*selected.query.sql_with_params())
    except EmptyResultSet:
        return []
    columns = zip(fields, zip(*found, strict=True), strict=False)
    return list(zip(*(map(_time, each) if name in times else each for name, each in columns), strict=True))


@lru_cache(maxsize=4096)
def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None
