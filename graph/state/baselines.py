"""Whether a figure is out of line with its own history, allowing for weekdays and steady growth."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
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
    zone = timezone.get_default_timezone()
    values = [value for _, value in history]
    seasons = zip(*(_groups_of(moment, zone) for moment, _ in history), strict=True)
    fits = [
        fit
        for season, groups, own in zip(_SEASONS, seasons, _groups_of(at, zone), strict=True)
        if (fit := _fit(zip(groups, values, strict=True), own, season))
    ]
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


def _fit(history: Iterable[tuple[int, float]], group: int, season: str) -> tuple[float, float] | None:
    """The expected figure and its noise, from how well each past period was predicted by the others."""
    groups: dict[int, list[float]] = defaultdict(list)
    for each, value in history:
        groups[each].append(value)
    own = groups.get(group, [])
    if season != "none" and (len(own) < (2 if season == "weekday" else 1) or len(groups) < 2):
        return None
    usual = median(own[-RECENT:])
    errors = [
        abs(value - expected) * (abs(usual / expected) ** 0.5 if usual and expected else 1)
        for values in groups.values()
        if len(values) > 1
        for value, expected in zip(values, _medians_of_neighbours(values), strict=True)
    ]
    if len(errors) < min(MIN_HISTORY, sum(map(len, groups.values()))):
        return None
    errors.sort()
    # The median alone misses a season that was not allowed for; few points understate any noise.
    noise = max(MAD_TO_SIGMA * median(errors), errors[int(0.8 * (len(errors) - 1))] / 1.28)
    return usual, noise * (1 + 2 / len(errors))


def _medians_of_neighbours(values: list[float]) -> Iterator[float]:
    reach = RECENT // 2
    for index in range(len(values)):
        others = values[index - reach if index > reach else 0 : index] + values[index + 1 : index + 1 + reach]
        others.sort()
        count = len(others)
        yield others[count // 2] if count % 2 else (others[count // 2 - 1] + others[count // 2]) / 2


_SEASONS = ("none", "weekend", "weekday", "hour")


@lru_cache(maxsize=4096)
def _groups_of(moment: datetime, zone: tzinfo) -> tuple[int, ...]:
    """Its group in each of the seasons."""
    local = (moment + timedelta(minutes=1)).astimezone(zone)
    return 0, local.weekday() >= 5, local.weekday(), local.hour
