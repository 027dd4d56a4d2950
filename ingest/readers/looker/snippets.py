"""Small pieces of SQL, spelled for a dialect."""

import re
from functools import lru_cache

import sqlglot
from sqlglot import exp

from graph.sql import unset_filter

_COMMENT_OR_QUOTED = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`)|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_SIMPLE = re.compile(r"""[\w."`]+|'[^']*'|\w*\([^()]*\)""")


@lru_cache(maxsize=1024)
def _translated(template: str, dialect: str) -> str:
    return sqlglot.transpile(template, read="duckdb", write=dialect)[0] if dialect else template


def portable(template: str, dialect: str, *operands: str) -> str:
    """`template` is DuckDB's SQL, with `_0` and `_1` for operands that are in the dialect already.

    >>> portable("EXTRACT(YEAR FROM _0)", "tsql", "paid_at")
    'DATEPART(YEAR, paid_at)'
    """
    return re.sub(r"\b_(\d)\b", lambda found: operands[int(found[1])], _translated(template, dialect))


def literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


def wrapped(sql: str) -> str:
    return sql if _SIMPLE.fullmatch(sql) else f"({sql})"


def without_comments(sql: str) -> str:
    return _COMMENT_OR_QUOTED.sub(lambda found: found[1] or " ", sql).strip()


def offered(sql: str) -> str:
    """A filter that a viewer can set, and that is not set."""
    return unset_filter(f"{wrapped(sql)} IS NULL")
