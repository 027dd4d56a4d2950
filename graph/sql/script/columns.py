"""Column definitions and constraints, cut down until they parse."""

from sqlglot.tokens import TokenType

from graph.sql.script.lexing import Lexer, Unparsed
from graph.sql.script.tokens import (
    Run,
    comma_separated,
    find,
    group_end,
    is_name,
    like,
    name_end,
    top_level,
    word,
    words,
)

_NOT_A_COLUMN = words(
    "CONSTRAINT UNIQUE CHECK INDEX KEY PERIOD FULLTEXT SPATIAL EXCLUDE PROJECTION PARTITION SUPPLEMENTAL "
    "DEFAULT DISTKEY SORTKEY"
) | {"PRIMARY KEY", "FOREIGN KEY"}
_COLUMN_OPTIONS = words(
    "NOT NULL IDENTITY GENERATED REFERENCES COLLATE ENCODE COMMENT OPTIONS WITH WITHOUT MASKED MASK MASKING "
    "SPARSE AS CODEC TTL MATERIALIZED ALIAS AUTO_INCREMENT AUTOINCREMENT UNSIGNED CHARACTER CHARSET ON "
    "ENABLE ROWGUIDCOL FILESTREAM VARYING RAW DAY YEAR ZEROFILL BINARY STORAGE COMPRESSION COMPRESS FORMAT "
    "TAG INVISIBLE VISIBLE ENCRYPT ENCRYPTED HIDDEN SRID EPHEMERAL AFTER FIRST"
)
# Any other word after a type means that a comma is missing, and a column would be lost.
_AFTER_TYPE = _NOT_A_COLUMN | _COLUMN_OPTIONS | {"(", "[", "<", ""}


def bare_columns(group: Run, lexer: Lexer, *, names_only: bool) -> Run | None:
    if word(group, len(group) - 1) != ")":
        return None
    kept: Run = []
    for entry in comma_separated(group[1:-1]):
        if is_constraint(entry):
            bare: Run | None = [] if names_only else bare_key(entry, lexer)
        else:
            bare = entry[:1] if names_only else bare_column(entry, lexer)
        if bare is None:
            return None
        if bare:
            kept += (like(entry[0], TokenType.COMMA, ","), *bare)
    return [group[0], *kept[1:], group[-1]] if kept else []


def is_constraint(entry: Run) -> bool:
    first = word(entry, 0)
    if first in ("KEY", "INDEX", "PERIOD", "PARTITION", "PROJECTION"):
        # These are also good names for columns, which have a type next.
        return len(entry) > 1 and entry[1].token_type in (
            TokenType.VAR,
            TokenType.IDENTIFIER,
            TokenType.L_PAREN,
            TokenType.FOR,
        )
    return first in _NOT_A_COLUMN


def bare_key(constraint: Run, lexer: Lexer) -> Run:
    at = find(constraint, "PRIMARY KEY", "UNIQUE")
    opening = find(constraint, "(", start=at)
    entries = comma_separated(constraint[opening + 1 : group_end(constraint, opening) - 1])
    if not entries or not all(is_name(entry[0]) and word(entry, 1) != "(" for entry in entries):
        return []
    names = [token for entry in entries for token in (like(entry[0], TokenType.COMMA, ","), entry[0])]
    return [constraint[at], constraint[opening], *names[1:], *lexer.made(")", constraint[at])]


def bare_column(entry: Run, lexer: Lexer) -> Run | None:
    """A column's definition as it is, or else with less and less of it until it parses."""
    if _defines_column(entry, lexer):
        return entry
    if word(entry, 0) == "LIKE":
        return entry[: name_end(entry, 1)]
    type_end = max(name_end(entry, 1), 2)
    if not is_name(entry[0]) or word(entry, type_end) not in _AFTER_TYPE:
        return None
    name = [like(entry[0], TokenType.IDENTIFIER, entry[0].text)]
    said = [current for _, current in top_level(entry, 1)]
    rules: list[str] = [key for key in ("PRIMARY KEY", "UNIQUE") if key in said]
    if "NOT NULL" in " ".join(said):
        rules.append("NOT NULL")
    sized = group_end(entry, type_end) if word(entry, type_end) == "(" else type_end
    for kind in (entry[1:sized], entry[1:type_end], lexer.made("UNKNOWN", entry[0])):
        column = name + kind + lexer.made(" ".join(rules), entry[0])
        if _defines_column(column, lexer):
            return column
    return name


def _defines_column(entry: Run, lexer: Lexer) -> bool:
    try:
        lexer.parse(lexer.made("CREATE TABLE t (", entry[0]) + entry + lexer.made(")", entry[-1]))
    except Unparsed:
        return False
    return True
