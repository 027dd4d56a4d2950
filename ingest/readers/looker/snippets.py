"""Small pieces of SQL, spelled for a dialect."""

import re

from sqlglot import exp

from graph.sql import unset_filter

_COMMENT_OR_QUOTED = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`)|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_SIMPLE = re.compile(r"""[\w."`]+|'[^']*'|\w*\([^()]*\)""")


def literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


def wrapped(sql: str) -> str:
    return sql if _SIMPLE.fullmatch(sql) else f"({sql})"


def without_comments(sql: str) -> str:
    return _COMMENT_OR_QUOTED.sub(lambda found: found[1] or " ", sql).strip()


def unset_filter_on(sql: str) -> str:
    """A filter that a viewer can set, and that is not set."""
    return unset_filter(f"{wrapped(sql)} IS NULL")
