"""Filters that ignore letter case in any alphabet, alike on SQLite and PostgreSQL."""

import re
import unicodedata
from typing import Literal

from django.db.models import Q

from graph.core.names import composed

Lookup = Literal["icontains", "iexact", "istartswith", "iendswith"]
_ANCHORED = {"icontains": "{}", "iexact": "^{}$", "istartswith": "^{}", "iendswith": "{}$"}


def text_filter(field: str, lookup: Lookup, text: str) -> Q:
    """Django's own lookups fold only ASCII on SQLite, and on a PostgreSQL whose locale is C."""
    if text.isascii():
        return Q(**{f"{field}__{lookup}": text})
    pattern = "".join(map(_any_spelling, composed(text)))
    return Q(**{f"{field}__regex": _ANCHORED[lookup].format(pattern)})


def _any_spelling(letter: str) -> str:
    # The last is the form that a letter takes at the end of a word, as Greek's sigma does.
    cases = {letter, letter.upper(), letter.lower(), letter.casefold(), f"a{letter.upper()}".lower()[1:]}
    spellings = cases | {unicodedata.normalize("NFD", each) for each in cases}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
