"""Finds where along a sequence of worlds the number changes, in a few queries."""

from collections.abc import Callable
from typing import NamedTuple

from graph.replay.replayer import Measured, Replayer


class Jump(NamedTuple):
    """The number differs between the worlds `place` and `place + 1`."""

    place: int
    before: Measured
    after: Measured

    @property
    def failed(self) -> bool:
        return bool(self.before.error or self.after.error)


def jumps(replayer: Replayer, figure: Callable[[int], Measured], first: int, last: int) -> list[Jump]:
    """In order. A stretch whose ends agree is passed over, as is one whose ends both fail."""
    before, after = figure(first), figure(last)
    if first == last or agree(replayer, before, after):
        return []
    if last == first + 1:
        return [Jump(first, before, after)]
    middle = (first + last) // 2
    return jumps(replayer, figure, first, middle) + jumps(replayer, figure, middle, last)


def agree(replayer: Replayer, one: Measured, other: Measured) -> bool:
    if one.error or other.error:
        return bool(one.error and other.error)
    return replayer.same(one.value, other.value)
