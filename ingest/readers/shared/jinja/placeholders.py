"""Turning the markers of unknown values into SQL that parses, losing as little as possible.

What a marker stands for depends on its place: a value, some columns, a table, a query, a type or a
clause. Its neighbours suggest an order in which to try those, and the parser has the last word.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot.errors import ParseError, SqlglotError

from graph.core.sql_types import UNKNOWN_FUNCTION
from ingest.readers.shared.jinja.places import Place, Site, find_sites
from ingest.readers.shared.jinja.unknown import MARKER, Cause, Unknowns
from ingest.readers.shared.sql_tokens import edited, tokens_of

MAX_PARSED_CHARACTERS = 2_000_000
"""Over all the attempts for one model."""

_NAME = re.compile(r"(?<![\w'.])(?:[A-Za-z_]\w*\.)?([A-Za-z_]\w*)(?![\w'.]|\s*\()")
_KEYWORD = r"(?:select|with|from|join|where|and|or|as|on|by|union|group|order)"
_TOUCHING = re.compile(rf"{MARKER.pattern}(?={_KEYWORD}\b)|\b{_KEYWORD}(?={MARKER.pattern})", re.IGNORECASE)
_BEFORE_ROW_COUNT = re.compile(r"\b(?:limit|top)\s*$", re.IGNORECASE)
_STRING = re.compile(r"'[^']*'")
_UNREADABLE_PLACES = (Place.CLAUSE, Place.CTES, Place.FIRST_CTES)


@dataclass(frozen=True)
class Placed:
    sql: str
    gaps: tuple[str, ...] = ()
    """Why parts are left out with nothing in their place."""


def place_unknowns(sql: str, dialect: str, unknowns: Unknowns, is_column: Callable[[str], bool]) -> Placed:
    if not MARKER.search(sql):
        return Placed(sql)
    # Whitespace control can leave a marker touching a keyword, where the real output had its own space.
    sql = _TOUCHING.sub(lambda found: f"{found[0]} ", sql)
    sites = find_sites(sql, tokens_of(sql, dialect))

    def fill(choices: list[Place]) -> str:
        edits = [
            (site.start, site.end, _replacement(sql, site, place, unknowns, is_column))
            for site, place in zip(sites, choices, strict=True)
        ]
        # What remains is inside strings and comments.
        return MARKER.sub("?", edited(sql, edits))

    choices = _choose(sql, sites, fill, dialect)
    gaps = [
        f"part of the SQL is left out: {_cause(sql, site, unknowns).why}"
        for site, place in zip(sites, choices, strict=True)
        if place in _UNREADABLE_PLACES
    ]
    return Placed(fill(choices), tuple(dict.fromkeys(gaps)))


def _choose(sql: str, sites: list[Site], fill: Callable[[list[Place]], str], dialect: str) -> list[Place]:
    """Change one choice at a time, for as long as that gets the parser further."""
    choices = [site.places[0] for site in sites]
    attempts = min(MAX_PARSED_CHARACTERS // len(sql), 60)
    failure = _failure(fill(choices), dialect) if sites and attempts else None
    while failure:
        near = [index for index, site in enumerate(sites) if site.line <= failure[0]][-3:]
        others = [(index, place) for index in reversed(near) for place in sites[index].places]
        for index, place in others:
            if place == choices[index]:
                continue
            if (attempts := attempts - 1) < 0:
                return choices
            tried = [*choices[:index], place, *choices[index + 1 :]]
            outcome = _failure(fill(tried), dialect)
            if outcome is None or outcome > failure:
                choices, failure = tried, outcome
                break
        else:
            break
    return choices


def _failure(sql: str, dialect: str) -> tuple[int, int] | None:
    """Where parsing stops: the line, and the place in it counted from its end, which edits do not shift."""
    try:
        sqlglot.parse(sql, dialect=dialect)
    except ParseError as error:
        where = error.errors[0] if error.errors else {}
        line, column = where.get("line") or 1, where.get("col") or 0
        return line, column - len(sql.split("\n")[:line][-1])
    except (SqlglotError, RecursionError):
        return 1, -len(sql)
    return None


def _cause(sql: str, site: Site, unknowns: Unknowns) -> Cause:
    return unknowns.cause(sql[site.start : site.end]) or Cause("not known")


def _replacement(
    sql: str, site: Site, place: Place, unknowns: Unknowns, is_column: Callable[[str], bool]
) -> str:
    original = sql[site.start : site.end]
    cause = _cause(sql, site, unknowns)
    why = "'" + re.sub(r"['\\]", "", MARKER.sub("?", cause.why)) + "'"
    table = f"{UNKNOWN_FUNCTION}({why})"
    clues = [*cause.arguments, _STRING.sub("", original)]
    names = [found[0] for clue in clues for found in _NAME.finditer(clue) if is_column(found[1].lower())]
    # A dotted argument is a column only where the SQL has such an alias.
    names = [n for n in names if "." not in n or re.search(rf"\b{n.partition('.')[0]}\b", sql, re.IGNORECASE)]
    value = f"{UNKNOWN_FUNCTION}({', '.join([why, *dict.fromkeys(names)])})"
    texts = {
        Place.VALUE: cause.like or value,
        Place.COLUMNS: site.qualifier + cause.star if cause.star and site.plain else value,
        Place.MORE_COLUMNS: f", {value}",
        Place.EARLIER_COLUMNS: f"{value},",
        Place.TABLE: table,
        Place.QUERY: f"select * from {table}",
        Place.CONDITION: f"and {value}",
        Place.FIRST_CTES: "with unknown_ctes as (select 1)",
        Place.CTES: "unknown_ctes as (select 1)",
        Place.TYPE: "unknown",
        # `LIMIT 1` would say that there is one row at most.
        Place.NUMBER: "1000" if _BEFORE_ROW_COUNT.search(sql[: site.start][-200:]) else "1",
        Place.UNIT: "day",
        Place.NAME: re.sub(r"\W", "", MARKER.sub("unknown_name", original)),
    }
    return texts.get(place, "") + "\n" * original.count("\n")
