"""Why a stored table differs from its recomputation, where the table is not at fault."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from sqlglot import exp

from graph.compose.pruning import prune
from graph.compose.repairs import Repair
from graph.compose.rewrites import KeepingUnmatched, TiesBroken, may_vary, picks_among_ties
from graph.probes.relations import is_inlined
from graph.replay.forecast import Forecast
from graph.replay.novelty import Novelty, novelty_of
from graph.replay.replayer import Measured, Replayer, figure_of
from graph.replay.search import agree
from graph.replay.versions import Model
from graph.replay.windows import DAY, midnight
from graph.replay.worlds import JUST_BEFORE, Contrast, World
from graph.walk.changes import PathChange

_MOST_TRIED = 3
_NIGHT = timedelta(hours=6)


class Mismatch(NamedTuple):
    """The table is not what its inputs give."""

    key: str
    stored: Measured
    recomputed: Measured
    novelty: Novelty
    contrast: Contrast
    is_doubtful: bool = False
    """Its SQL reads the clock, or can vary in a way that was not tried."""
    lacks: str | datetime | None = None
    """It only lacks another cause, on some days or all: a node's repeats, or the edits of a moment."""


class Unrepeatable(NamedTuple):
    why: str


class BuiltAt(NamedTuple):
    """It matches with the clock set otherwise."""

    world: World


class BuiltBefore(NamedTuple):
    """It matches the SQL as it was before an edit."""

    edited: datetime
    mismatch: Mismatch


Explanation = Mismatch | Unrepeatable | BuiltAt | BuiltBefore


class Difference:
    def __init__(self, replayer: Replayer, base: World, key: str) -> None:
        self._replayer, self._pipeline, self._base, self._key = replayer, replayer.pipeline, base, key
        self._title = self._pipeline.title(key)
        self._stored = base.recomputing(self._pipeline.after(key))
        self._recomputed = self._stored.recomputing({key})
        self._behind = self._pipeline.behind(key) | {key}
        self._own = [key]
        """The table, and the models that are inlined in it."""
        for each in self._own:
            inputs = self._pipeline.flows.predecessors(each)
            self._own += [e for e in inputs if is_inlined(replayer.versions.spec(e)) and e not in self._own]

    def explain(
        self, edits: Sequence[PathChange], repairs: Sequence[Repair], built: datetime | None
    ) -> Explanation:
        """`built` is when the period's own build ended."""
        replayer = self._replayer
        stored, recomputed = self._compare([self._stored, self._recomputed], "compare {} with its inputs")
        if stored.error:
            return Unrepeatable(failure(stored))
        contrast = Contrast(self._stored, self._recomputed)
        mismatch = Mismatch(self._key, stored, recomputed, novelty_of(replayer, stored, recomputed), contrast)
        if replayer.same(stored.value, recomputed.value):
            return mismatch
        end, is_dated = replayer.period.end, mismatch.novelty.is_new and mismatch.novelty.is_known
        queries = self._queries(self._at_clock(self._recomputed, end))
        reads_the_clock = queries != self._queries(self._at_clock(self._recomputed, end + DAY))
        if reads_the_clock and (by_clock := self._by_the_clock(mismatch, is_dated)):
            return by_clock
        if any(map(picks_among_ties, queries)) and self._depends_on_ties():
            return Unrepeatable("it picks among rows that tie")
        if earlier := self._by_earlier_sql(mismatch, edits, built) or self._by_later_repeats(
            mismatch, repairs
        ):
            return earlier
        if self._inputs_went_wrong_later(mismatch) or self._lookup_lost_rows(mismatch):
            return Unrepeatable("its inputs have changed since it was built")
        model = replayer.versions.model(self._key)
        if isinstance(model, Model) and not model.is_whole and not is_dated:
            return Unrepeatable("its INSERT does not give all of its rows")
        varies = any(map(may_vary, queries))
        if varies and not is_dated:
            return Unrepeatable("its result can vary from run to run")
        return mismatch._replace(is_doubtful=varies or reads_the_clock)

    def _compare(self, worlds: list[World], purpose: str, by_day: bool = True) -> list[Measured]:
        return self._replayer.compare(worlds, purpose.replace("{}", self._title), self._key, by_day)

    def _queries(self, world: World) -> list[exp.Expr]:
        """Its own steps, without the columns that the number does not need."""
        composition = self._replayer.composition()
        query = figure_of(self._replayer.read(composition, self._pipeline.side(composition, world)))
        prune(composition, query)
        steps = (composition.steps[name] for name in composition.reached_from(query))
        return [step.query for step in steps if step.node in self._own]

    def _at_clock(self, world: World, moment: datetime) -> World:
        others = {pair for pair in world.clocks if pair[0] not in self._own}
        return replace(world, clocks=frozenset(others | {(each, moment) for each in self._own}))

    def _by_the_clock(self, mismatch: Mismatch, is_dated: bool) -> BuiltAt | Unrepeatable | None:
        """None where only the period differs, and does so whenever the table was built."""
        end = self._replayer.period.end
        moments = [end - timedelta(seconds=1), end + _NIGHT, end + DAY + _NIGHT, timezone.now()]
        worlds = [self._at_clock(self._recomputed, each) for each in moments]
        tried = self._compare(worlds, "try the build times of {}", by_day=False)
        for moment, each in zip(moments, tried, strict=True):
            if agree(self._replayer, mismatch.stored, each):
                return BuiltAt(self._at_clock(self._base, moment))
        is_steady = all(agree(self._replayer, mismatch.recomputed, each) for each in tried[1:3])
        return None if is_steady and is_dated else Unrepeatable("it depends on when it was built")

    def _depends_on_ties(self) -> bool:
        path, flows = self._replayer.path, self._pipeline.flows
        reads = {each for node in self._own for each in (node, *flows.predecessors(node))}
        names = tuple(sorted({name for each in reads & path.nodes.keys() for name in path.columns(each)}))
        worlds = [
            replace(self._recomputed, rewrites=tuple(TiesBroken(e, names, descending) for e in self._own))
            for descending in (False, True)
        ]
        first, last = self._compare(worlds, "break the ties in {}", by_day=False)
        return bool(first.error) or not agree(self._replayer, first, last)

    def _by_earlier_sql(
        self, mismatch: Mismatch, edits: Sequence[PathChange], built: datetime | None
    ) -> BuiltBefore | Mismatch | None:
        pinned, start = self._base.moment_of(self._key), midnight(self._replayer.window.days[0])
        own = [
            each for each in edits if each.key in self._behind and (not pinned or each.change.at <= pinned)
        ]
        latest = sorted({each.change.at for each in own}, reverse=True)
        following = [at for at in latest if built and at > built]
        within = [at for at in latest if at >= start]
        for edited in dict.fromkeys([*following[-1:], *latest[:_MOST_TRIED], *within[-1:]]):
            changed = {each.key for each in own if each.change.at >= edited}
            world = self._stored.recomputing(changed | self._pipeline.after(*changed))
            (then,) = self._compare(
                [world.with_sql_of(self._behind, edited - JUST_BEFORE)], "try earlier SQL for {}"
            )
            if agree(self._replayer, mismatch.stored, then):
                return BuiltBefore(edited, mismatch)
            if self._is_partly(mismatch, then):
                return mismatch._replace(lacks=edited)
            is_partly_usual = mismatch.novelty.is_new and mismatch.novelty.usual_share and not then.error
            if is_partly_usual and not novelty_of(self._replayer, mismatch.stored, then).usual_share:
                # The earlier days only lack this edit, so none of the period's difference is usual.
                return mismatch._replace(novelty=mismatch.novelty._replace(usual_share=0))
        return None

    def _by_later_repeats(self, mismatch: Mismatch, repairs: Sequence[Repair]) -> Mismatch | None:
        """A duplicate that came today makes last week's recomputation wrong, not last week's rows."""
        for repair in [each for each in repairs if each.node in self._behind][:_MOST_TRIED]:
            world = replace(self._recomputed, repairs=(repair,))
            (repaired,) = self._compare([world], "recompute {} without its inputs' repeats")
            if agree(self._replayer, mismatch.stored, repaired) or self._is_partly(mismatch, repaired):
                return mismatch._replace(lacks=repair.node)
        return None

    def _is_partly(self, mismatch: Mismatch, other: Measured) -> bool:
        """Whether each day is as it is recomputed or as in the other world, as an incremental's are."""
        stored, recomputed, window = mismatch.stored.by_day, mismatch.recomputed.by_day, self._replayer.window
        days = [
            day for day in stored.keys() | recomputed.keys() if not window.covers or day >= window.days[0]
        ]
        differing = [day for day in days if not self._replayer.same(stored.get(day), recomputed.get(day))]
        fits = all(self._replayer.same(stored.get(day), other.by_day.get(day)) for day in differing)
        return not other.error and bool(differing) and fits

    def _lookup_lost_rows(self, mismatch: Mismatch) -> bool:
        """The stored rows are what the SQL gives if a table with no dates drops none: it had them then."""
        lookups = [
            key for key in self._pipeline.leaves if key in self._behind and key not in self._replayer.dates
        ]
        if not lookups or (mismatch.stored.value or 0) <= (mismatch.recomputed.value or 0):
            return False
        readers = sorted(self._pipeline.after(*lookups) & self._behind)
        rewrites = tuple(KeepingUnmatched(node, key, unfiltered=True) for node in readers for key in lookups)
        world = replace(self._recomputed, rewrites=rewrites)
        (kept,) = self._compare([world], "recompute {} with no row dropped by a lookup", by_day=False)
        return agree(self._replayer, mismatch.stored, kept)

    def _inputs_went_wrong_later(self, mismatch: Mismatch) -> bool:
        """The stored rows give a usual number, and their inputs a far-fetched one."""
        stored, recomputed, days = (
            mismatch.stored.by_day,
            mismatch.recomputed.by_day,
            self._replayer.window.days,
        )
        forecast = Forecast({day: value for day, value in stored.items() if value is not None}, days[0])

        def is_only_usual_as_stored(day: date) -> bool:
            own, expected = stored.get(day), forecast.at(day)
            if own is None or not expected or abs(expected.sigmas(own)) > 2:
                return False
            return abs(expected.sigmas(recomputed.get(day) or 0, 0.02 * abs(expected.usual))) >= 6

        differing = [day for day in days if not self._replayer.same(stored.get(day), recomputed.get(day))]
        return bool(differing) and all(map(is_only_usual_as_stored, differing))


def failure(measured: Measured) -> str:
    return f"its SQL failed: {measured.error.rstrip('.')}"
