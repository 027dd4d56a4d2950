"""Recomputes each stored table from its inputs, and finds those that do not give the same number."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from sqlglot import exp

from graph.compose.clock import reads_the_clock
from graph.compose.pruning import prune
from graph.compose.repairs import Repair
from graph.compose.rewrites import TiesBroken, may_vary, picks_among_ties
from graph.core.experiments import CauseKind
from graph.core.local_time import day, when
from graph.core.materialization import Materialization
from graph.core.words import counted
from graph.probes.relations import is_inlined
from graph.replay.batches import Question, ask_all
from graph.replay.findings import Findings, amount
from graph.replay.forecast import Forecast
from graph.replay.novelty import Novelty, novelty_of
from graph.replay.replayer import Measured, Replayer, figure_of
from graph.replay.results import ClearedKind
from graph.replay.search import Jump, agree, jumps
from graph.replay.windows import midnight
from graph.replay.worlds import World
from graph.walk.changes import PathChange

_MOST_ROUNDS = 8
_MOST_EXAMINED = 8
_VERSIONS_TRIED = 3
_MOMENT = timedelta(microseconds=1)


@dataclass
class Recomputed:
    world: World = field(default_factory=World)
    """Gives what the number would be if every table matched its inputs."""
    unfelt: dict[str | datetime, float] = field(default_factory=lambda: defaultdict(float))
    """How much of a cause's effect is not in the stored rows: by the node repaired, or an edit's moment."""


class _Mismatch(NamedTuple):
    key: str
    stored: Measured
    recomputed: Measured
    novelty: Novelty
    is_doubtful: bool
    unfelt: str | datetime | None = None


class Recomputing:
    def __init__(
        self,
        replayer: Replayer,
        findings: Findings,
        edits: Sequence[PathChange],
        repairs: Sequence[Repair],
        built_for_period: datetime | None,
        stored_repeats: Mapping[str, int],
    ) -> None:
        self._replayer, self._pipeline, self._findings = replayer, replayer.pipeline, findings
        self._edits, self._repairs, self._built_for_period = edits, repairs, built_for_period
        self._stored_repeats = stored_repeats
        self._base = World()

    def run(self) -> Recomputed:
        """Each round either settles, or learns where replay must stop or how a table was built."""
        self._stop_before_unreadable()
        for _ in range(_MOST_ROUNDS):
            order = self._pipeline.recomputable
            found = jumps(
                self._replayer, lambda count, order=order: self._with_first(order, count), 0, len(order)
            )  # type: ignore[misc]
            if failed := next((each for each in found if each.failed), None):
                self._pipeline.stop_at(order[failed.place], _failure(failed.after))
                continue
            differing = self._without_cancelling({order[each.place]: each for each in found})
            examined = []
            for key in differing[:_MOST_EXAMINED]:
                if not (mismatch := self._examined(key)):
                    break
                examined.append(mismatch)
            else:
                return self._settled(
                    examined, [order[each.place] for each in found], differing[_MOST_EXAMINED:]
                )
        for key in self._pipeline.recomputable:
            if key in self._pipeline.flows:
                self._pipeline.stop_at(key, "too many tables behind it could not be recomputed")
        return Recomputed()

    def _with_first(self, order: list[str], count: int) -> Measured:
        world = self._base.recomputing(set(order[:count])) if count else World()
        return self._replayer.figure(
            world, f"recompute {counted(count, 'table')}" if count else "read the number"
        )

    def _stop_before_unreadable(self) -> None:
        """Production tables are often not in the warehouse. One query for many finds those sooner than a search."""
        order = self._pipeline.recomputable
        if not self._with_first(order, len(order)).error:
            return
        leaves = self._pipeline.leaves
        questions = [
            Question(
                key, lambda side, _, key=key: exp.select("count(*)").from_(side.table(key)).where("1 = 0")
            )  # type: ignore[misc]
            for key in leaves
        ]
        for key, answer in zip(
            leaves,
            ask_all(self._replayer, World(), questions, "find the tables that can be read"),
            strict=True,
        ):
            for reader in (
                list(self._pipeline.flows.successors(key))
                if answer.error and key in self._pipeline.flows
                else ()
            ):
                if reader in self._pipeline.flows:
                    self._pipeline.stop_at(reader, f"its input {self._pipeline.title(key)} cannot be read")

    def _without_cancelling(self, found: dict[str, Jump]) -> list[str]:
        """A table that went wrong after its reader was built differs, as does the reader, and nothing shows."""
        effects = {
            key: self._replayer.effect(each.before.value, each.after.value) for key, each in found.items()
        }
        for key in list(effects):
            for earlier in self._pipeline.behind(key) & effects.keys():
                own, theirs = effects.get(key), effects[earlier]
                if own and theirs and abs(own + theirs) <= 1e-6 * abs(own):
                    del effects[key], effects[earlier]
        return list(effects)

    def _examined(self, key: str) -> _Mismatch | None:
        """None where the difference was replay's own, and the search must begin again."""
        title = self._pipeline.title(key)
        stored = self._base.recomputing(self._pipeline.after(key))
        recomputed = stored.recomputing({key})
        having, without = self._replayer.compare(
            [stored, recomputed], f"compare {title} with its inputs", key
        )
        if having.error:
            self._pipeline.stop_at(key, _failure(having))
            return None
        novelty = novelty_of(self._replayer, having, without)
        mismatch = _Mismatch(key, having, without, novelty, False)
        if self._replayer.same(having.value, without.value):
            return mismatch
        queries = self._own_queries(key, recomputed)
        if any(map(reads_the_clock, queries)) or self._reads_the_clock(key):
            if not self._is_beyond_the_clock(mismatch, recomputed):
                return None
            mismatch = mismatch._replace(is_doubtful=True)
        if any(map(picks_among_ties, queries)) and self._depends_on_ties(key, recomputed):
            self._pipeline.stop_at(key, "it picks among rows that tie")
            return None
        for moment in self._moments_before_edits(key):
            then = self._as_built(key, stored, moment)
            if agree(self._replayer, having, then):
                self._adopt(key, moment, having, without)
                return None
            if self._is_partly(having, without, then):
                return mismatch._replace(unfelt=moment + _MOMENT)
        if repaired := self._repeats_came_later(key, stored, recomputed):
            return mismatch._replace(unfelt=repaired)
        if self._inputs_went_wrong_later(having, without):
            self._pipeline.stop_at(key, "its inputs have changed since it was built")
            return None
        if any(map(may_vary, queries)) and not (novelty.is_new and novelty.is_known):
            self._pipeline.stop_at(key, "its result can vary from run to run")
            return None
        return mismatch._replace(is_doubtful=mismatch.is_doubtful or any(map(may_vary, queries)))

    def _own_queries(self, key: str, world: World) -> list[exp.Expr]:
        """Of the table and of the models inlined in it, without the columns that the number does not need."""
        composition = self._replayer.composition()
        query = figure_of(self._replayer.read(composition, self._pipeline.side(composition, world)))
        prune(composition, query)
        own = self._inlined_in(key)
        return [
            step.query
            for name in composition.reached_from(query)
            if (step := composition.steps[name]).node in own
        ]

    def _inlined_in(self, key: str) -> set[str]:
        found = [key]
        for each in found:
            found += [
                e
                for e in self._pipeline.flows.predecessors(each)
                if is_inlined(self._replayer.versions.spec(e))
            ]
        return set(found)

    def _reads_the_clock(self, key: str) -> bool:
        """In a column that the number needs. The clock is bound by then, so two bindings are compared."""
        world = self._base.recomputing(self._pipeline.after(key) | {key})
        moments = (self._replayer.period.end, self._replayer.period.end + timedelta(days=1))
        one, other = (self._own_queries(key, self._at_clock(world, key, each)) for each in moments)
        return one != other

    def _at_clock(self, world: World, key: str, moment: datetime) -> World:
        own = self._inlined_in(key)
        others = {pair for pair in world.clocks if pair[0] not in own}
        return replace(world, clocks=frozenset(others | {(each, moment) for each in own}))

    def _is_beyond_the_clock(self, mismatch: _Mismatch, recomputed: World) -> bool:
        """Whether the table differs whenever it was built. If not, the search goes on with a better clock."""
        key, end = mismatch.key, self._replayer.period.end
        moments = [
            end - timedelta(seconds=1),
            end + timedelta(hours=6),
            end + timedelta(days=1, hours=6),
            timezone.now(),
        ]
        worlds = [self._at_clock(recomputed, key, each) for each in moments]
        tried = self._replayer.compare(
            worlds, f"try the build times of {self._pipeline.title(key)}", key, by_day=False
        )
        for moment, each in zip(moments, tried, strict=True):
            if agree(self._replayer, mismatch.stored, each):
                self._base = self._at_clock(self._base, key, moment)
                return False
        is_steady = all(agree(self._replayer, mismatch.recomputed, each) for each in tried[1:3])
        if not (is_steady and mismatch.novelty.is_new and mismatch.novelty.is_known):
            self._pipeline.stop_at(key, "it depends on when it was built")
            return False
        return True

    def _depends_on_ties(self, key: str, recomputed: World) -> bool:
        own = self._inlined_in(key)
        reads = {each for node in own for each in (node, *self._pipeline.flows.predecessors(node))}
        path = self._replayer.path
        names = tuple(sorted({name for each in reads if each in path.nodes for name in path.columns(each)}))
        worlds = [
            replace(recomputed, rewrites=tuple(TiesBroken(each, names, descending) for each in sorted(own)))
            for descending in (False, True)
        ]
        first, last = self._replayer.compare(
            worlds, f"break the ties in {self._pipeline.title(key)}", key, by_day=False
        )
        return bool(first.error) or not agree(self._replayer, first, last)

    def _moments_before_edits(self, key: str) -> list[datetime]:
        """Moments whose SQL may have made the stored rows, the likeliest first."""
        behind = self._pipeline.behind(key) | {key}
        pinned = self._base.moment_of(key)
        moments = {each.change.at for each in self._edits if each.key in behind}
        latest = sorted((at for at in moments if not pinned or at <= pinned), reverse=True)
        following = [at for at in latest if self._built_for_period and at > self._built_for_period][-1:]
        within = [at for at in latest if at >= midnight(self._replayer.window.days[0])][-1:]
        return [at - _MOMENT for at in dict.fromkeys([*following, *latest[:_VERSIONS_TRIED], *within])]

    def _as_built(self, key: str, stored: World, moment: datetime) -> Measured:
        behind = self._pipeline.behind(key) | {key}
        edited = {each.key for each in self._edits if each.key in behind and each.change.at > moment}
        world = stored.recomputing(edited | self._pipeline.after(*edited) & behind).with_sql_of(
            behind, moment
        )
        return self._replayer.compare([world], f"try earlier SQL for {self._pipeline.title(key)}", key)[0]

    def _adopt(self, key: str, moment: datetime, stored: Measured, now: Measured) -> None:
        """The table holds what earlier SQL gave, so the edits since are not in the number."""
        spec = self._replayer.versions.spec(key)
        self._base = self._base.with_sql_of(self._pipeline.behind(key) | {key}, moment)
        edited = moment + _MOMENT
        if edited >= self._replayer.period.end:
            self._findings.caveats.append(
                f"{spec.title} has not rebuilt this period since the edit of {when(edited)}, which would change the number."
            )
            return
        message = (
            f"Its rows are what the SQL gave before the edit of {when(edited)}. Rebuilding it would make the "
            f"number {amount(now.value)}, not {amount(stored.value)}."
        )
        effect = self._replayer.effect(stored.value, now.value)
        self._findings.cause(
            spec, CauseKind.MISMATCH, "not rebuilt since an edit", message, effect,
            is_new=True, is_proven=False, queries=[stored.sql], since=edited,
        )  # fmt: skip

    def _is_partly(self, stored: Measured, now: Measured, then: Measured) -> bool:
        """Whether each of the window's days was built by one version or the other, as an incremental's are."""
        days = self._replayer.window.days if self._replayer.window.covers else list(now.by_day)
        same = self._replayer.same
        by_then = [each for each in days if not same(stored.by_day.get(each), now.by_day.get(each))]
        fits = all(same(stored.by_day.get(each), then.by_day.get(each)) for each in by_then)
        return not then.error and bool(by_then) and fits

    def _repeats_came_later(self, key: str, stored: World, recomputed: World) -> str:
        """The node whose repeats are all that the stored table lacks; else empty."""
        behind = self._pipeline.behind(key) | {key}
        for repair in [each for each in self._repairs if each.node in behind][:_VERSIONS_TRIED]:
            between = (self._pipeline.after(repair.node) | {repair.node}) & behind
            # Only the recomputed side reads the repaired rows through this table.
            having = self._replayer.figure(stored, f"recompute what follows {self._pipeline.title(key)}")
            without = replace(recomputed.recomputing(between), repairs=(repair,))
            if agree(
                self._replayer,
                having,
                self._replayer.figure(without, f"repair {self._pipeline.title(repair.node)}"),
            ):
                return repair.node
        return ""

    def _inputs_went_wrong_later(self, stored: Measured, recomputed: Measured) -> bool:
        """The stored rows give a usual number, and their inputs a far-fetched one."""
        days = self._replayer.window.days
        known = {each: value for each, value in stored.by_day.items() if value is not None}
        forecast = Forecast(known, days[0])
        for each in days:
            own, theirs, expected = stored.by_day.get(each), recomputed.by_day.get(each), forecast.at(each)
            if not self._replayer.same(own, theirs):
                if own is None or not expected or abs(expected.sigmas(own)) > 2:
                    return False
                if abs(expected.sigmas(theirs or 0, 0.02 * abs(expected.usual))) < 6:
                    return False
        return any(
            not self._replayer.same(stored.by_day.get(each), recomputed.by_day.get(each)) for each in days
        )

    def _settled(self, examined: list[_Mismatch], differing: list[str], left: list[str]) -> Recomputed:
        order, versions = self._pipeline.recomputable, self._replayer.versions
        result = Recomputed(self._base.recomputing(self._pipeline.after(*differing) | set(differing)))
        for mismatch in examined:
            effect = self._replayer.effect(mismatch.stored.value, mismatch.recomputed.value)
            if mismatch.unfelt:
                result.unfelt[mismatch.unfelt] += effect or 0
            elif effect != 0 and not self._replayer.same(mismatch.stored.value, mismatch.recomputed.value):
                self._report(mismatch, effect)
        for key in left:
            self._findings.skip(versions.spec(key), "it differs from its inputs, as too many others do")
        whole = self._with_first(order, len(order))
        blamed = {cause.key for cause in self._findings.causes}
        for key in (key for key in order if key not in differing and key not in blamed):
            self._findings.matching.add(key)
            why = "Recomputed from its inputs, it gives the same number."
            if versions.spec(key).seed:
                why = "The rows of its file give the same number."
            self._findings.clear(versions.spec(key), ClearedKind.TABLE, why, [whole.sql])
        return result

    def _report(self, mismatch: _Mismatch, effect: float | None) -> None:
        key, stored, recomputed, novelty, is_doubtful, _ = mismatch
        spec, period = self._replayer.versions.spec(key), self._replayer.period
        is_new, is_proven = novelty.is_new, novelty.is_new and novelty.is_known
        message = f"Recomputed from its inputs, it makes the number {amount(recomputed.value)}, not {amount(stored.value)}."
        inputs = self._pipeline.behind(key)
        if (
            self._stored_repeats.get(key)
            and not any(self._stored_repeats.get(each) for each in inputs)
            and (effect or 0) > 0
            and not is_new
        ):
            is_new = is_proven = True
            message += " Its key repeats, and its inputs' keys do not."
        elif not novelty.is_known:
            message += " Either it is stale or was patched, or an input has changed since it was built."
        elif not is_new:
            # A table that is made whole by each run has no reason to differ for long.
            is_new = spec.materialization is not Materialization.INCREMENTAL and not is_doubtful
            message += " Earlier days differ too: it is stale or was patched, or an input has changed since it was built."
        elif novelty.since and novelty.since < self._replayer.window.days[-1]:
            message += f" It has differed since {day(midnight(novelty.since))}."
        else:
            message += " Earlier days match."
        if period.end > timezone.now():
            is_proven = False
            message += " The period is not over, so it may only be awaiting its next build."
        is_empty = not stored.value and bool(recomputed.value)
        self._findings.cause(
            spec, CauseKind.MISMATCH, "lacks the period's rows" if is_empty else "does not match its inputs",
            message, effect, is_new=is_new, is_proven=is_proven, queries=[stored.sql],
            since=midnight(novelty.since) if novelty.since else None,
        )  # fmt: skip


def _failure(measured: Measured) -> str:
    return f"its SQL failed: {measured.error.rstrip('.')}"
