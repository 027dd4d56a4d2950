"""Values out of JSON or YAML whose shape varies with a tool's version and with who wrote it.

They are kept as written, since white space and blanks count in code. `loose_json` also tidies them.
"""

import math
from typing import Any

_LARGEST_NUMBER = 2**62


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """One item will do wherever a list does."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or value == "" else [value]


def records(value: Any) -> list[dict[str, Any]]:
    """The mappings in a list, or among the values of a mapping."""
    items = value.values() if isinstance(value, dict) else listed(value)
    return [item for item in items if isinstance(item, dict)]


def text(value: Any) -> str:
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
