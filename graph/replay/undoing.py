"""Undoes the edits on the path, as `git bisect` would, and finds those that moved the number."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlglot import exp

from graph.core.experiments import CauseKind
from graph.core.local_time import when
from graph.core.names import Kind
from graph.core.results import ChangeKind
from graph.core.words import counted
from graph.lookup.ordering import build_order
from graph.replay.findings import Findings, amount
from graph.replay.novelty import novelty_of, sigmas_from
from graph.replay.replayer import Measured, Replayer
from graph.replay.results import ClearedKind
from graph.replay.search import Jump, agree, jumps
from graph.replay.versions import Model, version_of
from graph.replay.worlds import JUST_BEFORE, Contrast, World
from graph.walk.changes import PathChange

NEW_FOR = timedelta(days=3)
"""An edit this long before the period is new: one of Friday evening shows on Monday."""
_MOST_TRIED_ALONE = 4
_MOST_LISTED = 100
_USUAL_SIGMAS, _FAR_SIGMAS = 3, 5


class Undoing:
    def __init__(
        self,
        replayer: Replayer,
        findings: Findings,
        edits: Sequence[PathChange],
        base: World,
        lacking: Mapping[str | datetime, float],
    ) -> None:
        self._replayer, self._pipeline, self._findings = replayer, replayer.pipeline, findings
        self._base, self._lacking = base, lacking
        self._at: dict[datetime, list[PathChange]] = defaultdict(list)
        order = {key: place for place, key in enumerate(build_order(self._pipeline.flows))}
        for each in sorted(edits, key=lambda each: (each.change.at, order.get(each.key, 0))):
            if self._can_undo(each):
                self._at[each.change.at].append(each)
        self._moments = list(self._at)
        self._new_from = replayer.period.start - NEW_FOR

    def run(self) -> World:
        """Returns the world without the new edits that had an effect."""
        count = len(self._moments)
        # A new edit can bring back an old fault, so the two stretches must not cancel each other.
        first_new = sum(moment < self._new_from for moment in self._moments)
        found = [
            *reversed(jumps(self._replayer, self._before, first_new, count)),
            *reversed(jumps(self._replayer, self._before, 0, first_new)),
        ]
        clean, changed_later = self._base, set[str]()
        for jump in (each for each in found if not each.failed):
            if (guilty := self._blame(jump, changed_later)) and self._moments[jump.place] >= self._new_from:
                clean = self._world(self._moments[jump.place] - JUST_BEFORE)
            changed_later |= guilty
        self._clear_the_rest({each.place: each for each in found}, first_new)
        return clean

    def _can_undo(self, edit: PathChange) -> bool:
        change, key = edit.change, edit.key
        is_skipped = any(each.change == change.id for each in self._findings.not_replayed)
        if change.kind == ChangeKind.SCHEMA or edit.is_undated or is_skipped:
            return False
        built_with = self._base.moment_of(key)
        if built_with and change.at > built_with:
            self._clear(edit, "The period's rows were built before it.", [])
            return False
        if key not in self._pipeline.flows or key in self._pipeline.stopped:
            return self._skip(edit, "an edit to a table that is not replayed")
        before, after = (
            self._replayer.versions.model(key, at) for at in (change.at - JUST_BEFORE, change.at)
        )
        if not isinstance(before, Model) or not isinstance(after, Model):
            return self._skip(edit, "an edit whose SQL before or after cannot be run")
        if before.query == after.query and after.is_whole and change.kind != ChangeKind.LOGIC:
            self._clear(edit, change.summary, [])
            return False
        return before.query != after.query or self._skip(edit, "an edit that a full refresh does not run")

    def _world(self, moment: datetime) -> World:
        versions, keys = self._replayer.versions, list(self._pipeline.flows)
        then = versions.graph(moment).nodes(keys)
        changed = {key for key, spec in then.items() if version_of(spec) != version_of(versions.spec(key))}
        changed |= {each.key for at in self._moments if at > moment for each in self._at[at]}
        return replace(self._base, moment=moment).recomputing(changed | self._pipeline.after(*changed))

    def _before(self, place: int) -> Measured:
        """The number with the edits from that one on undone."""
        if place == len(self._moments):
            return self._replayer.figure(self._base, "read the number")
        count = sum(len(self._at[each]) for each in self._moments[place:])
        return self._replayer.figure(
            self._world(self._moments[place] - JUST_BEFORE), f"undo {counted(count, 'edit')}"
        )

    def _without(self, edits: Sequence[PathChange], world: World) -> World:
        keys = {each.key for each in edits}
        undone = world.with_sql_of(keys, edits[0].change.at - JUST_BEFORE) if edits else world
        return undone.recomputing(keys | self._pipeline.after(*keys))

    def _blame(self, jump: Jump, changed_later: set[str]) -> set[str]:
        """Which of the edits that came together moved the number."""
        moment = self._moments[jump.place]
        together, then = self._at[moment], self._world(moment)
        alone: dict[str, Measured] = {}
        candidates = self._candidates(together, then)
        for edit in candidates:
            purpose = f"undo the edit to {self._pipeline.title(edit.key)}"
            is_only = len(together) == 1
            alone[edit.key] = (
                jump.before if is_only else self._replayer.figure(self._without([edit], then), purpose)
            )
        stuck = [edit for edit in candidates if alone[edit.key].error]
        guilty = [
            e for e in candidates if e not in stuck and not agree(self._replayer, alone[e.key], jump.after)
        ]
        whole = [edit for edit in guilty if agree(self._replayer, alone[edit.key], jump.before)]
        total = self._replayer.effect(jump.after.value, jump.before.value)
        parts = sum(self._replayer.effect(jump.after.value, alone[edit.key].value) or 0 for edit in guilty)
        adds_up = total is not None and abs(total - parts) <= 0.25 * abs(total)
        # Where either of two edits undoes it all, neither is the cause alone.
        is_proven = len(whole) == 1 if whole else adds_up
        blamed = [each for each in whole or guilty if self._report(each, then, changed_later, is_proven)]
        # A rename can only be undone with its readers, and a filter added twice only in both places.
        linked = stuck or (
            [] if guilty else [each for each in together if each.change.kind == ChangeKind.LOGIC] or together
        )
        if linked and not whole and not adds_up:
            logic = [each for each in linked if each.change.kind == ChangeKind.LOGIC] or linked
            self._report_together(logic, linked, jump, None if total is None else total - parts)
            blamed += linked
        for edit in (each for each in together if each not in (*blamed, *(whole or guilty))):
            self._clear(edit, "Undone, it gives the same number.", [alone.get(edit.key, jump.after).sql])
        return {each.key for each in blamed}

    def _candidates(self, together: list[PathChange], then: World) -> list[PathChange]:
        """A macro's edit can change a hundred models at once."""
        if len(together) <= _MOST_TRIED_ALONE:
            return together

        def with_first_undone(count: int) -> Measured:
            edits = together[len(together) - count :]
            return self._replayer.figure(self._without(edits, then), f"undo {counted(count, 'edit')}")

        return [
            together[-1 - each.place] for each in jumps(self._replayer, with_first_undone, 0, len(together))
        ]

    def _report(self, edit: PathChange, then: World, changed_later: set[str], is_proven: bool) -> bool:
        """Whether it is a cause. Its effect is measured with all else as it is now, where its SQL allows."""
        purpose = f"measure the edit to {self._pipeline.title(edit.key)}"
        for world in [then] if edit.key in changed_later else [self._base, then]:
            undone = self._without([edit], world)
            contrast = Contrast(world.recomputing(undone.recomputed), undone)
            having, without = self._replayer.compare(contrast, purpose, edit.key)
            if not having.error:
                break
        else:
            self._report_together([edit], [edit], self._jump_at(edit), None)
            return True
        effect = self._replayer.effect(having.value, without.value)
        if effect is not None and (lacking := self._lacking.get(edit.change.at)):
            effect += lacking
        stands = having.value if effect is None or having.value is None else (without.value or 0) + effect
        if self._replayer.same(stands, without.value):
            self._clear(edit, "It has no effect on the rows that are stored.", [having.sql])
            return True
        message = f"With the edit of {when(edit.change.at)} undone, the number is {amount(without.value)}"
        message += f", not {amount(stands)}."
        novelty = novelty_of(self._replayer, having, without)
        if novelty.is_new and novelty.is_known and (sigmas := sigmas_from(self._replayer, without, having)):
            # It acts on the latest rows alone, as an edit does that answers a change in the data.
            if sigmas[1] < _USUAL_SIGMAS < _FAR_SIGMAS < sigmas[0]:
                why = (
                    f"The edit of {when(edit.change.at)} keeps the number usual. Undone, it would be far out."
                )
                self._findings.harmless.add(edit.change.id)
                spec = self._replayer.versions.spec(edit.key)
                self._findings.clear(spec, ClearedKind.EDIT, why, [having.sql], edit.change.id)
                return False
            is_proven &= sigmas[1] > max(_USUAL_SIGMAS, sigmas[0])
        self._cause(edit, message, effect, is_proven, [having.sql], contrast)
        return True

    def _replacement(self, edit: PathChange) -> tuple[str, bool]:
        """The node that the edit's effect came from, and whether that is sure.

        Where a model was renamed as it was changed, only its readers show an edit.
        """
        versions, at = self._replayer.versions, edit.change.at
        before, after = (versions.model(edit.key, each) for each in (at - JUST_BEFORE, at))
        if not isinstance(before, Model) or not isinstance(after, Model):
            return edit.key, True

        def newcomers(keys: Iterable[str]) -> list[str]:
            return [
                key
                for key in keys
                if not versions.graph(at - JUST_BEFORE).node(key) and versions.spec(key, at).is_model
            ]

        come, gone = newcomers(after.reads), [key for key in before.reads if not versions.graph(at).node(key)]
        if not come or not gone:
            return edit.key, True
        titles = {versions.spec(key, at).title for key in come} | {before.reads[key].title for key in gone}
        is_same = _without_names(before.query, titles) == _without_names(after.query, titles)
        if not is_same or come[0] not in self._pipeline.flows:
            return edit.key, False
        return come[0], len(come) == 1 and not newcomers(self._pipeline.flows.predecessors(come[0]))

    def _jump_at(self, edit: PathChange) -> Jump:
        place = self._moments.index(edit.change.at)
        return Jump(place, self._before(place), self._before(place + 1))

    def _report_together(
        self, logic: list[PathChange], edits: list[PathChange], jump: Jump, effect: float | None
    ) -> None:
        others = f" and the {counted(len(edits) - 1, 'other')} made with it" if len(edits) > 1 else ""
        message = (
            f"With the edit of {when(edits[0].change.at)}{others} undone, the number is "
            f"{amount(jump.before.value)}, not {amount(jump.after.value)}."
        )
        effect = self._replayer.effect(jump.after.value, jump.before.value) if effect is None else effect
        at = edits[0].change.at
        contrast = Contrast(self._world(at), self._world(at - JUST_BEFORE))
        self._cause(logic[0], message, effect, len(logic) == 1, [jump.after.sql, jump.before.sql], contrast)
        for edit in (each for each in edits if each is not logic[0]):
            self._skip(
                edit, f"an edit that can only be undone with that to {self._pipeline.title(logic[0].key)}"
            )

    def _cause(
        self,
        edit: PathChange,
        message: str,
        effect: float | None,
        is_proven: bool,
        queries: list[str],
        contrast: Contrast,
    ) -> None:
        key, is_placed = self._replacement(edit)
        spec, at = self._replayer.versions.spec(key), edit.change.at
        if key != edit.key:
            message += f" It took another model's place in {self._pipeline.title(edit.key)}, with other SQL."
            self._findings.harmless.add(edit.change.id)
        later = at >= self._replayer.period.end + timedelta(days=1) or edit.change.later
        noun = "seed" if spec.seed else spec.kind.value if spec.kind in (Kind.TILE, Kind.METRIC) else "SQL"
        headline = f"{noun} {'changed' if noun == 'SQL' else 'edited'}{' later' if later else ''}"
        # Bringing back earlier logic is more often the repair than the fault.
        is_proven &= is_placed and not edit.is_revert
        self._findings.cause(
            spec, CauseKind.EDIT, headline, message, effect, is_new=at >= self._new_from, is_proven=is_proven,
            queries=queries, since=at, change=edit.change.id, later=later, contrast=contrast,
        )  # fmt: skip

    def _clear_the_rest(self, found: dict[int, Jump], first_new: int) -> None:
        """Between two jumps the number is one and the same, or cannot be had."""
        known = self._before(len(self._moments))
        for place in reversed(range(len(self._moments))):
            jump = found.get(place)
            failed = jump.failed if jump else bool(known.error)
            for edit in self._at[self._moments[place]] if failed or not jump else ():
                if failed:
                    cause = (jump.before.error or jump.after.error) if jump else known.error
                    self._skip(edit, f"an edit whose earlier SQL fails: {cause.rstrip('.')}")
                else:
                    start = max((each + 1 for each in found if each < place), default=0)
                    start = max(start, first_new) if place >= first_new else start
                    why = (
                        "It was undone again."
                        if edit.undone_at and edit.change.kind == ChangeKind.LOGIC
                        else "Undone, it gives the same number."
                    )
                    self._clear(edit, why, [self._before(start).sql])
            known = jump.before if jump else known

    def _clear(self, edit: PathChange, why: str, queries: list[str]) -> None:
        self._findings.harmless.add(edit.change.id)
        if sum(each.kind == ClearedKind.EDIT for each in self._findings.cleared) < _MOST_LISTED:
            why = f"The edit of {when(edit.change.at)} has no effect. {why}"
            self._findings.clear(
                self._replayer.versions.spec(edit.key), ClearedKind.EDIT, why, queries, edit.change.id
            )

    def _skip(self, edit: PathChange, why: str) -> bool:
        change = edit.change
        is_recent = change.at >= self._replayer.period.start - timedelta(days=14)
        if is_recent and (change.kind == ChangeKind.LOGIC or edit.key in self._pipeline.flows):
            self._findings.skip(self._replayer.versions.spec(edit.key), why, change.id)
        return False


def _without_names(query: exp.Expr, names: set[str]) -> exp.Expr:
    lower = {each.lower() for each in names}
    return query.transform(
        lambda node: (
            exp.to_identifier("renamed")
            if isinstance(node, exp.Identifier) and node.name.lower() in lower
            else node
        )
    )
