"""What each step did to the period's rows, and whether that is what it usually does."""

import math
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from graph.core.words import counted
from graph.replay.amounts import amount, rough_amount
from graph.replay.forecast import ENOUGH_DAYS, Expected, Forecast
from graph.replay.replayer import SAME_WITHIN
from graph.replay.stepping.counting import Tally
from graph.replay.stepping.results import ModelStep, StepChange, StepCount, StepKind, StepRows
from graph.replay.stepping.stages import Rows, Stage
from graph.replay.windows import Window

_SIGMAS = 4
_LEAST_SHARE = 0.02
"""A sum or a grouping that moves by less is not marked."""
_UNMATCHED_WEIGHT = 0.25
"""A left join keeps such rows, so they may not move the number at all."""
_FEW_REPEATS, _FEW_REPEATS_SHARE = 3, 0.01
_KEEP_OR_DROP = (StepKind.FILTER, StepKind.DISTINCT, StepKind.LIMIT, StepKind.COMBINE, StepKind.STORED)


class Parting(NamedTuple):
    size: float
    """The share of the rows, or of the sum, that it concerns."""
    finding: str
    taints_history: bool = False
    """It does the same to earlier days when they are computed now, so they do not show the usual."""


class Census(NamedTuple):
    """Of a joined table."""

    rows: int = 0
    keys: int = 0
    is_doubled: bool = False
    """Each key has two rows, and one is a copy of the other."""


class Judge:
    def __init__(self, window: Window, tallies: Mapping[Rows, Tally], dialect: str, is_daily: bool) -> None:
        self._window, self._tallies, self._dialect, self._is_daily = window, tallies, dialect, is_daily

    def count(self, rows: Rows | None) -> StepCount | None:
        if rows is None or (tally := self._tallies[rows]).error:
            return None
        usual_rows = self._usual(tally, tally.daily_rows, tally.rows)
        usual_sum = None if tally.sum is None else self._usual(tally, tally.daily_sums, tally.sum)
        return StepCount(
            tally.rows,
            max(usual_rows.usual, 0) if usual_rows else None,
            tally.sum,
            usual_sum.usual if usual_sum else None,
            rows.value.sql(self._dialect, comments=False) if rows.value and tally.sum is not None else "",
            rows.dating.label if rows.dating else "",
            bool(rows.dating and rows.dating.lookup),
        )

    def changes(self, stage: Stage, missing: int | None = None) -> list[StepChange]:
        """`missing`: the rows whose key a stored table lacks, for which surplus rows can make up."""
        before, after = stage.going_in, stage.coming_out
        if not before or not after or self._tallies[before].error or self._tallies[after].error:
            return []
        gain, is_alike = self._tallies[after].rows - self._tallies[before].rows, before.dating is after.dating
        found = []
        if missing is not None and missing >= -gain:
            found = [StepChange(StepRows.DROPPED, missing)]
        elif stage.kind in _KEEP_OR_DROP and is_alike:
            found = [StepChange(StepRows.DROPPED, -gain, can_list=bool(stage.listings) and missing is None)]
        for which, lost in lost_rows(stage).items():
            if (tally := self._tallies[lost]).error:
                return []
            of_any_date = lost.dating is not before.dating or (lost.dating is None and not is_alike)
            found = [StepChange(which, tally.rows, of_any_date)]
            if StepRows.REPEATED not in stage.listings:
                continue
            if is_alike and not of_any_date:
                found.append(StepChange(StepRows.REPEATED, gain + tally.rows * (which is StepRows.DROPPED)))
            elif of_any_date and before.dating and stage.is_on_keys:
                # Every row that goes in has a match in the period, so all that is gained is repeats.
                found.append(StepChange(StepRows.REPEATED, gain))
        return [each for each in found if each.rows > 0]

    def favours_some_days(self, stage: Stage) -> bool:
        """Earlier days are no yardstick for a step that drops their rows in favour of later ones."""
        if not stage.spans_days or not stage.going_in or not stage.coming_out:
            return False
        whole, kept = self._tallies[stage.going_in], self._tallies[stage.coming_out]
        lost = [self._tallies[each] for each in lost_rows(stage).values()]
        earlier = {day: rows for day, rows in whole.daily_rows.items() if day < self._window.days[0]}
        dropped = sum(
            lost[0].daily_rows.get(day, 0) if lost else rows - kept.daily_rows.get(day, 0)
            for day, rows in earlier.items()
        )
        return dropped > _LEAST_SHARE * sum(earlier.values())

    def parting(self, stage: Stage, step: ModelStep, census: Census, edits_matter: bool) -> Parting | None:
        before, after = step.going_in, step.coming_out
        if not after or not stage.coming_out:
            return None
        out = self._tallies[stage.coming_out]
        if stage.kind is StepKind.READ:
            return self._input(out, after) if stage.reads else None
        if not before or not stage.going_in:
            return None
        if stage.kind is StepKind.STORED:
            return _stored_mismatch(before, after, sum(each.rows for each in step.changes))
        going_in, largest = self._tallies[stage.going_in], max(before.rows, after.rows, 1)
        changed = {each.which: each.rows for each in step.changes if not each.of_any_date}
        did = in_words(step)
        if stage.is_edited and edits_matter and changed.keys() - {StepRows.UNMATCHED}:
            return Parting(max(changed.values()) / largest, f"It was edited recently, and {did}.", True)
        rows, keys, is_doubled = census
        is_nearly_unique = 0 < rows - keys <= max(_FEW_REPEATS_SHARE * rows, min(_FEW_REPEATS, keys // 2))
        if (repeats := changed.get(StepRows.REPEATED)) and (is_nearly_unique or is_doubled):
            why = f"the joined table has {counted(rows, 'row')} for {counted(keys, 'key')}"
            return Parting(repeats / largest, f"It {_did(StepRows.REPEATED, repeats)}: {why}.", True)
        if self.favours_some_days(stage) or (stage.spans_days and not changed):
            return None
        for which, lost in lost_rows(stage).items():
            if which in changed and (usual := self._unusual_share(going_in, self._tallies[lost])) is not None:
                finding = f"It {_did(which, changed[which])}, where about {round(usual):,} would be usual."
                weight = _UNMATCHED_WEIGHT if which is StepRows.UNMATCHED else 1
                return Parting(weight * abs(changed[which] - usual) / largest, finding)
        least = _LEAST_SHARE if stage.kind in (StepKind.GROUP, StepKind.SELECT) else 0
        if (usual := self._unusual_share(going_in, out, least)) is not None and not (
            least and self._moved(going_in)
        ):
            usually = f"where its usual share would be about {round(usual):,}"
            gives = f"{counted(after.rows, 'row')} of {before.rows:,}, {usually}"
            finding = f"It {did}, and gives {gives}." if did else f"It gives {gives}."
            return Parting(
                abs(after.rows - usual) / max(largest if not least else after.rows, usual, 1), finding
            )
        if before.sum and after.sum is not None:
            usual = self._unusual_part(
                going_in.daily_sums, out.daily_sums, _LEAST_SHARE / _SIGMAS, relative=True
            )
            if usual is not None:
                usual *= before.sum
                finding = f"The sum goes from {amount(before.sum)} to {amount(after.sum)}"
                size = abs(after.sum - usual) / max(abs(after.sum), abs(usual))
                return Parting(size, f"{finding}, where about {rough_amount(usual)} would be usual.")
        return None

    def differ(self, one: Rows, other: Rows) -> bool:
        """They may, where either could not be counted."""
        counts = self.count(one), self.count(other)
        return not counts[0] or not counts[1] or _mismatch(counts[0], counts[1]) is not None

    def _input(self, tally: Tally, count: StepCount) -> Parting | None:
        if (usual := self._moved(tally)) is not None:
            return Parting(
                0, f"It reads {counted(count.rows, 'row')}, where about {round(usual):,} is usual."
            )
        if count.sum is not None and (expected := self._usual(tally, tally.daily_sums, count.sum)):
            least = abs(expected.usual) * _LEAST_SHARE
            if abs(expected.sigmas(count.sum, least)) > _SIGMAS:
                usually = f"where about {rough_amount(expected.usual)} is usual"
                return Parting(0, f"It reads a sum of {amount(count.sum)}, {usually}.")
        return None

    def _moved(self, tally: Tally) -> float | None:
        """The usual number of rows, if the period's is far from it."""
        expected = self._usual(tally, tally.daily_rows, tally.rows)
        least = max(expected.usual * _LEAST_SHARE, 1) if expected else 0
        return expected.usual if expected and abs(expected.sigmas(tally.rows, least)) > _SIGMAS else None

    def _usual(self, tally: Tally, daily: dict[date, float], whole: float) -> Expected | None:
        days = self._window.days
        first = min(tally.daily_rows, default=days[0])
        if not self._is_daily or (days[0] - first).days < ENOUGH_DAYS:
            return None
        series = {day: daily.get(day, 0) for day in (*self._window.history, *days) if day >= first}
        forecast = Forecast(series, days[0])
        expected = [each for day in days if (each := forecast.at(day))]
        if len(expected) < len(days):
            return None
        # A row that joins on several days is in each day's count, and once in the period's.
        added = sum(series[day] for day in days)
        scale = whole / added if added else 1
        noise = math.sqrt(sum(each.noise**2 for each in expected))
        return Expected(scale * sum(each.usual for each in expected), abs(scale) * noise)

    def _unusual_share(self, whole: Tally, part: Tally, least: float = 0) -> float | None:
        """The rows that the usual share would give, if the period's share is far from it."""
        share = self._unusual_part(whole.daily_rows, part.daily_rows, least / _SIGMAS, relative=bool(least))
        return None if share is None or abs(part.rows - share * whole.rows) < 1 else share * whole.rows

    def _unusual_part(
        self, whole: dict[date, float], part: dict[date, float], least: float, relative: bool
    ) -> float | None:
        days = [day for day in self._window.days if whole.get(day)]
        shares = {day: part.get(day, 0) / each for day, each in whole.items() if each}
        if not days or sum(day < days[0] for day in shares) < ENOUGH_DAYS:
            return None
        forecast, total = Forecast(shares, self._window.days[0], steady=True), sum(whole[day] for day in days)
        expected = [(whole[day], each) for day in days if (each := forecast.at(day))]
        if len(expected) < len(days) or not total:
            return None
        usual = sum(weight * each.usual for weight, each in expected) / total
        noise = math.sqrt(sum((weight * each.noise) ** 2 for weight, each in expected)) / abs(total)
        # Few rows make a share jump by chance, and a share that is nearly always the same still has odd days.
        chance = 0 if relative else math.sqrt(max(usual * (1 - usual), 0) / total)
        odd = sorted(
            abs(each - usual) for day, each in shares.items() if day < days[0] and day in forecast.unusual
        )
        seen = odd[len(odd) // 2] / 2 if len(_runs(forecast.unusual, days[0])) > 2 and odd else 0
        share = sum(part.get(day, 0) for day in days) / total
        floor = max(chance, seen, least * abs(usual))
        return usual if abs(Expected(usual, noise).sigmas(share, floor)) > _SIGMAS else None


def lost_rows(stage: Stage) -> dict[StepRows, Rows]:
    """Those that a join finds no match for. They are counted apart, since repeats can make up for them."""
    listings = stage.listings if stage.kind is StepKind.JOIN else {}
    return {which: rows for which, rows in listings.items() if which is not StepRows.REPEATED}


def in_words(step: ModelStep) -> str:
    """What it did to the period's rows: "drops 3 rows"."""
    return " and ".join(_did(each.which, each.rows) for each in step.changes if not each.of_any_date)


def _runs(days: set[date], before: date) -> list[date]:
    """The first day of each run of days."""
    ordinals = {day.toordinal() for day in days}
    return [day for day in days if day < before and day.toordinal() - 1 not in ordinals]


def _stored_mismatch(given: StepCount, held: StepCount, missing: int) -> Parting | None:
    surplus = held.rows - given.rows + missing
    if not missing or surplus <= 0:
        return _mismatch(given, held)
    finding = (
        f"The SQL gives {counted(given.rows, 'row')} now. The stored table lacks {missing:,} of them, "
        f"and has {counted(surplus, 'surplus row')}."
    )
    return Parting(max(missing, surplus) / max(held.rows, given.rows), finding)


def _mismatch(given: StepCount, held: StepCount) -> Parting | None:
    if given.rows != held.rows:
        finding = f"The SQL gives {counted(given.rows, 'row')} now, and the stored table has {held.rows:,}."
        return Parting(abs(held.rows - given.rows) / max(held.rows, given.rows), finding)
    if (
        given.sum is None
        or held.sum is None
        or math.isclose(given.sum, held.sum, rel_tol=SAME_WITHIN, abs_tol=1e-6)
    ):
        return None
    finding = f"The SQL gives a sum of {amount(given.sum)} now, and the stored table has {amount(held.sum)}."
    return Parting(abs(held.sum - given.sum) / max(abs(held.sum), abs(given.sum)), finding)


def _did(which: StepRows, rows: int) -> str:
    return {
        StepRows.DROPPED: f"drops {counted(rows, 'row')}",
        StepRows.REPEATED: f"adds {counted(rows, 'repeated row')}",
        StepRows.UNMATCHED: f"finds no match for {counted(rows, 'row')}",
    }[which]
