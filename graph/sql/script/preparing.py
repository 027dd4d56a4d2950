"""Changes to a statement's tokens that must come first, because sqlglot would misread it and not object."""

import re

from sqlglot.tokens import TokenType

from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.sql.dialects import traits
from graph.sql.script import dynamic
from graph.sql.script.lexing import Lexer
from graph.sql.script.patterns import Rewrite, rewritten
from graph.sql.script.tokens import (
    STRINGS,
    Run,
    find,
    group_end,
    like,
    touching,
    word,
    words,
)
from graph.sql.script.variables import Variables

_LONG = 1_000
_NAMING_CALL = re.compile(r"identifier\s*\(", re.I)
_QUERY_TEXT = re.compile(r"\s*(?:select|with)\s", re.I)
_PLAIN_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_REST_OF_NUMBER = re.compile(r"(_\d+)+|b[01_]+|o[0-7_]+", re.I)
_CONSTANTS = STRINGS | {TokenType.NUMBER, TokenType.HEX_STRING, TokenType.NULL, TokenType.DASH}
_BEFORE_TABLE = words("FROM JOIN INTO TABLE UPDATE VIEW EXISTS USING")
_AS_TABLE_FUNCTION = (
    Rewrite(
        r"^CREATE (?:OR REPLACE )?TABLE ((?:(?!AS )ANY )+)AS ((?!SELECT )NAME GROUP )$",
        r"CREATE VIEW \1 AS SELECT * FROM \2",
    ),
)


def prepared(run: Run, lexer: Lexer, variables: Variables) -> Run:
    if not traits(lexer.dialect).at_names_stage and "@" in lexer.text:
        run = _at_names(run, lexer)
    if traits(lexer.dialect).number_separators:
        run = _with_plain_numbers(run, lexer)
    if variables or _NAMING_CALL.search(lexer.text, run[0].start, run[-1].end):
        run = _named_by_variables(run, lexer, variables)
    if traits(lexer.dialect).create_as_table_copies_structure and word(run, 0) == "CREATE":
        run = rewritten(run, _AS_TABLE_FUNCTION, lexer)
    if traits(lexer.dialect).in_table:
        # sqlglot takes `dictionary(name)` for a table with an alias.
        run = [
            like(each, TokenType.VAR, each.text) if each.token_type == TokenType.DICTIONARY else each
            for each in run
        ]
    if traits(lexer.dialect).insert_exec and word(run, 0) == "INSERT":
        at = find(run, "EXEC", "EXECUTE")
        if at < len(run):
            text = dynamic.text_of(dynamic.executed(run[at:], lexer.dialect) or [], variables)
            if text.is_constant and text.text and _QUERY_TEXT.match(text.text):
                # Only `EXEC (...) AT server` has a server, which is no part of a table's name.
                call = "openquery(server," if find(run, "AT") < len(run) else "query("
                query = [like(run[at], TokenType.STRING, text.text), *lexer.made(")", run[at])]
                return run[:at] + lexer.made(f"SELECT * FROM {call}", run[at]) + query
            rows = f"{UNKNOWN_FUNCTION}('the rows come from an EXEC')"
            return run[:at] + lexer.made(f"SELECT {rows} FROM {rows}", run[at])
    return run


def without_logins(tokens: Run, lexer: Lexer) -> Run:
    """The semicolons of `OPENROWSET('provider', 'server';'user';'password', ...)` end no statement."""
    if not traits(lexer.dialect).batches:
        return tokens
    logins = [
        at + 5
        for at, token in enumerate(tokens)
        if token.text.upper() == "OPENROWSET" and word(tokens, at + 5) == word(tokens, at + 7) == ";"
    ]
    for at in reversed(logins):
        tokens = tokens[:at] + tokens[at + 4 :]
    return tokens


def without_repeated_rows(run: Run) -> Run:
    """A long INSERT ... VALUES, less the rows that differ from an earlier one only in their constants."""
    if len(run) < _LONG or word(run, 0) != "INSERT":
        return run
    at = find(run, "VALUES", "SELECT") + 1
    if word(run, at - 1) != "VALUES":
        return run
    kept = run[:at]
    seen: set[tuple[str, ...]] = set()
    while word(run, at) == "(":
        end = group_end(run, at)
        row = tuple(token.text for token in run[at:end] if token.token_type not in _CONSTANTS)
        if row not in seen:
            kept += run[at - bool(seen) : end]
            seen.add(row)
        at = end + (word(run, end) == "," and word(run, end + 1) == "(")
    return kept + run[at:]


def _with_plain_numbers(run: Run, lexer: Lexer) -> Run:
    """sqlglot sees names in Trino's `0x`, `0b11` and `1_000`."""
    result: Run = []
    # Enum members are slow to look up, and these are wanted for every token.
    quoted, bare, number = TokenType.IDENTIFIER, TokenType.VAR, TokenType.NUMBER
    for token in run:
        kind = token.token_type
        if kind is quoted and lexer.text[token.start : token.start + 2].lower() == "0x":
            result.append(like(token, TokenType.STRING, token.text))
        elif not (
            kind is bare
            and result
            and result[-1].token_type is number
            and touching(result[-1], token)
            and _REST_OF_NUMBER.fullmatch(token.text)
        ):
            result.append(token)
    return result


def _at_names(run: Run, lexer: Lexer) -> Run:
    """`@schema.orders` is a templated name. In Postgres and DuckDB `@day` would be abs(day)."""
    result: Run = []
    for at, token in enumerate(run):
        if not (
            at
            and run[at - 1].token_type == TokenType.PARAMETER
            and run[at - 1].text == "@"
            and touching(run[at - 1], token)
        ):
            result.append(token)
        elif (
            word(run, at + 1) == "."
            and word(run, at - 2) in _BEFORE_TABLE
            and run[min(at + 2, len(run) - 1)].text.lower() != "nodes"
        ):
            result[-1] = like(token, TokenType.IDENTIFIER, "{" + token.text.lower() + "}")
        elif (
            traits(lexer.dialect).at_parameters
            and token.token_type == TokenType.VAR
            and word(run, at - 2) in ("=", "<", ">", "<=", ">=", "<>", "BETWEEN", "AND")
        ):
            result[-1] = like(token, TokenType.STRING, "@" + token.text)
        else:
            result.append(token)
    return result


def _named_by_variables(run: Run, lexer: Lexer, variables: Variables) -> Run:
    """`IDENTIFIER($name)` and `TABLE($name)`, where the script shows what the name is."""
    result: Run = []
    at = 0
    while at < len(run):
        if run[at].text.upper() in ("IDENTIFIER", "TABLE") and word(run, at + 1) == "(":
            end = group_end(run, at + 1)
            value = dynamic.text_of(run[at + 2 : end - 1], variables)
            if value.is_constant and value.text:
                result += _named(value.text, run, at, lexer)
                at = end
                continue
        result.append(run[at])
        at += 1
        if word(run, at) == "(" and word(run, at + 2) == ")" and _is_collection(run, at - 1, variables):
            at += 3
    return result


def _named(name: str, run: Run, at: int, lexer: Lexer) -> Run:
    """sqlglot cannot read IDENTIFIER(...) as a target that has a column list."""
    if word(run, at - 1) in ("INTO", "TABLE", "VIEW", "EXISTS") and _PLAIN_NAME.fullmatch(name):
        return lexer.made(name, run[at])
    return [
        *lexer.made("IDENTIFIER(", run[at]),
        like(run[at], TokenType.STRING, name),
        *lexer.made(")", run[at]),
    ]


def _is_collection(run: Run, at: int, variables: Variables) -> bool:
    """In PL/SQL's `rows(i).amount`, which element it is makes no difference."""
    name = run[at].text.lower()
    is_index = run[at + 2].text.lower() in variables.values and word(run, at - 1) not in ("INTO", ".")
    return is_index and name in variables.values and run[at].token_type == TokenType.VAR
