"""The ways in which a source's days can depart from its history.

Trade swings a source's volume, so more or fewer rows alone prove nothing. A fault shows in its shape: nulls
where there were none, a segment that is always there and is not, amounts in another unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from math import sqrt
from statistics import median

from sqlglot import exp

from graph.core.local_time import day as day_words
from graph.core.words import listed
from graph.replay.findings import amount, percent, spelled
from graph.replay.forecast import ENOUGH_DAYS, Expected, Forecast
from graph.replay.results import Segment, Statistic
from graph.replay.sources.profiles import HOUR, Of, Profiler, Series, Source, Tally
from graph.replay.windows import midnight

USUAL_SIGMAS = 2.5
ODD_SIGMAS = 4
SURE_SIGMAS = 6
# No price changes by this much overnight, and every change of unit does.
OTHER_UNIT = 3
# With fewer rows expected, none at all can be chance.
SURELY_SOME = 15


@dataclass
class Departure:
    headline: str
    message: str
    days: list[date]
    is_proven: bool
    figure: tuple[Statistic | None, str] = (Statistic.ROWS, "")
    keeps_rows: bool = False
    """The source has as many rows as it should."""
    affected: exp.Expr | None = None
    """True of the rows that are wrong, or of those like the ones that are missing."""
    affected_rows: Series = field(default_factory=dict)
    controls: list[Series] = field(default_factory=list)
    """Other figures that the number follows, and that the fault left alone."""
    segment: Segment | None = None
    since: date | None = None
    is_empty: bool = False
    is_certain: bool = False
    """The rows are surely missing, however loosely their part of the number can be estimated."""
    usual_factor: float | None = None
    """For a slow drift, which no forecast shows: the level before it, against the window's."""


class Departures:
    def __init__(
        self, source: Source, others: list[Source], profiler: Profiler, days: list[date], counted: set[str]
    ) -> None:
        """`days` are those of the window that are over, and `counted` the columns of a distinct count."""
        self._source, self._others, self._profiler, self._counted = source, others, profiler, counted
        self._days = [day for day in days if day in source.rows]
        self._first = days[0]
        self.volume = Forecast(source.rows, self._first)
        # A basket's id has rows on one day. A segment is a label that keeps coming back.
        self._segments = {
            column: {
                label: each
                for label, each in mix.items()
                if 2 * sum(map(bool, each.rows.values())) > len(each.rows)
            }
            for column, mix in source.mixes.items()
        }

    def __iter__(self) -> Iterator[Departure]:
        """The most telling first."""
        tests = (
            self._empty, self._blanks, self._units_of_segments, self._missing_segments, self._outliers,
            self._means, self._distinct, self._shares_of_segments, self._volume, self._drift,
        )  # fmt: skip
        found = [each for test in tests for each in test()]
        return iter(sorted(found, key=lambda each: not each.is_proven))

    def volume_sigmas(self, day: date) -> float:
        return _count_sigmas(self._source.rows[day], self.volume.at(day))

    def _empty(self) -> Iterator[Departure]:
        rows, parent = self._source.rows, self._source.parent
        usual = {day: each.usual for day in self._days if not rows[day] and (each := self.volume.at(day))}
        days = [day for day in usual if usual[day] >= 3 and (not parent or parent.source.rows.get(day))]
        if days:
            has_gaps = any(
                not count
                for day, count in rows.items()
                if day < self._first and day.weekday() == days[-1].weekday()
            )
            is_sure = usual[days[-1]] >= SURELY_SOME and not has_gaps and self.volume.days >= ENOUGH_DAYS
            message = f"{self._on(days)}It has no rows, where about {usual[days[-1]]:,.0f} are usual."
            yield Departure(
                "no rows",
                message,
                days,
                is_sure,
                controls=self._usual_others(days),
                is_empty=True,
                is_certain=True,
            )

    def _blanks(self) -> Iterator[Departure]:
        source = self._source
        for name in source.on_path:
            column = self._profiler.value_of(source, name)
            nulls = {day: rows - source.totals[Of.FILLED, name][day] for day, rows in source.rows.items()}
            kinds: list[tuple[str, Series, exp.Expr]] = [("nulls", nulls, column.is_(exp.null()))]
            if name in source.amounts:
                number = exp.cast(column, "double")
                kinds += [("zeros", source.totals[Of.ZEROS, name], number.eq(0))]
                kinds += [("negative values", source.totals[Of.NEGATIVES, name], number < 0)]
            for word, counts, condition in kinds:
                if rise := share_rise(counts, source.rows, self._days, self._first):
                    days, sigmas, usual, since = rise
                    share = counts[days[-1]] / source.rows[days[-1]]
                    yield Departure(
                        f"more {word} in {name}",
                        f"{self._on(days)}{percent(share)} of its rows have {word} in {name}, where {percent(usual)} is usual.",
                        days, sigmas >= SURE_SIGMAS and share >= 3 * usual, (Statistic.NULL_SHARE, name), True, condition, counts, since=since,
                    )  # fmt: skip

    def _units_of_segments(self) -> Iterator[Departure]:
        if not self._source.amounts:
            return
        name, found = self._source.amounts[0], []
        for column, mix in self._segments.items():
            shifts = {
                label: shift
                for label, each in mix.items()
                if (shift := self._shift(each.total, each.rows, SURE_SIGMAS))
            }
            if not shifts or not (days := sorted({day for days, *_ in shifts.values() for day in days})):
                continue
            rows, totals = _added(mix, list(shifts))
            rest = _less(self._source.totals[Of.SUM, name], totals), _less(self._source.rows, rows)
            _, value, usual, _ = next(iter(shifts.values()))
            moved = self._shift(*rest, 0)
            is_alone = moved and abs(moved[1] - moved[2]) * abs(usual) * 3 < abs(value - usual) * abs(
                moved[2]
            )
            # One huge row moves the mean of every segment that it is in.
            largest = self._source.totals[Of.LARGEST, name][days[-1]]
            if is_alone and abs(totals[days[-1]]) > 3 * min(largest, abs(totals[days[-1]]) * (value > usual)):
                found.append((sum(rows[day] for day in days), column, shifts, days, rows))
        for _, column, shifts, days, rows in sorted(found, key=lambda each: each[0])[:1]:
            _, value, usual, since = next(iter(shifts.values()))
            words = f"{name} averages {amount(value)}, where {amount(usual)} is usual"
            departure = self._of_segment(
                column,
                list(shifts),
                rows,
                days,
                f"{name} is {'higher' if value > usual else 'lower'} in one segment",
                words,
            )
            departure.is_proven = _is_another_unit(value, usual) and sum(rows[day] for day in days) >= 5
            departure.keeps_rows, departure.figure, departure.since = True, (Statistic.SUM, name), since
            yield departure

    def _missing_segments(self) -> Iterator[Departure]:
        found = []
        for column, mix in self._segments.items():
            for day in (day for day in self._days if self._source.rows[day]):
                gone = [
                    label
                    for label, each in mix.items()
                    if not each.rows[day] and self._is_regular(each.rows, day, column)
                ]
                rows, _ = _added(mix, gone) if gone else ({}, {})
                expected = Forecast(rows, self._first).at(day) if gone else None
                if expected and expected.usual >= SURELY_SOME / 2:
                    found.append((expected, column, gone, rows, day))
        if found:
            (usual, noise), column, gone, rows, day = max(
                found, key=lambda each: each[0].usual * (0.8 if each[1] == HOUR else 1)
            )
            days = [each for each in self._days if not rows[each] and self._source.rows[each]]
            rest = _less(self._source.rows, rows)
            rest_sigmas = _count_sigmas(rest[day], Forecast(rest, self._first).at(day))
            headline = "hours with no rows" if column == HOUR else "a segment has no rows"
            departure = self._of_segment(
                column, gone, rows, days, headline, f"there are no rows, where about {usual:,.0f} are usual"
            )
            departure.is_certain = True
            departure.is_proven = usual >= max(SURELY_SOME, 3 * noise) and abs(rest_sigmas) < 3
            if column == HOUR:
                # Shops open late and close early on holidays, but do not close for hours in between.
                held = [int(label or 0) for label, each in self._source.mixes[HOUR].items() if each.rows[day]]
                lost = sorted(int(label or 0) for label in gone)
                is_one_gap = lost[-1] - lost[0] == len(lost) - 1 and not set(held) & set(
                    range(lost[0], lost[-1])
                )
                busy = sum(
                    each.rows[day]
                    for label, each in self._source.mixes[HOUR].items()
                    if int(label or 0) > lost[-1]
                )
                departure.is_proven &= (
                    is_one_gap and min(held) < lost[0] and 0.15 < busy / self._source.rows[day] < 0.85
                )
            # Where the rest grew by as much, the rows were given another label or another time.
            departure.keeps_rows = abs(self.volume_sigmas(day)) < 1 and rest_sigmas > ODD_SIGMAS
            departure.affected = None if departure.keeps_rows else departure.affected
            yield departure

    def _is_regular(self, rows: Series, day: date, column: str) -> bool:
        """Whether the segment has had rows on all such days of late, and has not been gone for long."""
        before = [each for each in rows if each < min(day, self._first) and self._source.rows[each]]
        while before and not rows[before[-1]] and (day - before[-1]).days <= 3:
            before.pop()
        alike = [each for each in before[-28:] if (each.weekday() >= 5) == (day.weekday() >= 5)]
        return (
            len(before) >= ENOUGH_DAYS
            and bool(alike)
            and sum(not rows[each] for each in alike) <= (len(alike) / 4 if column == HOUR else 0)
        )

    def _outliers(self) -> Iterator[Departure]:
        for name in self._source.amounts:
            largest = self._source.totals[Of.LARGEST, name]
            before = sorted(value for day, value in largest.items() if day < self._first)
            ceiling = OTHER_UNIT * before[int(0.9 * (len(before) - 1))] if len(before) >= ENOUGH_DAYS else 0
            days = [day for day in self._days if largest[day] > ceiling > 0 and largest[day] > 2 * before[-1]]
            shift = self._shift(
                self._source.totals[Of.SUM, name], self._source.totals[Of.FILLED, name], ODD_SIGMAS
            )
            if days and not (shift and abs(shift[1]) > ceiling / OTHER_UNIT):
                value = exp.Abs(this=exp.cast(self._profiler.value_of(self._source, name), "double"))
                message = f"{self._on(days)}{name} reaches {amount(largest[days[-1]])}, where it had never passed {amount(before[-1])}."
                yield Departure(
                    f"outsized values in {name}",
                    message,
                    days,
                    False,
                    (Statistic.SUM, name),
                    True,
                    value > ceiling / 2,
                )

    def _means(self) -> Iterator[Departure]:
        for name in self._source.amounts:
            if shift := self._shift(
                self._source.totals[Of.SUM, name], self._source.totals[Of.FILLED, name], ODD_SIGMAS
            ):
                days, value, usual, since = shift
                is_usual_day = all(abs(self.volume_sigmas(day)) < ODD_SIGMAS for day in days)
                yield Departure(
                    f"{name} is {'higher' if value > usual else 'lower'}",
                    f"{self._on(days)}{name} averages {amount(value)}, where {amount(usual)} is usual.",
                    days, _is_another_unit(value, usual) and (is_usual_day or _is_another_unit(value, usual, 20)),
                    (Statistic.SUM, name), is_usual_day, since=since,
                )  # fmt: skip

    def _distinct(self) -> Iterator[Departure]:
        for name in self._counted.intersection(self._source.on_path):
            shift = self._shift(
                self._source.totals[Of.DISTINCT, name], self._source.totals[Of.FILLED, name], ODD_SIGMAS
            )
            swollen = self._swollen(name)
            if swollen:
                label, rows, days = swollen
                words = f"there are {rows[days[-1]]:,.0f} rows, which is far more than usual"
                departure = self._of_segment(
                    name, [label], rows, days, f"one value of {name} stands for many", words
                )
                departure.is_proven, departure.keeps_rows = (
                    rows[days[-1]] >= SURELY_SOME and bool(shift),
                    True,
                )
                departure.figure = (Statistic.DISTINCT_KEYS, name)
                yield departure
            elif shift and all(abs(self.volume_sigmas(day)) < ODD_SIGMAS for day in shift[0]):
                days, value, usual, since = shift
                message = f"{self._on(days)}It has {value * 100:.0f} values of {name} in a hundred rows, where {usual * 100:.0f} are usual."
                headline = f"{'more' if value > usual else 'fewer'} distinct values of {name}"
                yield Departure(
                    headline, message, days, False, (Statistic.DISTINCT_KEYS, name), True, since=since
                )

    def _swollen(self, name: str) -> tuple[str | None, Series, list[date]] | None:
        """A placeholder such as 'guest' has many times the rows that any one value had before."""
        mix = self._source.mixes.get(name, {})
        most = max(
            (rows for each in mix.values() for day, rows in each.rows.items() if day < self._first), default=0
        )
        for label, each in mix.items():
            if days := [day for day in self._days if each.rows[day] >= max(3 * most, 5)]:
                return label, each.rows, days
        return None

    def _shares_of_segments(self) -> Iterator[Departure]:
        found = []
        for column, mix in self._segments.items():
            for label, (rows, _) in mix.items() if column != HOUR else ():
                rest, own = _less(self._source.rows, rows), Forecast(rows, self._first)
                shares = Forecast(_ratios(rows, self._source.rows), self._first)
                for day in (day for day in self._days if rows[day] and rest[day]):
                    expected, total = shares.at(day), self._source.rows[day]
                    sigmas = (
                        expected.sigmas(rows[day] / total, _binomial(expected.usual, total))
                        if expected
                        else 0
                    )
                    own_sigmas = _count_sigmas(rows[day], own.at(day))
                    if (
                        expected
                        and max(expected.usual * total, rows[day] / 3) >= SURELY_SOME / 2
                        and abs(sigmas) >= ODD_SIGMAS
                        and own_sigmas * sigmas > 0
                        and abs(own_sigmas) >= USUAL_SIGMAS
                    ):
                        found.append((abs(own_sigmas), column, label, day, expected.usual))
        for _, column, label, day, usual in sorted(found, key=lambda each: -each[0])[:2]:
            rows = self._source.mixes[column][label].rows
            days = sorted({each[3] for each in found if each[1:3] == (column, label)})
            share = rows[day] / self._source.rows[day]
            words = f"there are {percent(share)} of the rows, where {percent(usual)} is usual"
            departure = self._of_segment(
                column,
                [label],
                rows,
                days,
                f"a segment has {'more' if share > usual else 'fewer'} rows",
                words,
            )
            rest = _less(self._source.rows, rows)
            if (
                abs(self.volume_sigmas(day))
                < abs(_count_sigmas(rest[day], Forecast(rest, self._first).at(day))) - 1
            ):
                departure.headline, departure.keeps_rows, departure.affected = (
                    f"the mix of {column} changed",
                    True,
                    None,
                )
            yield departure

    def _volume(self) -> Iterator[Departure]:
        rows, parent = self._source.rows, self._source.parent
        if parent:
            if shift := self._shift(rows, parent.source.rows, ODD_SIGMAS):
                days, value, usual, since = shift
                message = f"{self._on(days)}It has {value:.3g} rows for each in {parent.source.spec.title}, where {usual:.3g} is usual."
                headline = f"{'more' if value > usual else 'fewer'} rows for its parents"
                yield Departure(headline, message, days, False, controls=[parent.source.rows], since=since)
            return
        sigmas = {day: self.volume_sigmas(day) for day in self._days if rows[day]}
        worst = max(sigmas, key=lambda day: abs(sigmas[day]), default=None)
        if worst and abs(sigmas[worst]) >= USUAL_SIGMAS and (expected := self.volume.at(worst)):
            days = [
                day
                for day, each in sigmas.items()
                if each * sigmas[worst] > 0 and abs(each) >= max(USUAL_SIGMAS, abs(sigmas[worst]) / 2)
            ]
            message = (
                f"{self._on([worst])}It has {rows[worst]:,.0f} rows, where about {expected.usual:,.0f} are usual. "
                "A real swing in trade would look the same."
            )
            yield Departure(
                f"{'more' if sigmas[worst] > 0 else 'fewer'} rows",
                message,
                days,
                False,
                controls=self._usual_others(days),
            )

    def _drift(self) -> Iterator[Departure]:
        """A mean that was level for weeks, and has slid since, too slowly for any one day to stand out."""
        for name in self._source.amounts:
            means = _ratios(self._source.totals[Of.SUM, name], self._source.totals[Of.FILLED, name])
            days = [day for day in self._days if day in means]
            weeks = (
                [
                    [v for at, v in means.items() if 0 <= (days[-1] - at).days - 7 * back < 7]
                    for back in range(8)
                ]
                if days
                else []
            )
            levels = [sum(each) / 7 for each in weeks if len(each) == 7]
            if len(levels) < 6 or not (old := median(levels[-3:])):
                continue
            moved, wobble = levels[0] / old - 1, (max(levels[-3:]) - min(levels[-3:])) / abs(old)
            is_gradual = 0.15 < (levels[1] / old - 1) / moved < 0.95 if moved else False
            if abs(moved) >= max(0.05, 5 * wobble) and is_gradual:
                # The last day lies half a week beyond its week's mean.
                now = levels[0] + (levels[0] - levels[1]) * 3 / 7
                message = f"{name} averaged {amount(old)} for weeks, and has since slid to {amount(now)}."
                headline = f"{name} has drifted {'up' if moved > 0 else 'down'}"
                yield Departure(
                    headline, message, days, False, (Statistic.SUM, name), True, usual_factor=old / now
                )

    def _shift(
        self, totals: Series, rows: Series, least_sigmas: float
    ) -> tuple[list[date], float, float, date] | None:
        """The days on which a mean departs, its value and the usual on the worst of them, and when that began."""
        means = _ratios(totals, rows)
        forecast, typical = Forecast(means, self._first, steady=True), median(rows.values()) if rows else 0
        found = {}
        for day in self._days:
            if day in means and (expected := forecast.at(day)):
                # The mean of fewer rows is noisier.
                least = max(expected.noise * sqrt(typical / rows[day]), 0.002 * abs(expected.usual))
                if abs(sigmas := expected.sigmas(means[day], least)) >= least_sigmas:
                    found[day] = abs(sigmas), expected.usual
        worst = max(found, key=lambda day: found[day], default=None)
        return (list(found), means[worst], found[worst][1], forecast.since(min(found))) if worst else None

    def _of_segment(
        self, column: str, labels: list[str | None], rows: Series, days: list[date], headline: str, words: str
    ) -> Departure:
        label = self._profiler.label(self._source, column)
        known = [each for each in labels if each is not None]
        tests = ([label.isin(*known)] if known else []) + ([label.is_(exp.null())] if None in labels else [])
        if column == HOUR:
            where = f"In the hours {listed(sorted(known, key=int), most=6)}"
        else:
            where = f"Where {column} is {listed(map(spelled, labels)).replace(' and ', ' or ')}"
        message = f"{self._on(days)}{where}, {words}."
        segment = (
            Segment(self._source.spec.ref, column, labels[0], message)
            if column != HOUR and len(labels) == 1
            else None
        )
        return Departure(
            headline, message, days, False, (None, column), False, exp.or_(*tests), rows, segment=segment
        )

    def _usual_others(self, days: list[date]) -> list[Series]:
        others = [each for each in self._others if each is not self._source and each.rows]
        others = [each for each in others if not each.parent or each.parent.source is not self._source]
        forecasts = [(each, Forecast(each.rows, self._first)) for each in others[:4]]
        return [
            each.rows
            for each, forecast in forecasts
            if all(abs(_count_sigmas(each.rows.get(day, 0), forecast.at(day))) < USUAL_SIGMAS for day in days)
        ]

    def _on(self, days: list[date]) -> str:
        return on_days(days, self._days)


def on_days(days: list[date], window: list[date]) -> str:
    return f"On {listed(day_words(midnight(each)) for each in days)}: " if len(window) > 1 else ""


def share_rise(
    counts: Series, rows: Series, days: list[date], first: date
) -> tuple[list[date], float, float, date] | None:
    """The days on which a kind of row is far commoner than usual, the sigmas and usual share of the last, and when that began."""
    if not any(counts.get(day) for day in days):
        return None
    shares = _ratios(counts, rows)
    forecast, found = Forecast(shares, first, steady=True), {}
    for day in days:
        if day in shares and (expected := forecast.at(day)):
            # What is rare has a median of zero, and its mean says how rare.
            quiet = [each for each in shares if each < first and each < forecast.since(day)]
            mean = sum(counts[each] for each in quiet) / (sum(rows[each] for each in quiet) or 1)
            most = max((shares[each] for each in quiet), default=0)
            usual = max(expected.usual, mean)
            sigmas = expected._replace(usual=usual).sigmas(shares[day], _binomial(usual, rows[day]))
            if sigmas >= ODD_SIGMAS and counts[day] >= 2:
                found[day] = sigmas if shares[day] > 1.5 * most else ODD_SIGMAS, usual
    return (list(found), *found[max(found)], forecast.since(min(found))) if found else None


def _binomial(share: float, rows: float) -> float:
    """The noise in a share of so many rows, and never less than half a row."""
    return max(sqrt(max(share * (1 - share), 0) / rows), 0.5 / rows)


def _count_sigmas(count: float, expected: Expected | None) -> float:
    """A count that has never varied is held to that. Any other is at least as noisy as chance."""
    if not expected:
        return 0
    return expected.sigmas(
        count, max(min(sqrt(max(expected.usual, 0)), 2 * expected.noise), 0.01 * expected.usual, 0.5)
    )


def _is_another_unit(value: float, usual: float, times: float = OTHER_UNIT) -> bool:
    return value * usual <= 0 or not 1 / times < value / usual < times


def _ratios(above: Series, below: Series) -> Series:
    return {day: above.get(day, 0) / each for day, each in below.items() if each}


def _less(whole: Series, part: Series) -> Series:
    return {day: each - part.get(day, 0) for day, each in whole.items()}


def _added(mix: dict[str | None, Tally], labels: list[str | None]) -> Tally:
    days = next(iter(mix.values())).rows
    return Tally(*({day: sum(mix[label][part][day] for label in labels) for day in days} for part in (0, 1)))
