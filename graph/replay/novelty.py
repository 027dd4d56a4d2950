"""Whether a difference between two worlds is the period's own, or one that every day has."""

from datetime import date
from statistics import median
from typing import NamedTuple

from graph.replay.forecast import Forecast
from graph.replay.replayer import Measured, Replayer

_LEAST_EARLIER = 3
_LONGEST_NEW_DAYS = 28
# A difference is new where it is this many times what nine in ten earlier days have at most.
_TIMES_THE_USUAL = 3


class Novelty(NamedTuple):
    is_new: bool
    is_known: bool
    """There are enough earlier days to tell."""
    since: date | None = None
    usual_share: float = 0
    """The difference on an ordinary day, as a share of the number without it."""


def novelty_of(replayer: Replayer, having: Measured, without: Measured) -> Novelty:
    window = replayer.window
    shares = {
        day: _share(replayer, having.by_day.get(day), without.by_day.get(day))
        for day in sorted(having.by_day.keys() | without.by_day.keys())
    }
    start = window.days[0]
    if not window.covers:
        # A total of all time is as wrong for last week's fault as for the period's.
        start = max((day for day, share in shares.items() if share and day <= start), default=start)
    earlier = [day for day in shares if day < start]
    own = {day: share for day, share in shares.items() if day >= start and share}
    size = max(map(abs, own.values()), default=0)
    if len(earlier) < _LEAST_EARLIER:
        return Novelty(True, False)
    background = list(earlier)
    while background and abs(shares[background[-1]]) * _TIMES_THE_USUAL > size > 0:
        background.pop()
    run = earlier[len(background) :]
    if not size or len(background) < _LEAST_EARLIER or (run and (start - run[0]).days > _LONGEST_NEW_DAYS):
        return Novelty(False, True, usual_share=median(shares[day] for day in earlier))
    sizes = sorted(abs(shares[day]) for day in background)
    is_new = sizes[int(0.9 * (len(sizes) - 1))] * _TIMES_THE_USUAL <= size
    return Novelty(is_new, True, min([*run, *own]), median(shares[day] for day in background))


def sigmas_from(replayer: Replayer, yardstick: Measured, *others: Measured) -> list[float] | None:
    """How far the yardstick's worst day is from its own history, and the others' from that history."""
    days = replayer.window.days
    forecast = Forecast({day: value for day, value in yardstick.by_day.items() if value is not None}, days[0])
    expected = {day: each for day in days if (each := forecast.at(day))}
    if not expected:
        return None
    return [
        max(abs(e.sigmas(each.by_day.get(day) or 0, 0.005 * abs(e.usual))) for day, e in expected.items())
        for each in (yardstick, *others)
    ]


def _share(replayer: Replayer, having: float | None, without: float | None) -> float:
    if replayer.same(having, without):
        return 0
    return ((having or 0) - without) / abs(without) if without else 1
