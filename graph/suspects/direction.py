"""Whether what happened at a hop would move the number the way that it looks."""

from collections import defaultdict
from enum import Enum, auto

from graph.core.results import Symptom
from graph.core.sql_types import ROWS, Repeats, Role
from graph.lookup.ordering import build_order, flows
from graph.lookup.paths import Crossing, LineagePath
from graph.state.findings import UNBUILT, Finding, Signal

_MOVES = {
    Signal.DUPLICATES: 1,
    Signal.MORE_ROWS: 1,
    Signal.HIGHER_VALUES: 1,
    Signal.FEWER_ROWS: -1,
    Signal.LOWER_VALUES: -1,
    Signal.RERUN: 1,
    Signal.NULLS: -1,
    Signal.ORPHANS: -1,
    Signal.NOT_BUILT: -1,
    Signal.SKIPPED: -1,
    Signal.STALE: -1,
    Signal.LATE: -1,
}
# A null can undo a deduction, and yesterday's balance can be higher than today's.
_CAN_GO_EITHER_WAY = {Signal.NULLS, Signal.ORPHANS, Signal.STALE, *UNBUILT}
_LOOKS_STALE = {Signal.STALE, Signal.LATE, Signal.FEWER_ROWS, Signal.CODE, *UNBUILT}


class Fit(Enum):
    LIKELY = auto()
    POSSIBLE = auto()
    IMPOSSIBLE = auto()


class Direction:
    def __init__(self, path: LineagePath, symptom: Symptom | None) -> None:
        self._symptom = symptom
        self._signs: dict[tuple[str, str], set[int]] = defaultdict(set)
        """For each column on the path, and each node's rows: how more moves the number (0: either way)."""
        self._valued = {key for key in path.nodes if path.makes_value(key)}
        self._counted = set(self._valued)
        """The nodes whose number of rows reaches the number, with no grouping between to flatten it."""
        self.passes_repeats = {path.start}
        """The nodes whose repeated rows would reach the number."""
        for visit in path.visits[path.start]:
            if visit.value:
                self._signs[path.start, visit.column].add(1)
        into = defaultdict(list)
        for crossing in path.crossings:
            into[crossing.edge.target].append(crossing)
        for key in reversed(build_order(flows(path))):
            self._pass_up(path, key, into[key])

    def is_flattened(self, finding: Finding, key: str) -> bool:
        """It is about rows, and a grouping on the way hides how many there were."""
        return key not in self._counted and finding.signal in _MOVES

    def fit(self, finding: Finding, key: str) -> Fit:
        if self._symptom == Symptom.STALE:
            return Fit.LIKELY if finding.signal in _LOOKS_STALE else Fit.POSSIBLE
        moves = _MOVES.get(finding.signal)
        if moves is None or self._symptom not in (Symptom.TOO_HIGH, Symptom.TOO_LOW, Symptom.EMPTY):
            return Fit.LIKELY
        ways = self._signs[key, ROWS]
        if finding.signal in (Signal.HIGHER_VALUES, Signal.LOWER_VALUES):
            ways = self._signs[key, finding.column]
        elif finding.signal == Signal.NULLS:
            ways = self._signs[key, finding.column] or ways
        wanted = 1 if self._symptom == Symptom.TOO_HIGH else -1
        if ways not in ({1}, {-1}):
            return Fit.LIKELY if moves == wanted else Fit.POSSIBLE
        if {moves * wanted} == ways:
            return Fit.LIKELY
        # What is missing from a lookup can as well slip past a filter as be dropped by a join.
        in_lookup = finding.signal == Signal.FEWER_ROWS and key not in self._valued
        return Fit.POSSIBLE if in_lookup or finding.signal in _CAN_GO_EITHER_WAY else Fit.IMPOSSIBLE

    def _pass_up(self, path: LineagePath, key: str, crossings: list[Crossing]) -> None:
        signs = self._signs
        of_values = {sign for visit in path.visits[key] if visit.value for sign in signs[key, visit.column]}
        # Rows count the way that the amounts in them do, whatever conditions pick among them.
        signs[key, ROWS] = (of_values - {0}) or of_values or signs[key, ROWS]
        roles: dict[tuple[str, str], set[Role]] = defaultdict(set)
        for edge, source_column, target_column, value in crossings:
            roles[edge.source, source_column].add(edge.role)
            if edge.source != key and (value or edge.role == Role.ROWS):
                signs[edge.source, source_column] |= {edge.sign * sign for sign in signs[key, target_column]}
        fate = _fate_of_repeats(path, key)
        if fate == Repeats.COUNTED or (fate == Repeats.PASSED and key in self.passes_repeats):
            self.passes_repeats |= {source for source, _ in roles}
        if key in self._counted:
            # Grouped on the very column that it is joined by, or grouped where it gives no value.
            flattening = {Role.GROUP, Role.JOIN} if path.makes_value(key) else {Role.GROUP}
            flattened = {source for (source, _), used in roles.items() if flattening <= used}
            self._counted |= {source for source, _ in roles} - flattened


def _fate_of_repeats(path: LineagePath, key: str) -> Repeats:
    spec, used = path.nodes[key], path.columns(key)
    if spec.metric:
        # A tile only shows what its metric computes.
        return Repeats.PASSED
    fates = {column.name: column.repeats for column in spec.columns}
    if path.any_column(key) or any(fates.get(name, Repeats.COUNTED) == Repeats.COUNTED for name in used):
        return Repeats.COUNTED
    return max(fates.values(), key=list(Repeats).index, default=Repeats.COUNTED)
