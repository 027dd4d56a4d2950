"""Values out of JSON or YAML whose shape varies with a tool's version and with who wrote it.

`mapping`, `listed` and `text` keep a value as written, since white space and blanks count in code.
`json_object`, `non_blank` and `trimmed` also tidy it, as the exports of BI tools need.
"""

import json
import math
from typing import Any

Json = dict[str, Any]

_LARGEST_NUMBER = 2**62


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """One item will do wherever a list does."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or value == "" else [value]


def records(value: Any) -> list[Json]:
    """The mappings in a list, or among the values of a mapping."""
    items = value.values() if isinstance(value, dict) else listed(value)
    return [item for item in items if isinstance(item, dict)]


def text(value: Any) -> str:
    """A string or a number as written. Empty for anything else."""
    string = str(value) if isinstance(value, str | int | float) else ""
    # An escape in JSON or Jinja can spell half a character, which cannot be stored.
    return string if string.isascii() else string.encode(errors="replace").decode()


def texts(*values: Any) -> tuple[str, ...]:
    """The distinct strings in some lists, in order."""
    return tuple(dict.fromkeys(text(item) for value in values for item in listed(value) if text(item)))


def truthy(value: Any) -> bool:
    """A setting, which templating may have turned into a string."""
    if isinstance(value, str):
        return value.strip().lower() not in ("", "false", "0", "no", "off", "none")
    return bool(value)


def number(value: Any) -> float | None:
    """
    >>> number("12"), number(1.5), number(True), number("NaN"), number([3])
    (12, 1.5, None, None, None)
    """
    try:
        found = float(text(value))
    except ValueError:
        return None
    if not math.isfinite(found) or abs(found) > _LARGEST_NUMBER:
        return None
    return int(found) if found.is_integer() else found


def figure(value: Any) -> str:
    """A measurement as text. Anything but a number may be a row's own value, so it is dropped."""
    found = number(value)
    return "" if found is None else str(found)


def json_object(value: Any) -> Json:
    """An object, also where it is kept as JSON inside a string. Empty for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def at(value: Any, *keys: str) -> Json:
    """The `json_object` at a path of keys."""
    for key in keys:
        value = json_object(value).get(key)
    return json_object(value)


def non_blank(value: Any) -> list[Any]:
    """A list without its blanks. Anything else counts as a list of one."""
    return [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "", {})]


def mappings(value: Any) -> list[Json]:
    """The objects in a list, or a lone object, without empty ones."""
    return [each for each in non_blank(value) if isinstance(each, dict)]


def trimmed(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def bounded_int(value: Any, most: int = 100_000) -> int:
    """A size or a position: 0 for anything but a positive number."""
    try:
        return min(max(int(float(value)), 0), most)
    except (TypeError, ValueError, OverflowError):
        return 0
