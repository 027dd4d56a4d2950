"""How one node's columns differ between two versions."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from graph.core.sql_types import ANY
from graph.diff.meanings import Meaning, only_adds
from graph.diff.results import DifferenceKind as Is


class Version(NamedTuple):
    columns: dict[str, str]
    """Names and types, in order."""
    complete: bool
    meaning: Meaning
    dialect: str
    copied: set[str]
    """The columns that it takes from an input as they are, name and all."""
    reworked: set[str]
    """The columns that it computes from an input of the same name."""


class UnplacedDifference(NamedTuple):
    """A difference, before it is given its node and its place."""

    kind: Is
    summary: str
    column: str | None = None
    to: str | None = None
    alters: bool = False
    """The node's own values or rows can differ."""


def explains(found: list[UnplacedDifference], before: list[str], after: list[str]) -> bool:
    """Whether what was found accounts for an edit to code that is only partly traced."""
    if before == after or any(each.alters for each in found):
        return True
    return any(each.kind == Is.COLUMN_ADDED for each in found) and only_adds(before, after)


def renamed_columns(old: Version, new: Version) -> dict[str, str]:
    """New names to old: a column that is computed as before, or a stored one that keeps its place."""
    gone = [name for name in old.columns if name not in new.columns]
    come = [name for name in new.columns if name not in old.columns]
    if not gone or not come:
        return {}
    logic = {name: each for name in gone if any(each := old.meaning.columns.get(name, frozenset()))}
    pairs = [(a, b) for a in logic for b in come if logic[a] == new.meaning.columns.get(b)]
    pairs += [
        (a, b)
        for a, b in _in_the_same_place(list(old.columns), list(new.columns))
        if a in gone and b in come and a not in logic and b not in new.meaning.columns
        if not _retyped(old, new, a, b) or _likeness(a, b) > 0.6
    ]
    renames: dict[str, str] = {}
    for a, b in sorted(pairs, key=lambda pair: -_likeness(*pair)):
        if b not in renames and a not in renames.values():
            renames[b] = a
    return renames


def _in_the_same_place(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            yield from zip(old[start:end], new[new_start:new_end], strict=True)
        elif tag == "replace":
            yield from (
                (a, b) for a in old[start:end] for b in new[new_start:new_end] if _likeness(a, b) > 0.6
            )


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def column_differences(
    old: Version, new: Version, renames: dict[str, str], read: set[str]
) -> Iterator[UnplacedDifference]:
    """`read` is what others took from it before, where its columns were not all known."""
    now = {renames.get(name, name): name for name in new.columns}
    for name in old.columns:
        if name in now:
            yield from _kept(old, new, name, now[name])
        elif new.complete or (new.meaning.understood and name in old.meaning.columns.keys() - old.copied):
            yield UnplacedDifference(Is.COLUMN_DROPPED, f"{name} is dropped.", name)
    for name in (name for was, name in now.items() if was not in old.columns):
        if name in (read - new.copied) | new.reworked and ANY in old.meaning.columns:
            yield UnplacedDifference(
                Is.LOGIC, f"{name} is now computed, where a * passed it on.", name, alters=True
            )
        elif old.complete or name not in new.copied:
            yield UnplacedDifference(Is.COLUMN_ADDED, f"{name} is added.", name)
    order = [name for name in now if name in old.columns]
    if old.complete and new.complete and order != [name for name in old.columns if name in now]:
        yield UnplacedDifference(Is.COLUMNS_REORDERED, "Its columns come in another order.")
    yield from _star(old, new)


def _kept(old: Version, new: Version, was: str, now: str) -> Iterator[UnplacedDifference]:
    if was != now:
        yield UnplacedDifference(Is.COLUMN_RENAMED, f"{was} is renamed to {now}.", was, now)
    if _retyped(old, new, was, now):
        before, after = old.columns[was].lower(), new.columns[now].lower()
        yield UnplacedDifference(Is.COLUMN_RETYPED, f"{was} goes from {before} to {after}.", was, after)
    before_logic, after_logic = old.meaning.columns.get(was), new.meaning.columns.get(now)
    # A column that one version only passes on in a star has no logic of its own to compare.
    starred = ANY in (old if before_logic is None else new).meaning.columns and None in (
        before_logic,
        after_logic,
    )
    if before_logic != after_logic and not starred:
        yield UnplacedDifference(Is.LOGIC, f"{now} is computed differently.", was, alters=True)


def _star(old: Version, new: Version) -> Iterator[UnplacedDifference]:
    """For a star over a table whose columns are not known."""
    before, after = old.meaning.columns.get(ANY), new.meaning.columns.get(ANY)
    if before == after or not (old.meaning.understood and new.meaning.understood):
        return
    if before and after:
        yield UnplacedDifference(Is.LOGIC, "Its * passes on other columns.", ANY, alters=True)
    elif before:
        yield UnplacedDifference(
            Is.COLUMN_DROPPED, "Its * gives way to a list, so any other column is dropped.", ANY
        )
    else:
        yield UnplacedDifference(Is.COLUMN_ADDED, "A * now passes on columns that are not all known.", ANY)


def _retyped(old: Version, new: Version, was: str, now: str) -> bool:
    before, after = _type(old.columns[was], old.dialect), _type(new.columns[now], new.dialect)
    return bool(before and after) and before != after


@lru_cache(maxsize=1024)
def _type(name: str, dialect: str) -> str:
    """One spelling for `int4` and `integer`."""
    try:
        return name and exp.DataType.build(name, dialect=dialect).sql().lower()
    except (SqlglotError, ValueError):
        return "".join(name.lower().split())
