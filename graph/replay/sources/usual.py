"""The number day by day once the replayed causes are undone, and what that history leads one to expect."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from math import sqrt
from typing import NamedTuple

from django.utils import timezone

from graph.compose.number import Adds
from graph.compose.rewrites import ByDay
from graph.replay.forecast import Expected, Forecast
from graph.replay.replayer import Measured, Replayer
from graph.replay.sources.profiles import Series
from graph.replay.windows import DAY, last_day, midnight
from graph.replay.worlds import World


class Days(NamedTuple):
    """How a window's days make its figure."""

    replayer: Replayer
    world: World
    """In it the number has a figure for each day, though its models add up by week or month."""
    value: float | None
    """For the whole window."""
    daily: Measured

    @property
    def over(self) -> list[date]:
        """The window's days that have ended. One that has not has fewer rows than it will."""
        window = self.replayer.window
        if window.hours:
            return window.days if self.replayer.period.end <= timezone.now() else []
        return [day for day in window.days if midnight(day + DAY) <= timezone.now()]

    def series(self, by_day: Mapping[date, float | None], is_sum: bool | None = None) -> Series:
        """A sum is zero on a day with no rows, from its first day on."""
        known = {day: value for day, value in by_day.items() if value is not None}
        window = self.replayer.window
        if not (self.replayer.adds is not Adds.NOT if is_sum is None else is_sum):
            return known
        first = min(
            (day for day, value in self.daily.by_day.items() if value is not None), default=window.end
        )
        return {day: known.get(day, 0) for day in (*window.history, *window.days) if day >= first}

    def effect(self, expected: Mapping[date, Expected]) -> Expected | None:
        """The window's figure, less what it would be if these days had theirs as expected."""
        actual, window = self.series(self.daily.by_day), self.replayer.window
        if not expected:
            return None
        noise = sqrt(sum(each.noise**2 for each in expected.values()))
        days = [day for day in actual if day >= window.days[0]]
        if self.replayer.adds is Adds.NOT:
            if not window.covers or any(day not in actual for day in expected):
                return None
            weights = {day: abs((self.daily.parts_by_day.get(day) or (0, 0))[1] or 1) for day in days}
            whole = sum(weights.values())
            gap = sum((actual[day] - each.usual) * weights[day] for day, each in expected.items()) / whole
            return Expected(gap, noise / len(days))
        total = sum(actual[day] for day in days)
        # A distinct count of several days is less than the days' counts together.
        is_loose = (
            self.replayer.adds is Adds.LOOSELY
            and total
            and window.covers
            and last_day(window.covers) <= window.days[-1]
        )
        if self.replayer.adds is Adds.LOOSELY and not window.covers:
            return None
        scale = (self.value or 0) / total if is_loose else 1
        return Expected(
            sum(actual.get(day, 0) - each.usual for day, each in expected.items()) * scale, noise * scale
        )

    def usual(self) -> Expected | None:
        days = self.over
        series = self.series(self.daily.by_day)
        forecast = Forecast(series, self.replayer.window.days[0])
        expected = {day: each for day in days if (each := forecast.at(day))}
        if self.replayer.adds is Adds.NOT:
            if len(self.replayer.window.days) == 1 and self.replayer.window.covers:
                return next(iter(expected.values()), None)
            expected = {day: each for day, each in expected.items() if day in series}
        gap = self.effect(expected)
        return Expected((self.value or 0) - gap.usual, gap.noise) if gap else None

    def usual_part(self, place: int, value: float | None) -> float | None:
        series = self.series(
            {day: parts[place] for day, parts in self.daily.parts_by_day.items()}, is_sum=True
        )
        forecast, days = Forecast(series, self.replayer.window.days[0]), self.over
        expected = {day: each.usual for day in days if (each := forecast.at(day))}
        if not expected or not self.replayer.window.covers:
            return None
        total = sum(each for day, each in series.items() if day >= self.replayer.window.days[0])
        usual = total + sum(each - series.get(day, 0) for day, each in expected.items())
        return usual * (value / total if value and total else 1)


def days_of(replayer: Replayer, clean: World, stored: Measured) -> Days:
    purpose = "read the number's history"
    whole = stored if clean == World() else replayer.compare([clean], purpose)[0]
    if not replayer.stored_unit[0]:
        return Days(replayer, clean, whole.value, whole)
    if not replayer.has_days:
        return Days(replayer, clean, whole.value, Measured())
    models = [key for key in replayer.pipeline.flows if key not in replayer.pipeline.stopped]
    world = replace(clean, rewrites=(*clean.rewrites, *map(ByDay, models)))
    return Days(replayer, world, whole.value, replayer.compare([world], purpose)[0])
