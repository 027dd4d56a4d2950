"""Keeps sqlglot from losing a call's arguments.

It reads `datediff(day, a, b)` in Postgres as if `b` were the unit, and drops the arguments of many
functions beyond those that it knows. Which ones is found by asking it, so no list can go stale.
"""

from functools import lru_cache
from typing import NamedTuple

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError
from sqlglot.tokens import TokenType

from graph.sql.date_parts import is_date_part, takes_date_part
from graph.sql.faults import MACHINE_FAULTS
from graph.sql.script.tokens import STRINGS, Run, comma_separated, group_end, is_name, like, name_end, word

_PLAIN_CALL = "sqlglot.anonymous"
"""As a comment after a call, this makes sqlglot keep the arguments as they are."""
_MOST_TRIED = 6
_UNITS_ARE_KEYWORDS = ("Snowflake", "BigQuery", "TSQL", "Fabric")


class _Losses(NamedTuple):
    folded: frozenset[int] = frozenset()
    """The positions at which a name becomes a keyword."""
    dropped: frozenset[int] = frozenset()


def with_arguments_kept(run: Run, dialect: Dialect) -> Run:
    """The same list where no call would lose anything."""
    opening = TokenType.L_PAREN  # An enum's member is slow to look up for every token.
    openings = [at for at, token in enumerate(run) if token.token_type is opening]
    kept = run
    # Backwards, so that a change moves no call that is still to come.
    for at in reversed(openings):
        name = run[at - 1].text.upper()
        if at and run[at - 1].token_type is TokenType.VAR and _may_lose(type(dialect), name):
            end = group_end(kept, at)
            arguments = comma_separated(kept[at + 1 : end - 1])
            if word(kept, end - 1) == ")" and _would_lose(type(dialect), name, arguments):
                kept = list(run) if kept is run else kept
                kept[at:end] = _guarded(kept[at:end], name, arguments, dialect)
    return kept


def _guarded(group: Run, name: str, arguments: list[Run], dialect: Dialect) -> Run:
    if name in dialect.parser_class.FUNCTION_PARSERS:
        return _bracketed(group, name, arguments, type(dialect))
    closing = like(group[-1], TokenType.R_PAREN, ")")
    closing.comments = [_PLAIN_CALL]
    return [*group[:-1], closing]


def _bracketed(group: Run, name: str, arguments: list[Run], dialect: type[Dialect]) -> Run:
    """For a function with a grammar of its own, where only brackets can keep an argument."""
    opening, closing = group[0], group[-1]
    kept = min(_losses(dialect, name, min(len(arguments), _MOST_TRIED)).dropped, default=0)
    if kept and all(name_end(each, 0) == len(each) for each in arguments[kept:]):
        # The surplus goes in a tuple with the last one that is read.
        at = next(at for at, token in enumerate(group) if token is arguments[kept - 1][0])
        return [*group[:at], opening, *group[at:], closing]
    if takes_date_part(name.lower()):
        return [opening, opening, *arguments[0], closing, *group[1 + len(arguments[0]) :]]
    return group


def _would_lose(dialect: type[Dialect], name: str, arguments: list[Run]) -> bool:
    losses = _losses(dialect, name, min(len(arguments), _MOST_TRIED))
    for position, argument in enumerate(arguments):
        if min(position, _MOST_TRIED - 1) in losses.dropped and any(map(is_name, argument)):
            return True
        if position in losses.folded and takes_date_part(name.lower()) and any(map(is_name, argument)):
            # BigQuery always has the unit last. Elsewhere, one in first place shows the other order.
            if position and dialect.__name__ != "BigQuery" and _is_unit(arguments[0], leading=False):
                return True
            is_keyword = len(argument) == 1 and dialect.__name__ in _UNITS_ARE_KEYWORDS
            if not (is_keyword or _is_unit(argument, leading=not position)):
                return True
    return False


def _is_unit(argument: Run, *, leading: bool) -> bool:
    first = argument[0]
    is_alone = len(argument) == 1 or (word(argument, 0), word(argument, 1)) == ("WEEK", "(")
    is_word = first.token_type in STRINGS or is_name(first)
    return is_alone and is_word and is_date_part(first.text.lower(), leading=leading)


@lru_cache(maxsize=4096)
def _may_lose(dialect: type[Dialect], name: str) -> bool:
    parser = dialect.parser_class
    is_known = name in parser.FUNCTIONS or name in parser.FUNCTION_PARSERS
    return is_known and any(any(_losses(dialect, name, count)) for count in range(1, _MOST_TRIED + 1))


@lru_cache(maxsize=4096)
def _losses(dialect: type[Dialect], name: str, count: int) -> _Losses:
    names = [f"c{position}" for position in range(count)]
    try:
        tree: exp.Expr = exp.maybe_parse(f"{name}({', '.join(names)})", dialect=dialect)
    except ParseError as error:
        too_many = "number of provided arguments" in str(error)
        return _Losses(dropped=frozenset(range(count))) if too_many else _Losses()
    except MACHINE_FAULTS:
        raise
    except Exception:  # Odd input trips sqlglot's builders with IndexError and the like.
        return _Losses()
    columns = {each.name for each in tree.find_all(exp.Column)}
    words = {each.name.lower() for each in tree.find_all(exp.Var, exp.Literal, exp.Identifier)}
    lost = [position for position, each in enumerate(names) if each not in columns]
    folded = frozenset(position for position in lost if names[position] in words)
    return _Losses(folded, frozenset(lost) - folded)
