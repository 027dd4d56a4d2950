"""SQL as tokens, for edits that leave the rest of the text as it is."""

from collections.abc import Iterable

from sqlglot import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokens import Token

Edit = tuple[int, int, str]
"""A span of the text, and what replaces it."""


def tokens_of(sql: str, dialect: str) -> list[Token]:
    """The tokens of some SQL, or none at all where a quote is left open."""
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except TokenError:
        return []


def edited(sql: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        pieces += [sql[position:start], replacement]
        position = end
    return "".join(pieces) + sql[position:]
