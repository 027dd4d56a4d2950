"""What repeated keys and overlapping versions do to the number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from graph.compose.repairs import Repair, WithoutRepeats
from graph.core.experiments import CauseKind
from graph.core.facts import CheckStatus
from graph.core.local_time import day
from graph.core.results import Basis
from graph.core.words import counted, listed
from graph.replay.findings import Findings, amount
from graph.replay.keys import Reason, Repeat
from graph.replay.novelty import novelty_of
from graph.replay.recomputing import Recomputed
from graph.replay.replayer import Measured, Replayer
from graph.replay.search import jumps
from graph.replay.windows import midnight
from graph.replay.worlds import Contrast, World
from graph.state.check_kinds import uniqueness_checks
from graph.state.health import Condition

_MOST_MEASURED = 6
_NO_KEY_FROM = 0.1


class Repairing:
    def __init__(
        self,
        replayer: Replayer,
        findings: Findings,
        recomputed: Recomputed,
        conditions: Mapping[str, Condition],
    ) -> None:
        self._replayer, self._findings = replayer, findings
        self._recomputed, self._conditions = recomputed, conditions

    def run(self, repeats: Sequence[Repeat], clean: World) -> World:
        """Returns `clean` with the new repeats repaired. Those that an edit made are gone from it already."""
        found = [each for each in repeats if each.key.node in self._replayer.pipeline.flows]

        def with_first(count: int) -> Measured:
            world = replace(clean, repairs=tuple(each.repair for each in found[:count]))
            return self._replayer.figure(world, f"remove the repeats in {counted(count, 'table')}")

        if len(found) > _MOST_MEASURED:
            found = [found[each.place] for each in jumps(self._replayer, with_first, 0, len(found))]
        for repeat in found[:_MOST_MEASURED]:
            if repair := self._measure(repeat, clean):
                clean = replace(clean, repairs=(*clean.repairs, repair))
        return clean

    def _measure(self, repeat: Repeat, clean: World) -> Repair | None:
        """The repair, if the repeats are a fault."""
        replayer, spec = self._replayer, self._replayer.versions.spec(repeat.key.node)
        choices: list[Repair] = [repeat.repair]
        if isinstance(repeat.repair, WithoutRepeats) and repeat.repair.order:
            choices.append(replace(repeat.repair, descending=True))
        having, *repaired = self._tried(clean, choices)
        if having.error:
            self._findings.skip(spec, f"its repeats could not be removed: {having.error.rstrip('.')}")
        if having.error or all(replayer.same(having.value, each.value) for each in repaired):
            return None
        # Where the rows of a key differ, nothing says which is the right one.
        is_exact = all(replayer.same(repaired[0].value, each.value) for each in repaired)
        pairs = zip(choices, repaired, strict=True)
        repair, without = max(pairs, key=lambda pair: abs(replayer.effect(having.value, pair[1].value) or 0))
        novelty = novelty_of(replayer, having, without)
        began = novelty.since if novelty.is_new else None
        is_fault = bool(began) or self._is_meant_to_be_unique(repeat)
        rows, repeats, _ = repeat.counted
        is_common = spec.key in replayer.dates or repeats > _NO_KEY_FROM * rows
        if not is_fault and repeat.reason != Reason.DECLARED and repeat.key.columns and is_common:
            # Every day has them, so the columns are no key.
            return None
        world = clean
        if clean != self._recomputed.world:
            in_place = self._tried(self._recomputed.world, [repair], by_day=False)
            if not in_place[0].error:
                world, (having, without) = self._recomputed.world, in_place
        world = world.recomputing(replayer.pipeline.after(spec.key))
        effect = replayer.effect(having.value, without.value)
        if effect is not None:
            effect += self._recomputed.lacking.get(spec.key, 0)
            if replayer.same((without.value or 0) + effect, without.value):
                self._findings.caveats.append(
                    f"{spec.title} has repeats that came after this period was built."
                )
                return repair
            if began and novelty.usual_share:
                effect, is_exact = effect - novelty.usual_share * abs(without.value or 0), False
        value = having.value if effect is None else (without.value or 0) + effect
        message = (
            f"{_described(repeat)} Without that the number is {amount(without.value)}, not {amount(value)}."
        )
        message += (
            f" It began on {day(midnight(began))}."
            if began
            else ""
            if is_fault
            else " Earlier days have this too."
        )
        self._findings.cause(
            spec,
            CauseKind.OVERLAPPING_VERSIONS if repeat.is_overlap else CauseKind.REPEATED_KEYS,
            "versions overlap"
            if repeat.is_overlap
            else f"repeated {'rows' if repeat.key.is_row else 'keys'}",
            message,
            effect,
            is_new=is_fault,
            is_proven=is_fault,
            basis=Basis.REPLAYED if is_exact else Basis.ESTIMATED,
            queries=[repeat.counted.sql, having.sql],
            since=midnight(began) if began else None,
            contrast=Contrast(world, replace(world, repairs=(*world.repairs, repair))),
        )
        return repair if is_fault else None

    def _tried(self, world: World, repairs: list[Repair], by_day: bool = True) -> list[Measured]:
        key, pipeline = repairs[0].node, self._replayer.pipeline
        world = world.recomputing(pipeline.after(key))
        worlds = [world, *(replace(world, repairs=(*world.repairs, each)) for each in repairs)]
        return self._replayer.compare(worlds, f"remove the repeats in {pipeline.title(key)}", key, by_day)

    def _is_meant_to_be_unique(self, repeat: Repeat) -> bool:
        """A dimension's repeats move every day alike once all is rebuilt, so the days cannot date them."""
        node, (rows, repeats, _) = repeat.key.node, repeat.counted
        condition = self._conditions.get(node)
        checks = [check for _, check in uniqueness_checks(condition.state.checks)] if condition else []
        if any(check.chronic and check.status != CheckStatus.PASS for check in checks):
            return False
        is_doubled = repeats * 2 == rows and repeat.reason != Reason.JOINED
        if node in self._replayer.dates and not repeat.is_overlap:
            return is_doubled
        return repeat.reason == Reason.DECLARED or repeats <= max(3, 0.01 * rows) or is_doubled


def _described(repeat: Repeat) -> str:
    (rows, repeats, _), columns = repeat.counted, listed(repeat.key.columns)
    if repeat.is_overlap:
        return f"{repeats:,} of its {rows:,} versions still hold when the next for their {columns} begins."
    repeated = "another row" if repeat.key.is_row else f"a value of {columns}"
    return f"{repeats:,} of {counted(rows, 'row')} {'repeats' if repeats == 1 else 'repeat'} {repeated}."
