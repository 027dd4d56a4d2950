"""How names are spelled.

A table's name is its lower-case parts joined by dots, and a part that holds a dot is double-quoted.
Anything else has its kind as a prefix (`file:raw/orders.csv`, `tile:Sales/Revenue`), keeps its
letter case and is never split. Every name is in Unicode's composed form (see `composed`).
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr


class Kind(StrEnum):
    DASHBOARD = "dashboard"
    TILE = "tile"
    METRIC = "metric"
    TABLE = "table"
    VIEW = "view"
    FILE = "file"
    TOPIC = "topic"
    CONNECTOR = "connector"
    JOB = "job"
    EXTERNAL = "external"


RELATIONS = frozenset({Kind.TABLE, Kind.VIEW})
_PREFIXES = {kind.value: kind for kind in Kind if kind not in RELATIONS}
_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|\[([^\]]*)\]|([^.]+)')
_NAME_FIELDS = {
    "name", "title", "ref", "handles", "dataset", "check", "source", "target", "means", "dashboard", "tile",
    "metric", "depends_on", "column", "columns", "source_column", "target_column", "period_column", "keys",
    "skips", "file", "files",
}  # fmt: skip


def composed(text: str) -> str:
    """NFC. macOS spells a file's "Ü" as "U" and a mark, which looks the same and compares unequal."""
    return unicodedata.normalize("NFC", text)


def in_either_form(names: Iterable[str]) -> set[str]:
    """For finding rows that were stored as their file spelled them."""
    return {unicodedata.normalize(form, name) for name in names for form in ("NFC", "NFD")}


def compose_names(value: Struct) -> None:
    """The `__post_init__` of a struct that holds names, so it covers stored ones too. SQL stays as it is."""
    for field in _name_fields(value.__struct_fields__):
        if (names := getattr(value, field)) and not (type(names) is str and names.isascii()):
            force_setattr(value, field, _all_composed(names))


@cache
def _name_fields(fields: tuple[str, ...]) -> set[str]:
    return _NAME_FIELDS.intersection(fields)


def _all_composed(value: Any) -> Any:
    if isinstance(value, str):
        return composed(value)
    return tuple(map(_all_composed, value)) if type(value) is tuple else value


def kind_of(name: str) -> Kind | None:
    """The kind that a name's prefix states; None for a table's name."""
    prefix, colon, _ = name.partition(":")
    return _PREFIXES.get(prefix) if colon else None


def prefixed(kind: Kind, label: str) -> str:
    return f"{kind.value}:{composed(label)}"


def join_name(parts: Iterable[str | None]) -> str:
    """
    >>> join_name(["Shop", None, "orders.v2"])
    'shop."orders.v2"'
    """
    return ".".join([_spelled(str(part)) for part in parts if part])


@lru_cache(maxsize=2**16)
def split_name(name: str) -> tuple[str, ...]:
    """
    >>> split_name('shop."orders.v2"')
    ('shop', 'orders.v2')
    """
    if kind_of(name):
        return (name,)
    if '"' not in name and "`" not in name and "[" not in name:
        return tuple(part for part in name.split(".") if part)
    parts: list[str] = []
    for double, backtick, bracket, bare in _PART.findall(name):
        # BigQuery quotes a whole path in one pair of backticks.
        parts.extend(backtick.split(".") if backtick else [double.replace('""', '"') or bracket or bare])
    return tuple(part for part in parts if part)


def normalize(spelled: str) -> str:
    """A name as a person or a tool wrote it, in our spelling.

    >>> normalize(' [Shop]."Orders" ')
    'shop.orders'
    """
    spelled = composed(spelled.strip())
    return spelled if kind_of(spelled) else join_name(part.strip() for part in split_name(spelled))


def extends(longer: str, shorter: str) -> bool:
    """Whether `longer` can be `shorter` with more of its path spelled out."""
    full, part = split_name(longer), split_name(shorter)
    if len(full) <= len(part):
        return False
    # DuckDB lets a database stand for its main schema.
    return full[-len(part) :] == part or (len(full) == 3 and full[1] == "main" and part == full[::2])


def may_be_one(one: str, other: str) -> bool:
    return one == other or extends(one, other) or extends(other, one)


def schema_of(name: str) -> str:
    parts = split_name(name)
    return parts[-2] if len(parts) > 1 else ""


@lru_cache(maxsize=2**16)
def _spelled(part: str) -> str:
    part = composed(part).lower()
    if any(mark in part for mark in '."`['):
        return '"' + part.replace('"', '""') + '"'
    return part


def tail(name: str) -> str:
    """The shortest ending that can stand for a name. Names are looked up by it.

    >>> tail("shop.orders"), tail("tile:Sales/Net revenue")
    ('orders', 'net revenue')
    """
    name = composed(name)
    if kind_of(name):
        return name.partition(":")[2].rpartition("/")[2].lower()
    return (split_name(name) or ("",))[-1].lower()
