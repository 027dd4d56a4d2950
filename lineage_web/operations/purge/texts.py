"""Finds a text in the spellings that it takes on the way in."""

import html
import json
import re
import unicodedata
from collections.abc import Collection
from functools import cache
from os.path import commonprefix
from pathlib import Path
from zoneinfo import available_timezones

import graph
import ingest
import lineage_web
from graph.sql import BLANK
from ingest.common.cleaning import MESSAGE_FIELDS
from lineage_web.operations.purge.values import Change

SHORTEST = 6
LONGEST = 4000
# Evidence quotes this much of an error or of a check's message, with no ellipsis.
QUOTED = 200
# Of a text that was cut short, this much must be left for it to count.
_SHORTEST_START = 8


def why_not(text: str) -> str:
    """Why purging it would damage what is stored, if it would."""
    if not SHORTEST <= len(text) <= LONGEST:
        return f"must have {SHORTEST} to {LONGEST:,} characters"
    if text.lower() in _own_words():
        return "is a word that Walkback itself stores"
    return ""


def blanking(texts: Collection[str]) -> Change:
    """In any letter case, escaped for JSON, SQL, Python, HTML or a URL, or cut short."""
    forms = {unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD")}
    ordered = sorted(forms, key=lambda form: (-len(form), form))
    whole = re.compile("|".join("".join(map(_spellings, form)) for form in ordered) or "(?!)", re.I)
    starts = re.compile("|".join(re.escape(form[:_SHORTEST_START]) for form in ordered) or "(?!)", re.I)

    def change(value: str, field: str) -> str:
        cuts = ("…", ".", ")") if field in MESSAGE_FIELDS and len(value) > QUOTED else ("…",)
        value = whole.sub(_blank, value)
        for start in reversed([each.start() for each in starts.finditer(value)]):
            rest = value[start : start + LONGEST].lower()
            length = max(len(commonprefix([rest, form.lower()])) for form in ordered)  # noqa: RUF071
            if value.startswith(cuts, start + length):
                value = value[:start] + BLANK + value[start + length :]
        return value

    return change


def _blank(match: re.Match[str]) -> str:
    """In SQL, a word in place of a number would be read as a column."""
    return "0" if match[0].isdecimal() else BLANK + "\n" * match[0].count("\n")


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    if character == "\\":
        return r"(?:\\++|%5c|(?<=\\))"
    if character == " ":
        return r"(?:\s++|\+|%20|(?<=\s))"
    units = character.encode("utf-16-be").hex(" ", 2).split()
    named = {html.escape(character), json.dumps(character)[1:-1], character.lower()} - {character}
    spellings = [
        *(re.escape(each) for each in sorted(named) if not each.startswith(("\\u", '\\"'))),
        "".join(f"%{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{0,4}}u{unit}" for unit in units),
        r"\\{0,7}" + re.escape(character) + ("{1,4}" if character in "'\"" else ""),
    ]
    return f"(?:{'|'.join(spellings)})"


@cache
def _own_words() -> str:
    """Field names, statuses, dialects and the like: stored rows cannot be read back without them."""
    word = re.compile(r'"([\w:-]+)"|^ +(\w+):', re.M)
    files = (path for each in (graph, ingest, lineage_web) for path in Path(each.__path__[0]).rglob("*.py"))
    found = {"".join(match) for path in files for match in word.findall(path.read_text(encoding="utf-8"))}
    return "\n".join(found | available_timezones()).lower()
