"""Values that cannot be known here: a missing macro's output, a query's result, an unset variable.

Each is a string holding a marker, so it flows through a template like any other text.
`placeholders` then decides what stands in its place in the SQL.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MARKER = re.compile(r"zzunknown([0-9]+)zz", re.IGNORECASE)


@dataclass(frozen=True)
class Cause:
    why: str
    arguments: tuple[str, ...] = ()
    """Text given to the macro, which may name columns."""
    star: str = ""
    """Where it stands for the unlisted columns of a table: the SQL star that selects them."""
    like: str = ""
    """Where it is known to be no column: a SQL value of the same kind."""


class Unknowns:
    """All the markers of one project, and the guesses that the current template has needed."""

    def __init__(self) -> None:
        self._causes: list[Cause] = []
        self._numbers: dict[Cause, int] = {}
        self.guesses: list[str] = []
        self.contrary = False
        """Guess the other way, to learn whether the guesses matter."""

    def make(self, why: str, arguments: tuple[str, ...] = (), star: str = "", like: str = "") -> "Unknown":
        cause = Cause(why, arguments, star, like)
        if cause not in self._numbers:
            self._numbers[cause] = len(self._causes)
            self._causes.append(cause)
        unknown = Unknown(f"zzunknown{self._numbers[cause]}zz")
        unknown._all, unknown._cause = self, cause
        return unknown

    def derived(self, unknown: "Unknown") -> "Unknown":
        """Something computed from it, which is no longer simply a table's columns."""
        cause = unknown._cause
        return self.make(cause.why, cause.arguments, like=cause.like)

    def cause(self, marked: str) -> Cause | None:
        """Why the first marked value in some text is unknown."""
        found = MARKER.search(marked)
        if not found:
            return None
        number = int(found[1][:9])
        return self._causes[number] if number < len(self._causes) else Cause("not known")

    def guess(self, marked: str, likelier: bool) -> bool:
        if cause := self.cause(marked):
            self.guesses.append(cause.why)
        return likelier != self.contrary


class Unknown(str):
    _all: Unknowns
    _cause: Cause

    def __bool__(self) -> bool:
        return self._all.guess(self, True)

    def __iter__(self) -> Iterator[str]:
        """A loop over it runs once, on an unknown item."""
        yield self

    def __deepcopy__(self, memo: Any) -> "Unknown":
        return self


def is_marked(value: Any) -> bool:
    return isinstance(value, str) and MARKER.search(value) is not None


def known(value: Any) -> Any:
    """A setting without the parts of it that are unknown."""
    if isinstance(value, dict):
        return {key: known(item) for key, item in value.items() if not is_marked(item)}
    if isinstance(value, list | tuple):
        return [known(item) for item in value if not is_marked(item)]
    return None if is_marked(value) else value


def strings_in(values: Any) -> tuple[str, ...]:
    """The strings among a call's arguments, and in the lists among them."""
    flat = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    return tuple(item for item in flat if type(item) is str)
