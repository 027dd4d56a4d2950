"""Makes what readers found fit to store: no credentials, and no text that a database would refuse."""

import re
from enum import Enum
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from graph.core.digests import digest
from graph.sql import redact, redact_message

T = TypeVar("T")

LONG_TEXT = 200
_MOST_REMEMBERED = 2**16
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Fields that hold sentences. Any other may hold code or a name, in which `password=x` can be a column.
MESSAGE_FIELDS = frozenset({
    "", "message", "error", "description", "reason", "gap", "holds", "could_corrupt", "unread", "notes",
    "value", "threshold", "url", "properties", "author", "why", "to_add",
})  # fmt: skip
_NUMBER_FIELDS = frozenset({"file_lines", "python_lines"})
"""These can hold thousands of numbers, and no text."""


def cleaned(value: T, field: str = "") -> T:
    """The same value, with every string in it cleaned. A string in no field is taken for a message."""
    result: Any = value
    if isinstance(value, str) and not isinstance(value, Enum):
        result = (_short_text if len(value) < LONG_TEXT else _long_text)(value, field in MESSAGE_FIELDS)
    elif isinstance(value, tuple) and field not in _NUMBER_FIELDS:
        result = tuple([cleaned(each, field) for each in value])
    elif isinstance(value, list):
        result = [cleaned(each, field) for each in value]
    elif isinstance(value, Struct):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        changes = {name: new for name, old in fields.items() if old and (new := cleaned(old, name)) != old}
        result = replace(value, **changes) if changes else value
    return result


def _text(text: str, is_message: bool) -> str:
    storable = text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)
    return redact_message(storable) if is_message else redact(storable)


def _long_text(text: str, is_message: bool) -> str:
    """A model's SQL comes twice: as a fact, and as a rendering to keep for the next ingest."""
    key = digest(text.encode(errors="surrogatepass")), is_message
    if key in _found_clean:
        return text
    if (result := _text(text, is_message)) == text:
        if len(_found_clean) >= _MOST_REMEMBERED:
            _found_clean.clear()
        _found_clean.add(key)
    return result


_found_clean: set[tuple[str, bool]] = set()
_short_text = lru_cache(maxsize=_MOST_REMEMBERED)(_text)
