"""Gathers what the checks, loads and edits on a path show, as far as it could cause the symptom."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from graph.core.facts import CheckStatus
from graph.core.results import EvidenceKind, Symptom
from graph.lookup.ordering import flows
from graph.state.check_kinds import uniqueness_checks
from graph.state.checks import unrun_checks
from graph.state.findings import ROW_COUNTS, UNBUILT, AnomalyCode, Finding, Grade, Signal
from graph.state.health import Condition
from graph.suspects.direction import Direction, Fit
from graph.suspects.edits import Edit, edits_in_force
from graph.suspects.explaining import MORE
from graph.suspects.neighbours import nearest, out_of_order
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext
from graph.walk.notes import FAN_OUT

_OF_ROWS = {*ROW_COUNTS, Signal.DUPLICATES}


@dataclass(frozen=True, eq=False)
class Hint:
    key: str
    finding: Finding
    """Its grade is one lower for each reason to doubt that it moved this number."""
    edit: Edit | None = None


class Hints:
    def __init__(
        self, traced: WalkContext, conditions: Mapping[str, Condition], symptom: Symptom | None
    ) -> None:
        self._traced, self._path, self._conditions, self._symptom = traced, traced.path, conditions, symptom
        self.flows = flows(traced.path)
        self._direction = Direction(traced.path, symptom)
        self._found = {key: list(each.findings) for key, each in conditions.items()}
        for key, finding in out_of_order(traced.path, self.flows, conditions, traced.period):
            self._found[key].append(finding)
        if any(each.state.checks for each in conditions.values()):
            for key, each in conditions.items():
                if not each.slots and (unrun := unrun_checks(traced.records[key].checks, traced.period)):
                    self._found[key].append(unrun)
        self._unique = {key for key, each in conditions.items() if _is_known_unique(each)}

    def gather(self, changes: Sequence[PathChange]) -> Iterator[Hint]:
        hints = [Hint(key, finding) for key, findings in self._found.items() for finding in findings]
        hints += [Hint(key, finding) for key, each in self._conditions.items() for finding in each.off_path]
        hints += [
            Hint(e.source.key, e.finding, e) for e in edits_in_force(self._traced, changes, self._conditions)
        ]
        grouped_away = self._repeats_grouped_away()
        # Rows lose their parents when a table that they are joined to falls short.
        lookups = [key for key in self._found if not self._path.makes_value(key)]
        short_lookups = [key for key in lookups if self._shows(key, Signal.FEWER_ROWS, *UNBUILT)]
        for hint in hints:
            key, finding = hint.key, hint.finding
            if self._stopped_the_build(hint):
                yield Hint(key, finding._replace(grade=Grade.FAILURE))
                continue
            fit = self._direction.fit(finding, key)
            doubts = (
                fit == Fit.POSSIBLE,
                finding.signal == Signal.ORPHANS and any(each != key for each in short_lookups),
                self._direction.is_flattened(finding, key),
                finding.signal in MORE and self._was_deduplicated(key),
                finding.signal in grouped_away.get(key, ()),
                finding.signal == Signal.LATE and self._symptom != Symptom.STALE and self._was_awaited(key),
            )
            grade = finding.grade - sum(doubts)
            if (
                fit != Fit.IMPOSSIBLE
                and grade >= Grade.FAINT
                and finding not in self._conditions[key].off_path
            ):
                yield Hint(key, finding._replace(grade=Grade(grade)), hint.edit)

    def reaches(self, cause: Hint, effect: Hint) -> bool:
        """False where the hops between show that the fault did not pass from one to the other."""
        signal = cause.finding.signal
        if effect.finding.signal == Signal.SKIPPED and signal not in UNBUILT:
            return self._stopped_the_build(cause)
        repeats = effect.finding.signal == Signal.DUPLICATES and signal in _OF_ROWS
        return not repeats or cause.finding.kind == EvidenceKind.PROBE or self._can_duplicate(cause, effect)

    def _stopped_the_build(self, hint: Hint) -> bool:
        """A failed test whose readers have all been skipped for as long as it has failed."""
        if hint.finding.anomaly != AnomalyCode.CHECK_FAILED:
            return False
        loaded = {key for key, each in self._conditions.items() if each.state.loads}
        readers = self._readers(hint.key, loaded)
        since = min([*hint.finding.times, self._traced.period.start])
        was_built = any(
            slot.succeeded and since <= slot.start < self._traced.period.start
            for key in readers
            for slot in self._conditions[key].slots
        )
        return bool(readers) and not was_built and all(self._shows(key, Signal.SKIPPED) for key in readers)

    def _shows(self, key: str, *signals: Signal) -> bool:
        return any(finding.signal in signals for finding in self._found[key])

    def _was_awaited(self, key: str) -> bool:
        """Each reader's own load shows whether it waited, and that is a finding of its own."""
        stored = {key for key, spec in self._path.nodes.items() if not spec.acts_on_reading}
        return all(self._conditions[each].slots for each in self._readers(key, stored))

    def _was_deduplicated(self, key: str) -> bool:
        """It has too many rows, and each table that usually keeps most of them has its usual number."""
        volumes = {key: each.volume for key, each in self._conditions.items() if each.volume}
        readers = self._readers(key, volumes) if key in volumes and self._shows(key, Signal.MORE_ROWS) else []
        return bool(readers) and all(
            volumes[key].usual / 2 < volumes[each].usual < volumes[key].usual * 2
            and not self._shows(each, Signal.MORE_ROWS)
            for each in readers
        )

    def _readers(self, key: str, among: Collection[str]) -> list[str]:
        return nearest(self.flows.reverse(copy=False), key, among)

    def _can_duplicate(self, cause: Hint, effect: Hint) -> bool:
        """Duplicates cannot have come through a hop that was checked and had none."""
        has_duplicates = cause.finding.signal == Signal.DUPLICATES
        if self._unique & {cause.key, effect.key}:
            return has_duplicates
        if not nx.has_path(nx.restricted_view(self.flows, self._unique, []), cause.key, effect.key):
            return False
        # A join to a table with another grain repeats rows though that table is sound: the join is at fault.
        nodes = self._path.nodes
        return has_duplicates or not any(
            each.hazard.rule == FAN_OUT and each.source in nodes and nodes[each.source].keys
            for each in nodes[effect.key].hazards
        )

    def _repeats_grouped_away(self) -> dict[str, set[Signal]]:
        """For hops whose repeated rows cannot reach the number, the signals that those account for."""
        keys: dict[str, set[str]] = defaultdict(set)
        for key, findings in self._found.items():
            for finding in findings:
                if finding.signal == Signal.DUPLICATES:
                    keys[key].update(name.strip() for name in finding.column.split(","))

        harmless, path = {}, self._path
        for key in keys.keys() - self._direction.passes_repeats:
            above = (nx.ancestors(self.flows, key) | {key}) & keys.keys()
            first = [each for each in above if above.isdisjoint(nx.ancestors(self.flows, each))]
            # Rows that repeat a key may differ in its table's other columns, so the path must use none.
            if first and all(
                not path.any_column(at) and keys[at].issuperset(path.columns(at)) for at in first
            ):
                # Where the repeats begin, further rows may be new ones.
                harmless[key] = {Signal.DUPLICATES} if key in first else MORE
        return harmless


def _is_known_unique(condition: Condition) -> bool:
    results = [check.status for _, check in uniqueness_checks(condition.state.checks)]
    return bool(results) and all(status == CheckStatus.PASS for status in results)
