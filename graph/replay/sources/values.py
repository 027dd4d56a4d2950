"""Departures in what a source's columns hold."""

from collections.abc import Iterator
from statistics import fmean, median

from sqlglot import exp

from graph.probes.timing import is_temporal
from graph.replay.findings import amount, percent
from graph.replay.forecast import ENOUGH_DAYS
from graph.replay.results import Statistic
from graph.replay.sources.departures import (
    ODD_SIGMAS,
    OTHER_UNIT,
    SURE_SIGMAS,
    Departure,
    History,
    Shift,
    less,
    ratios,
)
from graph.replay.sources.profiles import Of, Series

_DRIFT_WEEKS = 8
_LEAST_DRIFT = 0.05


def blanks(history: History) -> Iterator[Departure]:
    source = history.source
    for name in source.on_path:
        column = history.profiler.value_of(source, name)
        nulls = less(source.rows, source.totals[Of.FILLED, name])
        tests: list[tuple[str, Series, exp.Expr]] = [("nulls", nulls, column.is_(exp.null()))]
        if name in source.amounts:
            number = exp.cast(column, "double")
            tests += [("zeros", source.totals[Of.ZEROS, name], number.eq(0))]
            tests += [("negative values", source.totals[Of.NEGATIVES, name], number < 0)]
        for word, counts, condition in tests:
            if rise := history.rise(counts):
                yield Departure(
                    f"more {word} in {name}",
                    f"{history.on(rise.days)}{percent(rise.value)} of its rows have {word} in {name}, "
                    f"where {percent(rise.usual)} is usual.",
                    rise.days,
                    # The latest rows have not been shipped or closed yet.
                    is_proven=rise.sigmas >= SURE_SIGMAS and not is_temporal(source.spec, name),
                    figure=(Statistic.NULL_SHARE if word == "nulls" else Statistic.SUM, name),
                    keeps_rows=True,
                    affected=condition,
                    affected_rows=counts,
                    since=rise.since,
                )


def outsized(history: History) -> Iterator[Departure]:
    source = history.source
    for name in source.amounts:
        largest = source.totals[Of.LARGEST, name]
        before = sorted(value for day, value in largest.items() if day < history.first)
        if len(before) < ENOUGH_DAYS or not (high := before[int(0.9 * (len(before) - 1))]):
            continue
        days = [day for day in history.days if largest[day] > max(OTHER_UNIT * high, 2 * before[-1])]
        if days and not ((shift := _mean_shift(history, name)) and abs(shift.value) > high):
            size = exp.Abs(this=exp.cast(history.profiler.value_of(source, name), "double"))
            yield Departure(
                f"outsized values in {name}",
                f"{history.on(days)}{name} reaches {amount(largest[days[-1]])}, where it had never passed "
                f"{amount(before[-1])}.",
                days,
                figure=(Statistic.SUM, name),
                keeps_rows=True,
                affected=size > before[-1],
            )


def means(history: History) -> Iterator[Departure]:
    for name in history.source.amounts:
        if shift := _mean_shift(history, name):
            is_usual_day = all(abs(history.count_sigmas(day)) < ODD_SIGMAS for day in shift.days)
            yield Departure(
                f"{name} is {'higher' if shift.value > shift.usual else 'lower'}",
                f"{history.on(shift.days)}{name} averages {amount(shift.value)}, where "
                f"{amount(shift.usual)} is usual.",
                shift.days,
                is_proven=shift.is_another_unit(OTHER_UNIT if is_usual_day else 20),
                figure=(Statistic.SUM, name),
                keeps_rows=is_usual_day,
                since=shift.since,
            )


def distinct_values(history: History, counted: set[str]) -> Iterator[Departure]:
    """The share of distinct values falls as a day gets busier, so only an ordinary day is judged."""
    totals = history.source.totals
    for name in sorted(name for name in counted if (Of.DISTINCT, name) in totals):
        shift = history.shift(totals[Of.DISTINCT, name], totals[Of.FILLED, name], ODD_SIGMAS)
        if shift and all(abs(history.count_sigmas(day)) < ODD_SIGMAS for day in shift.days):
            yield Departure(
                f"{'more' if shift.value > shift.usual else 'fewer'} distinct values of {name}",
                f"{history.on(shift.days)}It has {shift.value * 100:.0f} values of {name} in a hundred rows, "
                f"where {shift.usual * 100:.0f} are usual.",
                shift.days,
                figure=(Statistic.DISTINCT_KEYS, name),
                keeps_rows=True,
                since=shift.since,
            )


def drift(history: History) -> Iterator[Departure]:
    """A mean that was level for weeks, and has slid since, too slowly for any one day to stand out."""
    for name in history.source.amounts:
        daily = ratios(history.source.totals[Of.SUM, name], history.source.totals[Of.FILLED, name])
        if not (days := [day for day in history.days if day in daily]):
            continue
        weeks = [
            [v for day, v in daily.items() if (days[-1] - day).days // 7 == n] for n in range(_DRIFT_WEEKS)
        ]
        levels = [fmean(each) for each in weeks if len(each) == 7]
        if len(levels) < _DRIFT_WEEKS - 2 or not (old := median(levels[-3:])):
            continue
        moved, wobble = levels[0] / old - 1, (max(levels[-3:]) - min(levels[-3:])) / abs(old)
        if abs(moved) >= max(_LEAST_DRIFT, 5 * wobble) and 0.15 < (levels[1] / old - 1) / moved < 0.95:
            # The last day lies half a week beyond its week's mean.
            now = levels[0] + (levels[0] - levels[1]) * 3 / 7
            yield Departure(
                f"{name} has drifted {'up' if moved > 0 else 'down'}",
                f"{name} averaged {amount(old)} for weeks, and has since slid to {amount(now)}.",
                days,
                figure=(Statistic.SUM, name),
                keeps_rows=True,
                usual_factor=old / now if now else None,
            )


def _mean_shift(history: History, name: str) -> Shift | None:
    totals = history.source.totals
    return history.shift(totals[Of.SUM, name], totals[Of.FILLED, name], ODD_SIGMAS)
