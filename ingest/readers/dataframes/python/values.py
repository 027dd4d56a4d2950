"""What a name can hold. Constants, lists, tuples and dicts stand for themselves; a set is a list."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, ClassVar, TypeVar

from ingest.readers.dataframes.python.run import FAULTS, NotUnderstood, active

Handler = Callable[..., Any]
_Handler = TypeVar("_Handler", bound=Handler)
Keywords = dict[str, Any]

SCALARS = (str, int, float, bytes, type(None), date, timedelta, Decimal, PurePosixPath)
HOLE = re.compile(r"__py_[0-9a-f]{10}__")
"""In a string, stands for a value that is only known at run time."""

_DATA_FREE = (sys.stdlib_module_names - {"csv", "json", "pickle"}) | {
    "dateutil",
    "numpy",
    "pandas",
    "pendulum",
    "pytz",
}

_FRAME_VERBS = ("select", "filter", "where", "with_columns", "group_by", "agg")

FUNCTIONS: dict[str, Handler] = {}
CONSTANTS: dict[str, Any] = {}
"""Both by dotted name, as imported."""
ADOPTERS: list[Callable[[Unknown, str], Value | None]] = []
"""Each may say what an unknown value is, from the attribute that is asked of it."""


def _registering(table: dict[str, Handler], names: Sequence[str]) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        table.update(dict.fromkeys(names, handler))
        return handler

    return register


def function(*names: str) -> Callable[[_Handler], _Handler]:
    return _registering(FUNCTIONS, names)


class Value:
    """An object of a library. What a hook does not know, it refuses with `NotUnderstood`."""

    methods: ClassVar[dict[str, Handler]] = {}
    getters: ClassVar[dict[str, Handler]] = {}
    holds_data: ClassVar[bool] = False
    is_frame: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.methods, cls.getters = {}, {}

    @classmethod
    def method(cls, *names: str) -> Callable[[_Handler], _Handler]:
        return _registering(cls.methods, names)

    @classmethod
    def getter(cls, *names: str) -> Callable[[_Handler], _Handler]:
        return _registering(cls.getters, names)

    @classmethod
    def handler(cls, name: str, table: str = "methods") -> Handler | None:
        return next(filter(None, (vars(each).get(table, {}).get(name) for each in cls.__mro__)), None)

    def attribute(self, name: str) -> Any:
        getter = self.handler(name, "getters")
        return getter(self) if getter else Method(self, name)

    def invoke(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        handler = self.handler(name)
        if handler is None:
            raise NotUnderstood
        return handler(self, *args, **kwargs)

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        return Unknown(name, self, args, kwargs)

    def set_attribute(self, name: str, value: Any) -> None:
        active().touch(vars(self))
        vars(self)["assigned"] = (name, value)

    def item(self, key: Any) -> Any:
        raise NotUnderstood

    def set_item(self, key: Any, value: Any) -> None:
        raise NotUnderstood

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        """`op` is the name of the operator's class in `ast`."""
        raise NotUnderstood

    def elements(self) -> list[Any] | None:
        return None

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        raise NotUnderstood

    def truth(self) -> bool | None:
        return None if self.holds_data else True

    def merged(self, condition: Any, other: Any) -> Any:
        """One value that is this if the condition holds, and else the other."""
        return NotImplemented

    def choose(self, then: Any, otherwise: Any) -> Any:
        """One value for two, with this as the condition."""
        return NotImplemented

    def snapshot(self) -> Any:
        """As it is now, whatever is later done to it in place."""
        return self

    def contents(self) -> Any:
        """What tells it from others of its class. Data is told apart by its SQL instead."""
        return () if self.holds_data else list(vars(self).values())


class Default(str):
    """A setting's default, which the run may override."""


class Perhaps(str):
    """The name of a column, picked by a test that the frame has it."""


class Method(Value):
    """An attribute that may turn out to be called."""

    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name

    def attribute(self, name: str) -> Any:
        return Unknown(self.name, self.owner).attribute(name)

    def set_item(self, key: Any, value: Any) -> None:
        if not isinstance(self.owner, Unknown):
            raise NotUnderstood
        self.owner.absorb(self.name, key, value)

    def truth(self) -> None:
        return None

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.owner.invoke(self.name, *args, **kwargs)
        except FAULTS:
            return self.owner.not_understood(self.name, args, kwargs)


class Unknown(Value):
    """The result of something that is not followed."""

    def __init__(self, label: str, *made_from: Any) -> None:
        self.label = label
        self.digest = digest(label)
        """Changes with the code that made it, and not with its layout or its variables' names."""
        self.sources: list[Value] = []
        """The frames and columns that went into it."""
        self.reads_clock = False
        self.is_fetched = False
        """It comes from a library's code, which may have read data of its own."""
        self.absorb(*made_from)
        first = made_from[0] if made_from else None
        if isinstance(first, Unknown) and first.sources:
            self.label = first.label  # What was lost first is what a reader needs to know.

    def absorb(self, *values: Any) -> None:
        seen = list(within(values))
        self.digest = digest(self.digest + "".join(map(_spelled, seen)))
        for each in seen:
            if isinstance(each, Unknown):
                self.sources += [source for source in each.sources if source not in self.sources]
                self.reads_clock |= each.reads_clock
                self.is_fetched |= each.is_fetched
            elif isinstance(each, Value) and each.holds_data:
                self.sources.append(each.snapshot())
        active().spend(len(self.sources))

    def keep_columns_as_code(self) -> None:
        """Expressions that were given to a frame name its columns, which no other frame need have."""
        columns: list[Any] = [each for each in self.sources if not each.is_frame and each.expr.reads]  # type: ignore[attr-defined]
        self.sources = [each for each in self.sources if each not in columns]
        self.absorb([(getattr(each, "name", ""), each.expr.words) for each in columns])

    def adopted(self, attribute: str) -> Value | None:
        return next(filter(None, (adopter(self, attribute) for adopter in ADOPTERS)), None)

    def attribute(self, name: str) -> Any:
        adopted = self.adopted(name)
        return adopted.attribute(name) if adopted else Method(self, name)

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        result = Unknown(name, self, args, kwargs)
        if name in _FRAME_VERBS:
            result.keep_columns_as_code()
        if name.startswith(("fit", "partial_fit", "train", "add", "append", "extend", "update")):
            self.absorb(result)
        return result

    def set_attribute(self, name: str, value: Any) -> None:
        self.absorb(name, value)

    def item(self, key: Any) -> Any:
        frame = self.adopted("pipe") if isinstance(key, list) and is_plain(key) else None
        return frame.item(key) if frame else super().item(key)

    def set_item(self, key: Any, value: Any) -> None:
        self.absorb(key, value)

    def truth(self) -> None:
        return None

    def contents(self) -> Any:
        return ()


class Presence(Unknown):
    """Whether a frame has a column, or lacks it."""

    def __init__(self, name: str, has: bool = True) -> None:
        super().__init__("a test for a column", name, has)
        self.name, self.has = name, has

    def operate(self, op: str, other: Any, reflected: bool) -> Any:
        return Presence(self.name, not self.has) if op == "Not" else super().operate(op, other, reflected)


class Turn(Unknown):
    """What the variable of a loop over something unknown holds."""

    stand_in: Any = None
    """The column of that name, once a frame is asked for it."""


class Imported(Value):
    """A dotted name in a module that is not the repository's."""

    def __init__(self, name: str) -> None:
        self.name = name

    def attribute(self, name: str) -> Any:
        return imported(f"{self.name}.{name}")

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.name in FUNCTIONS:
            return FUNCTIONS[self.name](*args, **kwargs)
        owner, _, name = self.name.rpartition(".")
        adopted = Unknown(owner).adopted(name)
        if adopted is None:
            raise NotUnderstood
        return adopted.invoke(name, *args, **kwargs)

    def not_understood(self, name: str, args: Sequence[Any], kwargs: Keywords) -> Any:
        made = Unknown(self.name.removeprefix("builtins."), name, args, kwargs)
        made.is_fetched |= self.name.partition(".")[0] not in _DATA_FREE
        return made

    def truth(self) -> None:
        return None


class Choice(Value):
    """One of two values, by a condition that is only known at run time."""

    def __init__(self, condition: Any, then: Any, otherwise: Any) -> None:
        self.condition, self.then, self.otherwise = condition, then, otherwise
        self.size: int = sum(each.size if isinstance(each, Choice) else 1 for each in (then, otherwise))

    def contents(self) -> Any:
        return self.condition, self.then, self.otherwise


def may_be_missing(name: Any) -> bool:
    """Whether the code only uses a column where it has found it to be there."""
    tests = active().assumed.values()
    return isinstance(name, Perhaps) or any(
        isinstance(test, Presence) and (test.name, test.has) == (name, holds) for test, holds, _ in tests
    )


def words(text: str) -> list[str]:
    return text.split()


def imported(name: str) -> Any:
    return CONSTANTS[name] if name in CONSTANTS else Imported(name)


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:10]


def within(value: Any) -> Iterator[Any]:
    """A value and all that it holds, each object once."""
    pending, seen = [value], {}
    while pending:
        each = pending.pop()
        active().spend()
        yield each
        if isinstance(each, str):
            pending += [active().holes.get(hole) for hole in HOLE.findall(each)]
        elif isinstance(each, list | tuple | dict | slice | Value) and id(each) not in seen:
            seen[id(each)] = each
            if isinstance(each, Value):
                pending.append(each.contents())
            elif isinstance(each, slice):
                pending += [each.start, each.stop, each.step]
            else:
                pending += each.items() if isinstance(each, dict) else each


def _spelled(value: Any) -> str:
    if isinstance(value, SCALARS):
        return repr(value)
    if isinstance(value, list | tuple | dict):
        return f"[{len(value)}"
    return value.digest if isinstance(value, Unknown) else type(value).__name__


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether all of it is known, so that Python's own operators can be used on it."""
    active().spend()
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return depth < 20 and all(is_plain(each, depth + 1) for each in parts)
    if isinstance(value, str | PurePosixPath):
        active().spend(len(str(value)) // 1000)
        return not HOLE.search(str(value))
    return isinstance(value, SCALARS)


def as_key(value: Any) -> Any:
    """Python hashes a tuple through all its depth, so only one of a known size may be a key."""
    if isinstance(value, tuple | list | dict) and not is_plain(value):
        raise NotUnderstood
    return value


def text_of(value: Any) -> str:
    """As `str` gives it, with a hole for what is not known."""
    if isinstance(value, SCALARS) or is_plain(value):
        return str(value)
    unknown = value if isinstance(value, Unknown) else Unknown("str", value)
    hole = f"__py_{unknown.digest}__"
    if hole in active().holes and unknown.sources != active().holes[hole].sources:
        hole = f"__py_{digest(f'{hole}{len(active().holes)}')}__"  # The same code, on other data.
    active().holes[hole] = unknown
    return hole
