"""Whether a figure is out of line with its own history, allowing for weekdays and steady growth."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from django.utils import timezone

MIN_HISTORY = 4
# Turns a median absolute deviation into a standard deviation, for normal noise.
MAD_TO_SIGMA = 1.4826
RECENT = 10
# As a share of the usual figure.
LEAST_NOISE = 0.01

Series = Sequence[tuple[datetime, float]]


class Deviation(NamedTuple):
    value: float
    usual: float
    sigmas: float
    """Signed: how many times the usual noise it lies from the usual."""
    of_growth: bool = False
    """The series only ever grows, so the figures are of what one period added."""

    @property
    def ratio(self) -> float | None:
        return self.value / self.usual if self.usual > 0 else None


def deviation_from(history: Series, at: datetime, value: float, counts: bool = False) -> Deviation | None:
    """How far a value lies from what its history predicts; None where the history cannot say."""
    if len(history) < MIN_HISTORY:
        # Too few periods to know the noise, so only a gross deviation counts.
        usual = median(each for _, each in history) if history else 0
        if not counts or usual < 20 or 0.6 * usual < value < 1.7 * usual:
            return None
        return Deviation(value, usual, (value - usual) / (0.1 * usual))
    if counts and accumulates(history):
        growth = [
            (later, (b - a) / _periods(earlier, later, history))
            for (earlier, a), (later, b) in pairwise(history)
        ]
        last_at, last = history[-1]
        added = (value - last) / _periods(last_at, at, history)
        # After a period that fell short, catching up is the return to normal.
        usual = median(each for _, each in growth)
        if added > usual > growth[-1][1] * 2:
            added = max(usual, added + growth[-1][1] - usual)
        return _against(growth, at, added, counts)._replace(of_growth=True)
    return _against(history, at, value, counts)


def accumulates(history: Series) -> bool:
    steps = [b - a for (_, a), (_, b) in pairwise(history)]
    rises, falls = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    # Noise can rise a few times running, but does not also grow by half.
    evident = rises >= 7 or (rises >= MIN_HISTORY and history[-1][1] > 1.5 * history[0][1])
    return evident and rises >= 0.75 * len(steps) and falls <= len(steps) // 10


def _periods(start: datetime, end: datetime, history: Series) -> float:
    step = median((b - a).total_seconds() for (a, _), (b, _) in pairwise(history))
    return max(1, round((end - start).total_seconds() / step)) if step else 1


def _against(history: Series, at: datetime, value: float, counts: bool) -> Deviation:
    """Uses whichever grouping of days has explained the history best."""
    fits = [fit for season in _SEASONS if (fit := _fit(history, at, season))]
    if len(history) < 2 * 7:
        # One week cannot show which grouping is right, so take the one in which the value is least unusual.
        tightest = min(noise for _, noise in fits)
        fits = [min((fit for fit in fits if fit[1] <= 1.6 * tightest), key=lambda fit: abs(value - fit[0]))]
    usual, noise = min(fits, key=lambda fit: fit[1] / fit[0] if fit[0] else fit[1])
    recent = [each for _, each in history[-RECENT:]]
    steady = sum(each == usual for each in recent) >= 0.7 * len(recent)
    floor = LEAST_NOISE * abs(usual)
    if counts:
        floor = 0.25 if steady else max(floor, min(abs(usual) ** 0.5, 2 * noise), 0.5)
    spread = max(noise, floor)
    if not spread:
        return Deviation(value, usual, 0 if value == usual else 99 if value > usual else -99)
    return Deviation(value, usual, (value - usual) / spread)


def _fit(history: Series, at: datetime, season: str) -> tuple[float, float] | None:
    """The expected figure and its noise, from how well each past period was predicted by the others."""
    groups: dict[object, list[float]] = {}
    for moment, value in history:
        groups.setdefault(_group(moment, season), []).append(value)
    own = groups.get(_group(at, season), [])
    if season != "none" and (len(own) < (2 if season == "weekday" else 1) or len(groups) < 2):
        return None
    usual = median(own[-RECENT:])
    errors = []
    for values in groups.values():
        for index, value in enumerate(values):
            if (
                others := values[max(0, index - RECENT // 2) : index]
                + values[index + 1 : index + 1 + RECENT // 2]
            ):
                expected = median(others)
                errors.append(
                    abs(value - expected) * (abs(usual / expected) ** 0.5 if usual and expected else 1)
                )
    if len(errors) < min(MIN_HISTORY, len(history)):
        return None
    errors.sort()
    # The median alone misses a season that was not allowed for; few points understate any noise.
    noise = max(MAD_TO_SIGMA * median(errors), errors[int(0.8 * (len(errors) - 1))] / 1.28)
    return usual, noise * (1 + 2 / len(errors))


_SEASONS = ("none", "weekend", "weekday", "hour")


def _group(moment: datetime, season: str) -> object:
    local = (moment + timedelta(minutes=1)).astimezone(timezone.get_default_timezone())
    return {"none": 0, "weekend": local.weekday() >= 5, "weekday": local.weekday(), "hour": local.hour}[
        season
    ]
