"""Values out of a BI tool's export, tidied: text is trimmed, blanks go, and JSON inside a string is opened.

`loose_values` keeps them as written.
"""

import json
from typing import Any

Json = dict[str, Any]


def mapping(value: Any) -> Json:
    """An object, also where it is kept as JSON inside a string. Empty for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def at(value: Any, *keys: str) -> Json:
    for key in keys:
        value = mapping(value).get(key)
    return mapping(value)


def listed(value: Any) -> list[Any]:
    """A list without its blanks. Anything else counts as a list of one."""
    return [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "", {})]


def mappings(value: Any) -> list[Json]:
    return [each for each in listed(value) if isinstance(each, dict)]


def text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def whole(value: Any, most: int = 100_000) -> int:
    """A size or a position: 0 for anything but a positive number."""
    try:
        return min(max(int(float(value)), 0), most)
    except (TypeError, ValueError, OverflowError):
        return 0
