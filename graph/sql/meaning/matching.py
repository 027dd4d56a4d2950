"""How many rows each join finds, and the keys of the joined rows."""

from collections.abc import Iterable
from typing import NamedTuple

from graph.sql.meaning.equalities import (
    Pair,
    both_ways,
    equalities,
    fixed_by,
    null_safe_equalities,
    readings_of,
    with_uncast,
)
from graph.sql.meaning.joins import FromItem, JoinKind, Link
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Joined, Value

Key = tuple[Value, ...]

MOST_KEYS = 6


class Match(NamedTuple):
    on: list[Pair]
    """The left side's values, and the right side's that they equal."""
    to_one: bool
    """A row of the left finds at most one on the right."""
    from_one: bool
    """A row of the right is found by at most one on the left."""
    keys: list[Key]
    null_safe: list[Pair]
    """Those of `on` in which a null matches a null."""


def match(link: Link, left: list[Key], right: list[Key], select: Select) -> Match:
    conditions = link.conditions + (select.where if link.kind is JoinKind.INNER else [])
    pairs = [*link.shared, *equalities(conditions, select)]
    fixed = fixed_by(conditions + select.where, select)
    exact = _across(pairs, link, select)
    null_safe = _across(null_safe_equalities(conditions, select), link, select)
    loose = [pair for pair in null_safe if pair not in exact]
    on = exact + loose
    # Nulls match each other there, and a unique column may hold many.
    exact += [pair for pair in loose if len(link.right) == 1 and _is_never_null_in_its_table(pair[1])]
    left_free = without(left, fixed.union(*(with_uncast(one) for one, _ in exact)))
    right_free = without(right, fixed.union(*(with_uncast(other) for _, other in exact)))
    if link.picks_one:
        right_free = [()]
    if link.picks_one or any(each.lateral for each in link.right):
        left_free = left
    by_left, by_right = _product(left, right_free), _product(right, left_free)
    if link.kind is JoinKind.FULL:
        # A row with only a left side and one with only a right side must differ somewhere.
        sure = [key for key in left if key and all(map(_is_there, key))]
        keys = _product(sure, right)
    elif link.kind is JoinKind.INNER:
        keys = by_left + by_right
    else:
        keys = {JoinKind.LEFT: by_left, JoinKind.RIGHT: by_right}.get(link.kind, left)
    return Match(on, () in right_free, () in left_free, minimal(keys), null_safe)


def _across(pairs: list[Pair], link: Link, select: Select) -> list[Pair]:
    return [
        (one, other)
        for one, other in both_ways(pairs)
        if _is_of(other, link.right, select) and _is_of(one, link.left, select)
    ]


def _is_never_null_in_its_table(value: Value) -> bool:
    return isinstance(value, Joined) and is_never_null(value.inner, value.reading.rowset)


def without(keys: Iterable[Key], fixed: set[Value]) -> list[Key]:
    return [tuple(value for value in key if value not in fixed) for key in keys]


def minimal(keys: Iterable[Key]) -> list[Key]:
    """The keys in their order, less those that contain another key."""
    by_members: dict[frozenset[Value], Key] = {}
    for key in keys:
        by_members.setdefault(frozenset(key), tuple(dict.fromkeys(key)))
    kept = [key for members, key in by_members.items() if not any(other < members for other in by_members)]
    return kept[:MOST_KEYS]


def _product(one: list[Key], other: list[Key]) -> list[Key]:
    return [first + second for first in one for second in other]


def _is_of(value: Value, side: list[FromItem], select: Select) -> bool:
    readings = readings_of(value, select)
    return bool(readings) and readings.issubset(side)


def _is_there(value: Value) -> bool:
    if not isinstance(value, Joined) or not is_never_null(value.inner, value.reading.rowset):
        return False
    return len(value.reading.select.links) == 1
