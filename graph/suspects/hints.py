"""Gathers what the checks, loads and edits on a path show, as far as it could cause the symptom."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from graph.core.facts import CheckStatus
from graph.core.results import EvidenceKind, Symptom
from graph.lookup.ordering import build_order, flows
from graph.state.check_kinds import uniqueness_checks
from graph.state.checks import unrun_checks
from graph.state.findings import COMPARED_ROWS, ROW_COUNTS, UNBUILT, AnomalyCode, Finding, Grade, Signal
from graph.state.health import Condition
from graph.suspects.direction import Direction, Fit
from graph.suspects.edits import Edit, edits_in_force
from graph.suspects.explaining import MORE
from graph.suspects.neighbours import nearest, out_of_order
from graph.suspects.row_ratios import ODD_SIGMAS, USUAL_SIGMAS, row_ratio_finding, row_ratios_on
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext
from graph.walk.notes import FAN_OUT

# A share of rows that varies by more than this also moves with the mix of the input's rows.
LOOSE = 0.01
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
        self._ratios = row_ratios_on(self.flows, conditions, traced.period)
        self._found = {key: list(each.findings) for key, each in conditions.items()}
        self._deduplicated: set[str] = set()
        """Hops whose surplus of rows a later hop removed."""
        for key, finding in out_of_order(traced.path, self.flows, conditions, traced.period):
            self._found[key].append(finding)
        if any(each.state.checks for each in conditions.values()):
            for key, each in conditions.items():
                if not each.slots and (unrun := unrun_checks(traced.records[key].checks, traced.period)):
                    self._found[key].append(unrun)
        for key in reversed(build_order(self.flows)):
            self._compare_rows(key)
        self._unique = {key for key, each in conditions.items() if _is_known_unique(each)}

    def gather(self, changes: Sequence[PathChange], shared: Collection[str]) -> Iterator[Hint]:
        """Hops `shared` with a number that this one disagrees with would have moved both alike."""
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
                key in shared,
                finding.signal == Signal.ORPHANS and any(each != key for each in short_lookups),
                self._direction.is_flattened(finding, key),
                key in self._deduplicated and finding.signal in MORE,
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
        if signal not in _OF_ROWS or cause.finding.kind == EvidenceKind.PROBE:
            return True
        if effect.finding.anomaly == AnomalyCode.ROW_RATIO and cause.key in self._followed(effect.key):
            # The ratio has allowed for that input's count.
            return signal == Signal.DUPLICATES
        return effect.finding.signal != Signal.DUPLICATES or self._can_duplicate(cause, effect)

    def _stopped_the_build(self, hint: Hint) -> bool:
        """A failed test whose readers have all been skipped for as long as it has failed."""
        if hint.finding.anomaly != AnomalyCode.CHECK_FAILED:
            return False
        loaded = {key for key, each in self._conditions.items() if each.state.loads}
        readers = nearest(self.flows.reverse(copy=False), hint.key, loaded)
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
        return all(
            self._conditions[each].slots for each in nearest(self.flows.reverse(copy=False), key, stored)
        )

    def _compare_rows(self, key: str) -> None:
        """Sets a hop's rows against its inputs', which tells where rows were gained or lost."""
        ratio, volume, found = self._ratios.get(key), self._conditions[key].volume, self._found[key]
        if ratio and ratio.is_odd:
            finding = row_ratio_finding(ratio, self._path)
            had_surplus = any(self._shows(each, Signal.MORE_ROWS) for each in ratio.inputs)
            own_move = volume.sigmas * (1 if ratio.share.sigmas > 0 else -1) if volume else 1
            if (
                had_surplus
                and finding.signal == Signal.FEWER_ROWS
                and volume
                and abs(own_move) < USUAL_SIGMAS
            ):
                self._deduplicated.update(
                    ratio.inputs, *(nx.ancestors(self.flows, each) for each in ratio.inputs)
                )
            elif own_move >= (1 if ratio.share.looseness > LOOSE else -1):
                # The ratio says what its own count says, more exactly.
                found[:] = [
                    f for f in found if not (f.anomaly in COMPARED_ROWS and f.signal == finding.signal)
                ]
                found.append(finding)
            elif own_move >= -ODD_SIGMAS:
                # Its own count did not move that way, so the mix of its inputs may have changed.
                found.append(finding._replace(grade=Grade.FAINT))
        elif ratio and ratio.is_usual and len(ratio.inputs) == 1:
            # Its rows are the usual share of its input's, so the input was off by as much.
            source, names = ratio.inputs[0], (self._path.nodes[key].title,)
            for each in found:
                if each.anomaly in COMPARED_ROWS and not self._shows(source, each.signal, *UNBUILT):
                    self._found[source].append(
                        Finding(AnomalyCode.READER_ROWS, each.signal, each.grade, names)
                    )

    def _followed(self, key: str) -> set[str]:
        """The inputs whose rows a hop follows, and those that they follow in turn."""
        edges = [(reader, source) for reader, each in self._ratios.items() for source in each.inputs]
        return nx.descendants(nx.DiGraph(edges), key)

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
