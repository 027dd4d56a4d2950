"""The state of one reading of a file, and the bounds on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graph.core.sql_types import Problem
from ingest.readers.dataframes.results import Script

MOST_STEPS = 500_000
"""Syntax nodes visited, and items handled."""
MOST_LOOP_STEPS = 50_000
"""After these, the rest of a loop is followed once, with its variable unknown."""
MOST_DEPTH = 30
"""Of calls and imports."""
MOST_ITEMS = 5_000
"""Of a list, or turns of a loop."""
MOST_CHARACTERS = 500_000
"""Of a string."""

State = dict[Any, Any] | list[Any]
Changes = dict[int, tuple[State, State]]
"""By the identity of a dict or list: it, and its contents at some other time."""


class NotUnderstood(Exception):
    """An operation cannot be followed. Its result is marked, and reading goes on."""


class TooMuch(Exception):
    """A bound is reached, and reading stops."""


class Raised(Exception):
    """The code raises an exception, or exits."""


FAULTS = (NotUnderstood, TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
"""What a handler raises when given arguments of a form that it does not know."""


class Guard(NamedTuple):
    """A condition that is only decided at run time."""

    condition: Any
    holds: bool
    line: int


class Output(NamedTuple):
    relation: Any
    name: str
    is_file: bool
    appends: bool
    line: int
    certain: bool
    """No condition stands before it."""
    by_position: bool
    guards: tuple[Guard, ...] = ()


@dataclass
class Run:
    dialect: str = ""
    load: Callable[[str], str | None] = lambda _: None
    """The text of a file of the repository, by its path."""
    line: int = 1
    steps: int = 0
    depth: int = 0
    carried: int = 0
    """Numbers the columns that hold a value from before its inputs were changed."""
    scope: Any = None
    """Of the call that is being made, for text that names variables."""
    views: dict[str, Any] = field(default_factory=dict)
    """Temporary views, by their names in lower case."""
    holes: dict[str, Any] = field(default_factory=dict)
    """The values that were formatted into strings, by the words that stand for them there."""
    text_lines: dict[str, int] = field(default_factory=dict)
    """Where each string of several lines begins in the file."""
    uncalled: dict[Any, Any] = field(default_factory=dict)
    """The file's functions and classes that nothing has called, by their syntax nodes."""
    called: set[Any] = field(default_factory=set)
    assumed: dict[int, Guard] = field(default_factory=dict)
    """The conditions of the open arms, by identity."""
    list_guards: list[Guard] = field(default_factory=list)
    """The conditions under which lists were changed. A list keeps the items of both arms."""
    asked: dict[Any, dict[str, int]] = field(default_factory=dict)
    """The columns that the code asks of each relation, with their lines."""
    widgets: dict[str, Any] = field(default_factory=dict)
    """A notebook's parameters, with their defaults."""
    used: dict[str, str] = field(default_factory=dict)
    """The `catalog` and `schema` that USE has named."""
    settings: list[tuple[str, str]] = field(default_factory=list)
    """As in `Lowering`."""
    reads: list[Any] = field(default_factory=list)
    """The relations of the tables, files and queries that are read."""
    outputs: list[Output] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _journals: list[tuple[int, Changes]] = field(default_factory=list)
    _born: dict[int, tuple[State, int]] = field(default_factory=dict)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise TooMuch(f"following it takes more than {MOST_STEPS:,} steps")

    def write(
        self,
        relation: Any,
        name: Any,
        *,
        is_file: bool = False,
        appends: bool = False,
        by_position: bool = False,
    ) -> None:
        name = name if is_file else self.qualified(name)
        guards = (*self.assumed.values(), *self.list_guards)
        self.outputs.append(
            Output(relation, name, is_file, appends, self.line, not self._journals, by_position, guards)
        )

    def use(self, name: str, kind: str = "schema") -> None:
        self.touch(self.used)
        self.used.update(zip((kind, "catalog"), name.split(".")[::-1], strict=False))

    def qualified(self, name: Any) -> Any:
        """A table's name, as far as USE completes it."""
        if not isinstance(name, str) or not name or not ("." in name or "schema" in self.used):
            return name
        outer = ("catalog", "schema")[: max(0, 2 - name.count("."))]
        return ".".join([*(self.used[each] for each in outer if each in self.used), name])

    @property
    def open_arms(self) -> int:
        return len(self._journals)

    def report(self, message: str) -> None:
        self.problems.append(Problem(self.line, message, hides_tables=True))

    def fresh(self, state: Any) -> Any:
        """Notes a new dict or list, which the arms that are now open need not undo."""
        if self._journals and isinstance(state, dict | list):
            self._born.setdefault(id(state), (state, self.steps))
        return state

    def touch(self, state: State) -> None:
        """Comes before any change to a dict or list, so that an arm of an `if` can be undone."""
        if self._journals:
            began, before = self._journals[-1]
            if id(state) not in before and self._born.get(id(state), (state, -1))[1] < began:
                before[id(state)] = (state, copy(state))

    @contextmanager
    def for_good(self) -> Iterator[None]:
        """What is done within is never undone, as a module is imported only once."""
        journals, self._journals = self._journals, []
        try:
            yield
        finally:
            self._journals = journals

    def attempt(self, arm: Callable[[], Any]) -> tuple[Any, Changes] | None:
        """Follows an arm and undoes it. Gives its result and what it changed, or None if it raises."""
        self.spend()
        before: Changes = {}
        self._journals.append((self.steps, before))
        try:
            return arm(), {key: (state, copy(state)) for key, (state, _) in before.items()}
        except Raised:
            return None
        finally:
            self._journals.pop()
            for state, contents in before.values():
                refill(state, contents)


def refill(state: State, contents: Any) -> None:
    state.clear()
    state.update(contents) if isinstance(state, dict) else state.extend(contents)


ACTIVE: ContextVar[Run] = ContextVar("run")


def active() -> Run:
    return ACTIVE.get()
