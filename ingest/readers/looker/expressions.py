"""Looker expressions, the language of table calculations, custom fields and custom filters."""

import re
from collections.abc import Callable

import sqlglot
from sqlglot.errors import SqlglotError

from ingest.readers.looker.snippets import literal, wrapped

_TOKEN = re.compile(r'\$\{([^{}]*)\}|"((?:[^"\\]|\\.)*)"|`([^`]*)`|#[^\n]*|([A-Za-z_]\w*)(\s*\()?')
_AS_IN_SQL = (
    "abs",
    "coalesce",
    "concat",
    "floor",
    "if",
    "length",
    "lower",
    "power",
    "round",
    "sqrt",
    "upper",
)
_WORDS = {"yes": "TRUE", "no": "FALSE", "null": "NULL", "and": "AND", "or": "OR", "not": "NOT"}


def translate(expression: str, field: Callable[[str], str], dialect: str) -> tuple[str, bool]:
    """The SQL, and whether all was understood. A function that was not keeps its fields."""
    fields: list[str] = []
    unknown: list[str] = []

    def token(found: re.Match[str]) -> str:
        reference, string, filter_text, word, bracket = found.groups()
        if reference is not None:
            name, _, total = reference.strip().partition(":")
            if total:
                unknown.append(total)
            fields.append(wrapped(field(name)))
            return f"looker_total({fields[-1]})" if total else fields[-1]
        if string is not None or filter_text is not None:
            return literal(string or filter_text or "", dialect)
        if not word:
            return ""
        if word.lower() in _WORDS or (bracket and word.lower() in _AS_IN_SQL):
            return _WORDS.get(word.lower(), word.upper()) + (bracket or "")
        unknown.append(word)
        return f"looker_{word.lower()}(" if bracket else literal(word, dialect)

    sql = " ".join(_TOKEN.sub(token, expression).strip().splitlines())
    try:
        parsed = sqlglot.parse(f"SELECT ({sql})", read=dialect)
    except SqlglotError:
        parsed = []
    if len(parsed) != 1 or not sql:
        return f"looker_expression({', '.join(fields)})", False
    return sql, not unknown
