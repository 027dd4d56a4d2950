"""Java's regular expressions, as a connector's settings hold them."""

import math
from functools import lru_cache
from itertools import product

import regex

from ingest.readers.shared.files import BadInput

MAX_PATTERN_LENGTH = 20_000
MAX_SPELLINGS = 2000
MATCH_SECONDS = 0.1

_MAX_REPEATS = 10_000
_PLAIN = regex.compile(r"(?:[\w #-]|\.(?![*+?{])|\\[.$_-])+")
_CHOICE = regex.compile(r"\((?:\?:)?([^()]*)\)")
_GROUP = regex.compile(r"\\(.)|\$\{(\w+)\}|\$(\d)")


def split_list(text: str) -> list[str]:
    """
    >>> split_list("a.b, c{1,3}")
    ['a.b', 'c{1,3}']
    """
    return [each.strip() for each in regex.split(r",(?!\d*\})", text) if each.strip()]


def matches(pattern: str, text: str, ignore_case: bool = False) -> regex.Match[str] | None:
    try:
        return _compiled(pattern, ignore_case).fullmatch(text, timeout=MATCH_SECONDS)
    except TimeoutError:
        raise BadInput(f"the pattern {pattern[:80]!r} takes too long to match") from None


def rewritten(pattern: str, replacement: str, text: str) -> str:
    """A name after a regex replacement. As in Kafka's routers, the whole name must match.

    >>> rewritten(r"(\\w+)\\.(?<table>\\w+)", "raw_${table}_$1", "shop.orders")
    'raw_orders_shop'
    """
    if (found := matches(pattern, text)) is None:
        return text
    try:
        return _GROUP.sub(lambda ref: ref[1] or found[ref[2] or int(ref[3])] or "", replacement)
    except IndexError:
        raise BadInput(f"the replacement {replacement[:80]!r} names a group that its pattern lacks") from None


def spellings(pattern: str) -> list[str]:
    """Every name that a pattern stands for, taking a bare dot for a dot. None if they cannot be listed.

    >>> spellings(r"^shop\\.(orders|refunds)$"), spellings("shop.order_.*")
    (['shop.orders', 'shop.refunds'], [])
    """
    pieces = _CHOICE.split(pattern.removeprefix("(?i)"))
    if len(pieces) == 1:
        pieces = ["", pieces[0]]
    choices = [each.split("|") if position % 2 else [each] for position, each in enumerate(pieces)]
    if math.prod(map(len, choices)) > MAX_SPELLINGS:
        return []
    names = ["".join(each).removeprefix("^").removesuffix("$") for each in product(*choices)]
    return [name.replace("\\", "") for name in names] if all(map(_PLAIN.fullmatch, names)) else []


@lru_cache(maxsize=4096)
def _compiled(pattern: str, ignore_case: bool) -> regex.Pattern[str]:
    # Compiling unrolls counted repeats.
    repeats = math.prod(max(1, int(count[:9])) for count in regex.findall(r"\{(\d+)", pattern))
    if len(pattern) > MAX_PATTERN_LENGTH or repeats > _MAX_REPEATS:
        raise BadInput(f"the pattern {pattern[:80]!r} is too large")
    unquoted = regex.sub(r"\\Q(.*?)(?:\\E|$)", lambda quoted: regex.escape(quoted[1]), pattern)
    try:
        return regex.compile(unquoted, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise BadInput(f"{pattern[:80]!r} is not a regular expression: {error}") from None
