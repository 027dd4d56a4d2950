"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from graph.core.sql_types import Clue, HazardVariant
from graph.sql.meaning.reach import Part, Reach

TOO_HIGH, TOO_LOW, EMPTY = "too-high", "too-low", "empty"
STALE, UNSTABLE, DISAGREES = "stale", "unstable", "disagrees"


class Occurrence(NamedTuple):
    """Reads as "subject (line 14) effect". Those that differ only in their line become one note."""

    part: Part
    """The value, or the rowset's rows, that it spoils."""
    line: int
    subject: str
    effect: str
    quiet: bool = False
    table: str = ""
    key: tuple[str, ...] = ()
    also: tuple[Part, ...] = ()
    """Further parts that it spoils. The fields below become the `Hazard` fields of the same names."""
    variant: HazardVariant = HazardVariant.NONE
    about: tuple[str, ...] = ()
    unchecked_ending: str = ""
    clues: tuple[Clue, ...] = ()


def clues_where(facts: Mapping[Clue, object]) -> tuple[Clue, ...]:
    return tuple(clue for clue, holds in facts.items() if holds)


class Rule(NamedTuple):
    name: str
    symptoms: tuple[str, ...]
    find: Callable[[Reach], Iterable[Occurrence]]
    explanation: str
    bad: str
    """PostgreSQL on which it fires."""
    good: str
    """The same, rewritten so that it stays silent."""
