"""Which node a name means. Where callers must differ, the difference is an argument of `keys_meant`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto

from graph.core.names import composed, extends, kind_of, may_be_one, normalize, schema_of, split_name, tail

Spelling = tuple[str, str]
"""A name that a node goes by, and that node's key."""


class Shorter(Enum):
    """When `shop.orders` may mean a node that is known only as `orders`."""

    NEVER = auto()
    LAST_RESORT = auto()
    """Where no node has the name, or a fuller one."""
    CLOSEST = auto()
    """Where no single node has a fuller name. The longest of the shorter names wins."""
    EQUAL = auto()
    """As readily as a node with a fuller name."""


def keys_meant(
    name: str,
    known: Iterable[Spelling],
    *,
    shorter: Shorter = Shorter.NEVER,
    as_typed: bool = False,
    default_schemas: Collection[str] = (),
    possible: Callable[[str], bool] | None = None,
) -> list[str]:
    """The nodes that fit a name best. More than one means that it is ambiguous: equals are never ranked.

    First comes the node whose key it is; then, for a bare name, the one node in a default schema; then
    the nodes whose names end in it; then those with a `shorter` name.

    `as_typed` takes lower-case text in any quoting, which may also end a label such as `tile:Sales/Revenue`.
    `possible` rules out keys on evidence other than the name. The first two ranks do not ask it.

    >>> keys_meant("orders", own_names(["raw.orders", "public.orders"]))
    ['raw.orders', 'public.orders']
    >>> keys_meant("orders", own_names(["raw.orders", "public.orders"]), default_schemas={"public"})
    ['public.orders']
    """
    known = list(known)
    if as_typed:
        forms, name = {name, normalize(name)}, normalize(name)
        found = [key for text, key in known if any(_fits_typed(composed(text), form) for form in forms)]
        own = [key for key in found if key.lower() in forms]
    else:
        found = [key for text, key in known if text == name or extends(text, name)]
        own = [key for key in found if key == name]
    if own:
        return _distinct(own)
    if default_schemas and len(split_name(name)) == 1:
        by_default = _distinct(key for key in found if schema_of(key) in default_schemas)
        if len(by_default) == 1:
            return by_default
    fuller = _distinct(filter(possible, found))
    if shorter is Shorter.NEVER:
        return fuller
    endings = _distinct(filter(possible, (key for _, key in known if extends(name, key))))
    if shorter is Shorter.EQUAL:
        return _distinct(fuller + endings)
    if shorter is Shorter.CLOSEST and endings and len(fuller) != 1:
        return [max(endings, key=len)]
    return fuller or endings


def only(keys: list[str]) -> str | None:
    """None for a name that is unknown or ambiguous."""
    return keys[0] if len(keys) == 1 else None


def is_contested(key: str, name: str, others: Iterable[str]) -> bool:
    """Whether another name spells a node's key out differently, so that at most one of them means it.

    >>> is_contested("orders", "dev.orders", ["prod.orders"])
    True
    """
    return any(extends(other, key) and not may_be_one(other, name) for other in others)


def own_names(keys: Iterable[str]) -> list[Spelling]:
    """For nodes that go by their keys alone."""
    return [(key, key) for key in keys]


def by_tail(names: Iterable[str]) -> defaultdict[str, list[str]]:
    """Only names with the same tail can mean one table, so this narrows what `keys_meant` is given."""
    found = defaultdict(list)
    for name in names:
        found[tail(name)].append(name)
    return found


def _fits_typed(name: str, text: str) -> bool:
    if name == text:
        return True
    if kind_of(name):
        # `metric:orders` is the metric whose name ends in that.
        kind, _, ending = text.partition(":")
        of_kind = name.startswith(f"{kind}:") and name.endswith(f"/{ending}")
        return of_kind or name.endswith((f"/{text}", f":{text}"))
    return bool(split_name(text)) and extends(name, text)


def _distinct(keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(keys))
