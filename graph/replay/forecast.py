"""What a daily figure's history leads one to expect, allowing for weekdays and for trend."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from statistics import fmean, median
from typing import NamedTuple

from graph.state.baselines import MAD_TO_SIGMA

ENOUGH_DAYS = 7
"""With fewer, only a gross departure shows, and nothing can be called usual."""
LEAST_DAYS = 2
_LEVEL_DAYS = 10
_OUTLIER_SIGMAS = 4
_LONGEST_FAULT_DAYS = 21
# Each way of grouping days, and how much better it must fit than no grouping.
_SEASONS: tuple[tuple[Callable[[date], int], float], ...] = (
    (lambda day: 0, 1),
    (lambda day: day.weekday() >= 5, 1.05),
    (date.weekday, 1.2),
)

Series = Mapping[date, float]


class Expected(NamedTuple):
    usual: float
    noise: float
    """A standard deviation."""

    def sigmas(self, value: float, least_noise: float = 0) -> float:
        noise = max(self.noise, least_noise, 1e-6 * abs(self.usual), 1e-12)
        return (value - self.usual) / noise


class _Fit(NamedTuple):
    group: Callable[[date], int]
    factors: dict[int, float]
    slope: float
    noise: float
    noise_by_weekend: dict[bool, float]
    misfit: float
    """The mean error but for the worst few. Unlike the noise, it shows one weekday in seven that is off."""


class Forecast:
    """Fitted to the days before `judged_from`. Each later day is expected from the usual ones before it.

    A `steady` figure, such as a mean or a share, has no reason to move, so a departure of it stays one for
    weeks. A volume settles at any level that lasts.
    """

    def __init__(self, series: Series, judged_from: date, steady: bool = False) -> None:
        self._points = sorted(series.items())
        history = [(day, value) for day, value in self._points if day < judged_from]
        if len(history) < 2 * ENOUGH_DAYS:
            # A long window at the start of a table's life: its own days are the best history there is.
            history = self._points[:-1] if len(self._points) > 2 * ENOUGH_DAYS else history
        self.days = len(history)
        fits = [(fit, cost) for group, cost in _SEASONS if (fit := _fit(history, group))]
        self._fit = min(fits, key=lambda pair: pair[0].misfit * pair[1])[0] if fits else None
        self._usual_points: list[tuple[date, float]] = []
        self.unusual: set[date] = set()
        run = 0
        for day, value in self._points:
            expected = (
                self.at(day) if (steady or day >= judged_from) and len(self._usual_points) > 4 else None
            )
            run = run + 1 if expected and abs(expected.sigmas(value)) > _OUTLIER_SIGMAS else 0
            if 0 < run <= _LONGEST_FAULT_DAYS:
                self.unusual.add(day)
            elif self._fit and (factor := self._fit.factors.get(self._fit.group(day), 1)):
                self._usual_points.append((day, value / factor))

    def at(self, day: date) -> Expected | None:
        fit, before = self._fit, [each for each in self._usual_points if each[0] < day][-_LEVEL_DAYS:]
        if not fit or self.days < LEAST_DAYS or len(before) < LEAST_DAYS:
            return None
        factor = fit.factors.get(fit.group(day), 1)
        usual = _level(before, day, fit.slope) * factor
        noise = max(fit.noise, fit.noise_by_weekend.get(day.weekday() >= 5, 0)) * abs(factor)
        if self.days < ENOUGH_DAYS:
            noise = max(noise, abs(usual) / self.days / 3)
        return Expected(usual, noise)

    def since(self, day: date) -> date:
        """The first of the unusual days that lead up to this one."""
        earlier = [each for each, _ in self._points if each < day]
        while earlier and earlier[-1] in self.unusual:
            day = earlier.pop()
        return day


def _fit(history: Sequence[tuple[date, float]], group: Callable[[date], int]) -> _Fit | None:
    groups: dict[int, list[float]] = {}
    for day, value in history:
        groups.setdefault(group(day), []).append(value)
    if not groups or (len(groups) > 1 and (min(map(len, groups.values())) < 2 or _changes_sign(history))):
        return None
    factors = dict.fromkeys(groups, 1.0)
    if len(groups) > 1:
        # Each day against the week around it, so that growth is not taken for a weekday's effect.
        ratios: dict[int, list[float]] = {}
        for place, (day, value) in enumerate(history):
            first = max(0, min(place - 3, len(history) - 7))
            week = [each for _, each in history[first : first + 7]]
            if level := sum(week) / len(week):
                ratios.setdefault(group(day), []).append(value / level)
        factors = {each: median(ratios.get(each, [1.0])) for each in groups}
    plain = [(day, value / factors[group(day)]) for day, value in history if factors[group(day)]]
    slope = _slope(plain)
    errors = [
        (day, abs(value - _level(plain[max(0, place - _LEVEL_DAYS) : place], day, slope)))
        for place, (day, value) in enumerate(plain)
        if place >= min(3, len(plain) - 1) and place
    ]
    if not errors:
        return None
    halves = {
        is_weekend: [e for day, e in errors if (day.weekday() >= 5) == is_weekend]
        for is_weekend in (True, False)
    }
    by_weekend = {half: _spread(each) for half, each in halves.items() if len(each) >= 6}
    sizes = sorted(each for _, each in errors)
    return _Fit(
        group, factors, slope, _spread(sizes), by_weekend, fmean(sizes[: len(sizes) - len(sizes) // 20])
    )


def _level(points: Sequence[tuple[date, float]], day: date, slope: float) -> float:
    return median(value + slope * (day - at).days for at, value in points)


def _slope(points: Sequence[tuple[date, float]]) -> float:
    """A day's growth, from days two weeks apart; zero unless most pairs agree on its direction."""
    lag = 14 if len(points) >= 28 else 7
    pairs = zip(points, points[lag:], strict=False)
    slopes = [(later - earlier) / (to - since).days for (since, earlier), (to, later) in pairs][-28:]
    agreeing = max(sum(each > 0 for each in slopes), sum(each < 0 for each in slopes))
    return median(slopes) if len(slopes) >= 5 and agreeing >= 0.8 * len(slopes) else 0


def _spread(errors: list[float]) -> float:
    """The median alone misses a heavy tail, and few points understate any noise."""
    errors = sorted(errors)
    return max(MAD_TO_SIGMA * median(errors), errors[int(0.8 * (len(errors) - 1))] / 1.28) * (
        1 + 2 / len(errors)
    )


def _changes_sign(history: Sequence[tuple[date, float]]) -> bool:
    return min(value for _, value in history) < 0 < max(value for _, value in history)
