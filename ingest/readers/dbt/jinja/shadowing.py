"""With no schema known, `ref('orders')` is plain `orders`, and a CTE of that name must not capture it."""

import re
from collections.abc import Iterator
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from ingest.readers.dbt.jinja.objects import NO_SCHEMA
from ingest.readers.shared.sql_tokens import Edit, edited

_UNQUALIFIED = re.compile(rf"{NO_SCHEMA}\.[\"`]?(\w+)", re.IGNORECASE)
_DEFINED = re.compile(
    r"\b(\w+)[\"`\]]?\s*(?:\([\w\s,\"`]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?\(", re.I
)


def unshadow(sql: str, dialect: str) -> str:
    tables = {name.lower() for name in _UNQUALIFIED.findall(sql)}
    if tables and (clashes := tables & {name.lower() for name in _DEFINED.findall(sql)}):
        # Tracing reports SQL that does not parse.
        with suppress(SqlglotError, RecursionError):
            sql = edited(sql, _renames(sqlglot.parse_one(sql, dialect=dialect), clashes))

    return re.sub(rf"{NO_SCHEMA}\.", "", sql, flags=re.IGNORECASE)


def _renames(tree: exp.Expr, clashes: set[str]) -> Iterator[Edit]:
    tables = list(tree.find_all(exp.Table))
    for name in clashes:
        ctes = [cte for cte in tree.find_all(exp.CTE) if cte.alias.lower() == name]
        named = [table for table in tables if table.name.lower() == name]
        if not any(table.db.lower() == NO_SCHEMA and _captured(table, ctes) for table in named):
            continue
        for cte in ctes:
            yield _edit(cte.args["alias"].this, f"{name}_cte")
        for table in named:
            if not table.db:
                yield _edit(table.this, f"{name}_cte" if table.alias else f"{name}_cte {name}")


def _captured(table: exp.Table, ctes: list[exp.CTE]) -> bool:
    """A CTE is not in scope before its definition, nor inside it unless it could be recursive."""
    position = table.this.meta.get("start", 0)
    for cte in ctes:
        inside = any(each is table for each in cte.find_all(exp.Table))
        if inside and ((cte.parent and cte.parent.args.get("recursive")) or isinstance(cte.this, exp.Union)):
            return True
        if not inside and position > cte.args["alias"].this.meta.get("start", 0):
            return True
    return False


def _edit(identifier: exp.Expr, text: str) -> Edit:
    return identifier.meta["start"], identifier.meta["end"] + 1, text
