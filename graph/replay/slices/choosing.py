"""Shares an effect out among a column's values, and picks the smallest slice that explains the most."""

from math import isclose
from typing import NamedTuple

SEVERAL = "(several)"
"""The label of a key whose rows in a dimension disagree on it, as a snapshot's versions can."""
_MOST_TOGETHER = 3
_LEAST_EXPLAINED = 0.6
_LARGEST = 0.9
_LARGEST_OF_SEVERAL = 0.7
# Outside a slice, the number may move at this share of the rate at which all of it does.
_REST_MOVES = 0.4
_COST_OF_SIZE = 0.5
_COST_OF_A_VALUE = 0.08
# Against history, a slice that is gone is surer than one that has fallen.
_FOR_VANISHING = 0.2
_EVEN_WITHIN = 0.2


class Sums(NamedTuple):
    """A ratio's numerator and denominator, with the cause and without. A sum has only the first of each."""

    above: float
    below: float
    usual_above: float
    usual_below: float


class Value(NamedTuple):
    value: str | None
    name: str | None
    sums: Sums


class Tally(NamedTuple):
    """One column, as the warehouse added it up."""

    values: list[Value]
    """Those that moved most."""
    held: int
    """How many values it has in all."""
    sums: Sums
    gross: float
    """How far all of its values moved, whichever way."""


class Measuring(NamedTuple):
    effect: float | None
    """The cause's."""
    is_ratio: bool
    is_estimated: bool
    """It is held against earlier days, not against another world."""
    overlaps: bool
    """It counts distinct values, and one of those can be in several slices."""


class Share(NamedTuple):
    value: Value
    effect: float
    explained: float
    size: float
    """Its part of the number without the cause, or of a ratio's denominator."""
    now: float | None
    without: float | None
    whole: float
    """The effect of all the column's values."""
    fair: float
    """Its part of a change that is spread evenly. In an average, dear rows have more than others."""

    @property
    def has_vanished(self) -> bool:
        sums = self.value.sums
        return not sums.above and not sums.below and bool(sums.usual_above or sums.usual_below)


class Choice(NamedTuple):
    shares: list[Share]
    score: float


def adds_up(tally: Tally, whole: Tally, how: Measuring) -> bool:
    """Not so where a model counts groups that the column splits, or repeats a total for each value."""
    change = max(abs(whole.sums.above - whole.sums.usual_above), whole.gross)
    pairs = zip(tally.sums, whole.sums, strict=True)
    is_level = all(isclose(own, theirs, rel_tol=0.005, abs_tol=1e-9) for own, theirs in pairs)
    gap = (tally.sums.above - tally.sums.usual_above) - (whole.sums.above - whole.sums.usual_above)
    return how.overlaps or (is_level and (how.is_estimated or abs(gap) <= 0.05 * change + 1e-9))


def shares_of(tally: Tally, how: Measuring) -> list[Share]:
    """Those that moved the way of the whole first, the largest first. Empty where the whole did not move.

    A value's part of a ratio's change is how far its numerator moved, less what its denominator's move would
    have brought at the usual ratio. These parts add up to the change.
    """
    whole, level = tally.sums, 1.0
    if how.is_estimated and how.effect and whole.usual_above and not (how.is_ratio or how.overlaps):
        # Earlier days give each value's share. The cause's estimate gives the level of these days.
        level = max((whole.above - how.effect) / whole.usual_above, 0)
    if how.is_ratio and not (whole.below and whole.usual_below):
        return []
    ratio = whole.usual_above / whole.usual_below if how.is_ratio else 0

    def moved(sums: Sums) -> float:
        return sums.above - level * sums.usual_above - ratio * (sums.below - sums.usual_below)

    def size(sums: Sums) -> float:
        return abs(sums.usual_below if how.is_ratio else sums.usual_above)

    net = moved(whole)
    if abs(net) <= 1e-9 * max(abs(whole.above), abs(whole.usual_above)) or net * (how.effect or 0) < 0:
        return []
    is_scaled = how.is_ratio or (how.is_estimated and how.overlaps)
    scale = (how.effect / net if how.effect else 1 / (whole.below or 1)) if is_scaled else 1
    # Between two worlds, values that cancel each other explain nothing. Against history they are noise.
    explainable = net if how.is_estimated else tally.gross * net / abs(net)
    shares = []
    for each in tally.values:
        sums = each.sums
        now, without = (
            (_divided(sums.above, sums.below), _divided(sums.usual_above, sums.usual_below))
            if how.is_ratio
            else (sums.above, level * sums.usual_above)
        )
        part = size(sums) / size(whole) if size(whole) else 0
        if how.is_ratio:
            # Rows that the fault moved to a new value are not few just because it had none before.
            part = max(part, abs(sums.below / whole.below))
        fair = max(part, abs(sums.usual_above / whole.usual_above) if whole.usual_above else 0)
        explained = moved(sums) / explainable
        shares.append(Share(each, moved(sums) * scale, explained, part, now, without, net * scale, fair))
    return sorted(shares, key=lambda each: -each.explained)


def best_slice(shares: list[Share], held: int, how: Measuring) -> Choice | None:
    """One value or a few that explain most of the effect, while the other rows hardly move."""
    choices = []
    for count in range(1, min(_MOST_TOGETHER, len(shares), held - 1) + 1):
        some = shares[:count]
        if some[-1].value.value == SEVERAL:
            break
        explained, size = min(sum(e.explained for e in some), 1), sum(each.size for each in some)
        is_small = size <= (_LARGEST if count == 1 else _LARGEST_OF_SEVERAL)
        if (
            explained >= _LEAST_EXPLAINED
            and is_small
            and 1 - explained <= _REST_MOVES * (1 - sum(each.fair for each in some))
        ):
            score = explained - _COST_OF_SIZE * size - _COST_OF_A_VALUE * (count - 1)
            is_gone = how.is_estimated and all(each.has_vanished for each in some)
            choices.append(Choice(some, score + _FOR_VANISHING * is_gone))
    return max(choices, key=lambda each: each.score, default=None)


def unevenness(shares: list[Share]) -> float:
    """How much of the effect falls on values beyond their size."""
    return sum(max(each.explained - each.fair, 0) for each in shares)


def is_even(shares: list[Share]) -> bool:
    return unevenness(shares) <= _EVEN_WITHIN


def _divided(above: float, below: float) -> float | None:
    return above / below if below else None
