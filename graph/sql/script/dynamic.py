"""SQL that a script puts together as a string, and then runs."""

import re
from typing import NamedTuple

from graph.sql.dialects import traits
from graph.sql.script.tokens import STRINGS, Run, comma_separated, find, group_end, is_name, top_level, word
from graph.sql.script.variables import Variables

_MAX_CHARACTERS = 200_000
_MAX_DEPTH = 20
_PASS_THROUGH = ("QUOTENAME", "QUOTE_IDENT", "TRIM")
_FORMAT_SPECIFIER = re.compile(r"%%|%(?:(\d{1,2})\$)?([sILdtT])")


class Text(NamedTuple):
    text: str | None
    """With `{name}` for each piece that is not known; None where no piece is a string."""
    is_constant: bool = False
    line: int = 0


def executed(run: Run, dialect: str) -> Run | None:
    """The expression whose text a statement runs; None for any other statement."""
    first, second = word(run, 0), word(run, 1)
    if first == "PREPARE" and word(run, 2) == "FROM":
        return run[3:]
    if first not in ("EXEC", "EXECUTE"):
        return None
    if second == "IMMEDIATE":
        return run[2 : find(run, "USING", "INTO", "BULK COLLECT INTO")]
    if traits(dialect).exec_runs_text:
        at = next((at for at, token in enumerate(run[:9]) if token.text.lower() == "sp_executesql"), None)
        if at is None:
            return run[1 : group_end(run, 1)] if second == "(" else None
        argument = run[at + 1 : find(run, ",")]
        return argument[3:] if word(argument, 2) == "=" else argument
    return run[1 : find(run, "USING", "INTO")] if traits(dialect).execute_runs_text_in_blocks else None


def text_of(expression: Run, variables: Variables, depth: int = 0) -> Text:
    cuts = [at for at, current in top_level(expression) if current in ("||", "+")]
    bounds = zip([-1, *cuts], [*cuts, len(expression)], strict=True)
    return _joined([expression[start + 1 : end] for start, end in bounds], variables, depth)


def _joined(pieces: list[Run], variables: Variables, depth: int) -> Text:
    texts = [_piece(piece, variables, depth) for piece in pieces]
    if all(each.text is None for each in texts):
        return Text(None)
    text = "".join(_shown(each, piece) for each, piece in zip(texts, pieces, strict=True))
    is_constant = all(each.is_constant for each in texts) and len(text) <= _MAX_CHARACTERS
    return Text(text[:_MAX_CHARACTERS], is_constant, next((each.line for each in texts if each.line), 0))


def _shown(text: Text, piece: Run) -> str:
    if text.text is not None:
        return text.text
    names = [token.text for token in piece if is_name(token) and token.text.isidentifier()]
    return "{" + (names[-1] if names else "value") + "}"


def _piece(piece: Run, variables: Variables, depth: int) -> Text:
    if not piece or depth > _MAX_DEPTH:
        return Text(None)
    if all(token.token_type in STRINGS for token in piece):
        # A token's line is that of its end.
        return Text("".join(token.text for token in piece), True, piece[0].line - piece[0].text.count("\n"))
    name = "".join(token.text for token in piece).lower().removeprefix(":")
    if value := variables.values.get(name):
        return Text(value.text, value.is_constant, value.line)
    first = word(piece, 0)
    if first == "(" and group_end(piece, 0) == len(piece):
        return text_of(piece[1:-1], variables, depth + 1)
    if word(piece, 1) != "(" or group_end(piece, 1) != len(piece):
        return Text(None)
    arguments = comma_separated(piece[2:-1])
    if first in ("CHAR", "NCHAR", "CHR") and word(piece, 2) in ("9", "10", "13"):
        return Text(" ", True)
    if first == "CONCAT":
        return _joined(arguments, variables, depth + 1)
    if first in _PASS_THROUGH and len(arguments) == 1:
        return text_of(arguments[0], variables, depth + 1)
    if first in ("FORMAT", "REPLACE") and arguments:
        given = [text_of(argument, variables, depth + 1) for argument in arguments]
        shown = [_shown(each, argument) for each, argument in zip(given, arguments, strict=True)]
        if (
            given[0].text is not None
            and len(shown[0]) * max(map(len, shown[1:]), default=0) < 50 * _MAX_CHARACTERS
        ):
            template, old, new, *_ = (*shown, "", "")
            text = _formatted(shown) if first == "FORMAT" else template.replace(old, new)
            return Text(text, all(each.is_constant for each in given), given[0].line)
    return Text(None)


def _formatted(arguments: list[str]) -> str:
    remaining = iter(arguments[1:])

    def filled(match: re.Match[str]) -> str:
        if not match[2]:
            return "%"
        value = dict(enumerate(arguments)).get(int(match[1]), "") if match[1] else next(remaining, "")
        return "'" + value.replace("'", "''") + "'" if match[2] in "LT" else value

    return _FORMAT_SPECIFIER.sub(filled, arguments[0])
