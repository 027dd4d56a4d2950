"""Results that readers keep from one ingest to the next, each under a digest of all that it depends on.

Readers stay pure: with no memo in use, as in `walkback diff`, everything is worked out afresh.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

import msgspec

from graph.core.digests import digest

P = ParamSpec("P")
T = TypeVar("T")
_PASSED = msgspec.msgpack.encode(True)
_in_use: ContextVar["Memo | None"] = ContextVar("memo", default=None)


class Memo:
    def __init__(self, earlier: Mapping[str, bytes]) -> None:
        self.earlier = earlier
        self.used: dict[str, bytes] = {}
        """All that the next ingest of the same files will ask for."""

    def recall(self, key: str, kind: type[T]) -> T | None:
        if (encoded := self.used.get(key) or self.earlier.get(key)) is None:
            return None
        self.used[key] = encoded
        return msgspec.msgpack.decode(encoded, type=kind)

    def keep(self, key: str, value: T, kind: type[T]) -> None:
        """A value that would not come back the same, such as a tuple among settings, is not kept."""
        with suppress(TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError):
            encoded = msgspec.msgpack.encode(value)
            if msgspec.msgpack.decode(encoded, type=kind) == value:
                self.used[key] = encoded

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


def current_memo() -> Memo | None:
    return _in_use.get()


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """For a costly function of its arguments alone. Its annotation says how its result is decoded."""
    kind = get_type_hints(function)["return"]

    @wraps(function)
    def recalling(*arguments: P.args, **named: P.kwargs) -> T:
        if not (memo := _in_use.get()) or not (key := _key(function, [arguments, named])):
            return function(*arguments, **named)
        if (value := memo.recall(key, kind)) is None:
            memo.keep(key, value := function(*arguments, **named), kind)
        return value

    return recalling


def passes(check: Callable[[T], bool], value: T) -> bool:
    """For a search for credentials. Of a value that fails, not even a digest is kept."""
    if not (memo := _in_use.get()) or not (key := _key(check, value)):
        return check(value)
    if passed := key in memo.earlier or key in memo.used or check(value):
        memo.used[key] = _PASSED
    return passed


def _key(function: Callable[..., Any], arguments: object) -> str:
    """Empty where they cannot be encoded, as text that is not valid Unicode cannot."""
    try:
        return digest([function.__module__, function.__name__, arguments])
    except (TypeError, ValueError, OverflowError):
        return ""
