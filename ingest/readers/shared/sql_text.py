"""Pieces of SQL as text, for BI readers that keep the rest of a query as its author wrote it."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

import sqlglot
from sqlglot import ErrorLevel, exp

from graph.core.sql_types import Defaults
from graph.sql import dialect_named, traits
from ingest.readers.shared.sql_trees import identifier, parse_query

NOW = "CURRENT_TIMESTAMP"
UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")


def dialect_mentioned(label: str) -> str:
    """The one dialect that a connection's name or plugin speaks of.

    >>> dialect_mentioned("grafana-postgresql-datasource"), dialect_mentioned("Warehouse")
    ('postgres', '')
    """
    named = {dialect_named(word) or "" for word in re.findall("[A-Za-z]{5,}", label)} - {""}
    return named.pop() if len(named) == 1 else ""


def connected_to(database: str, dialect: str, schema: str = "") -> Defaults:
    """The default database and schema of a connection. Some engines call a schema a database."""
    if traits(dialect).database_is_schema:
        database, schema = "", database
    elif traits(dialect).connection_names_no_database:
        database = ""
    return Defaults(database.lower(), (schema.lower(),) if schema else ())


@lru_cache(maxsize=64)
def output_names(sql: str, dialect: str) -> tuple[str, ...] | None:
    """In lower case, with `*` for a star and "" for a column without a name. None unless it is one query."""
    query = parse_query(sql, dialect)
    return None if query is None else tuple(each.output_name.lower() for each in query.selects)


def name_sql(name: str, dialect: str) -> str:
    """A name in lower case is left bare where it can be, for the database to fold as it likes."""
    spellings = (name, name.upper()) if name == name.lower() else ()
    quoted = all(identifier(each, dialect).quoted for each in spellings)
    return exp.Identifier(this=name, quoted=quoted).sql(dialect)


def value_sql(value: object, dialect: str) -> str:
    if value is None or isinstance(value, bool | int | float):
        return exp.convert(value).sql(dialect)
    return exp.Literal.string(value.isoformat() if isinstance(value, date) else str(value)).sql(dialect)


def truncated(moment: str, unit: str, dialect: str) -> str:
    return translated(f"DATE_TRUNC('{unit}', {{}})", moment, dialect or "postgres")


def shifted(moment: str, amount: int, unit: str, dialect: str) -> str:
    """
    >>> shifted("t", -1, "quarter", "postgres")
    "(t - INTERVAL '3 MONTH')"
    """
    if unit == "quarter":
        amount, unit = amount * 3, "month"
    if traits(dialect).no_intervals:
        return f"DATEADD({unit}, {amount}, {moment})"
    sign = "-" if amount < 0 else "+"
    return translated(f"({{}} {sign} INTERVAL '{abs(amount)} {unit}')", moment, dialect or "postgres")


def translated(template: str, operands: str | Iterable[str], dialect: str) -> str:
    """DuckDB's SQL in another dialect. Each `{}` takes an operand that is in that dialect already.

    >>> translated("EXTRACT(YEAR FROM {})", "paid_at", "tsql")
    'DATEPART(YEAR, paid_at)'
    """
    given = [operands] if isinstance(operands, str) else list(operands)
    marked = template.format(*(f"_{number}" for number in range(len(given))))
    return re.sub(r"\b_(\d)\b", lambda found: given[int(found[1])], _transpiled(marked, dialect))


@lru_cache(maxsize=1024)
def _transpiled(text: str, dialect: str) -> str:
    if not dialect:
        return text
    return sqlglot.transpile(text, read="duckdb", write=dialect, unsupported_level=ErrorLevel.IGNORE)[0]
