"""Gathers every hop's findings, and weighs each by how well it fits the symptom."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx

from graph.core.results import EvidenceKind, Symptom
from graph.lookup.ordering import build_order
from graph.lookup.paths import LineagePath
from graph.state.baselines import Deviation
from graph.state.checks import unrun_checks
from graph.state.findings import Finding, Signal
from graph.state.health import Condition
from graph.suspects.direction import Direction
from graph.suspects.edits import edit_findings
from graph.suspects.neighbours import nearest, out_of_order
from graph.suspects.row_ratios import ODD_SIGMAS, RowRatio, row_ratio_finding, row_ratios_on
from graph.walk.changes import PathChange
from graph.walk.moments import WalkContext

_VOLUME = (Signal.MORE_ROWS, Signal.FEWER_ROWS)
FAINT_SIGMAS = 2.3
LOOSE = 0.01
KEPT_WHEN_CLEARED = 0.4
KEPT_WHEN_GROUPED_AWAY = 0.15
MORE = {Signal.DUPLICATES, Signal.MORE_ROWS, Signal.HIGHER_VALUES}
# What became of a hop's runs or code, which its rows as they are now cannot rule out.
OF_EVENTS = (Signal.CODE, Signal.SCHEMA, Signal.NOT_BUILT, Signal.LATE)


class Probed(NamedTuple):
    """What the warehouse itself showed, by node key."""

    findings: Mapping[str, Sequence[Finding]] = {}
    compared: frozenset[str] = frozenset()
    cleared: frozenset[str] = frozenset()
    """Those of `compared` that do nothing but follow their inputs."""


@dataclass(eq=False)
class Clue:
    key: str
    finding: Finding
    weight: float
    not_from: frozenset[str] = frozenset()
    """Inputs whose number of rows has been allowed for, and so cannot be what explains this."""
    causes: list["Clue"] = field(default_factory=list)


class Clues:
    def __init__(self) -> None:
        self.of: dict[str, list[Clue]] = defaultdict(list)

    def add(self, key: str, finding: Finding, not_from: Sequence[str] = ()) -> None:
        self.of[key].append(Clue(key, finding, finding.weight, frozenset(not_from)))

    def of_volume(self, key: str) -> list[Clue]:
        return [clue for clue in self.of[key] if clue.finding.signal in _VOLUME]


def gather(
    traced: WalkContext,
    flows: "nx.DiGraph[str]",
    conditions: Mapping[str, Condition],
    changes: Sequence[PathChange],
    symptom: Symptom | None,
    probed: Probed,
) -> tuple[list[Clue], dict[str, RowRatio]]:
    path = traced.path
    clues = Clues()
    observed = [(key, finding) for key, each in conditions.items() for finding in each.findings]
    edited = [(key, f) for key, found in edit_findings(traced, changes, conditions).items() for f in found]
    for key, finding in (*observed, *edited, *out_of_order(path, flows, conditions, traced.period)):
        clues.add(key, finding)
    if any(each.state.checks for each in conditions.values()):
        for key, each in conditions.items():
            if not each.slots and (unrun := unrun_checks(traced.records[key].checks, traced.period)):
                clues.add(key, unrun)

    row_ratios = row_ratios_on(flows, conditions, traced.period)
    for key in reversed(build_order(flows)):
        _weigh_volume(key, conditions[key].volume, row_ratios.get(key), clues, flows, path)

    for clue in (clue for key in probed.cleared for clue in clues.of[key]):
        clue.weight *= 1 if clue.finding.signal in OF_EVENTS else KEPT_WHEN_CLEARED
    for key, findings in probed.findings.items():
        for finding in findings:
            clues.add(key, finding)

    direction = Direction(path, symptom)
    every = [clue for each in clues.of.values() for clue in each]
    stored = {key for key, spec in path.nodes.items() if not spec.acts_on_reading}
    harmless = _repeats_grouped_away(every, direction, flows, path)
    for clue in every:
        clue.weight *= direction.fit(clue.finding, clue.key)
        if clue.finding.signal in harmless.get(clue.key, ()):
            clue.weight *= KEPT_WHEN_GROUPED_AWAY
        if clue.finding.signal == Signal.LATE and all(
            conditions[key].slots for key in nearest(flows.reverse(copy=False), clue.key, stored)
        ):
            # Each reader's own load shows whether it waited, and that is a clue of its own.
            clue.weight *= 0.8 if symptom == Symptom.STALE else 0.4
    return [clue for clue in every if clue.weight], row_ratios


def _repeats_grouped_away(
    clues: Sequence[Clue], direction: Direction, flows: "nx.DiGraph[str]", path: LineagePath
) -> dict[str, set[Signal]]:
    """For hops whose repeated rows cannot reach the number, the signals that those account for."""
    keys: dict[str, set[str]] = defaultdict(set)
    for clue in clues:
        if clue.finding.signal == Signal.DUPLICATES:
            keys[clue.key].update(name.strip() for name in clue.finding.column.split(","))

    harmless: dict[str, set[Signal]] = {}
    for key in keys.keys() - direction.passes_repeats:
        above = (nx.ancestors(flows, key) | {key}) & keys.keys()
        first = [each for each in above if above.isdisjoint(nx.ancestors(flows, each))]
        # Rows that repeat a key may differ in its table's other columns, so the path must use none.
        if first and all(not path.any_column(at) and keys[at].issuperset(path.columns(at)) for at in first):
            # Where the repeats begin, further rows may be new ones.
            harmless[key] = {Signal.DUPLICATES} if key in first else MORE
    return harmless


def _weigh_volume(
    key: str,
    volume: Deviation | None,
    follows: RowRatio | None,
    clues: Clues,
    flows: "nx.DiGraph[str]",
    path: LineagePath,
) -> None:
    if follows and follows.is_odd:
        finding = row_ratio_finding(follows, path)
        surplus = [
            c
            for source in follows.inputs
            for c in clues.of_volume(source)
            if c.finding.signal == Signal.MORE_ROWS
        ]
        if surplus and finding.signal == Signal.FEWER_ROWS and volume and abs(volume.sigmas) < FAINT_SIGMAS:
            _absorb(follows.inputs, clues, flows)
            return
        own_move = volume.sigmas * (1 if follows.share.sigmas > 0 else -1) if volume else 1
        if own_move < -ODD_SIGMAS:
            return
        if own_move < (1 if follows.share.looseness > LOOSE else -1):
            # Its own count did not move that way, so this is a change in the mix of its inputs.
            finding = finding._replace(weight=finding.weight * 0.35)
        for clue in clues.of_volume(key):
            if clue.finding.ratio is not None and clue.finding.signal == finding.signal:
                # The comparison with its input says the same, more exactly.
                clue.weight *= 0.4
        clues.add(key, finding, not_from=follows.inputs)
        return

    if volume and abs(volume.sigmas) >= FAINT_SIGMAS and not clues.of_volume(key):
        clues.add(key, _faint(volume))
    counted = [clue for clue in clues.of_volume(key) if clue.finding.kind == EvidenceKind.LOAD]
    if counted and follows and follows.is_usual and len(follows.inputs) == 1:
        # Its rows are the usual share of its input's, so the input was off by as much.
        source, strongest = follows.inputs[0], max(counted, key=lambda clue: clue.weight).finding
        if not any(clue.finding.signal in (strongest.signal, Signal.NOT_BUILT) for clue in clues.of[source]):
            word = "more" if strongest.signal == Signal.MORE_ROWS else "fewer"
            message = f"{path.nodes[key].title} has {word} rows than usual, and its usual share of these."
            clues.add(source, strongest._replace(headline=f"{word} rows", message=message, anomaly=None))


def _absorb(inputs: Sequence[str], clues: Clues, flows: "nx.DiGraph[str]") -> None:
    """A hop that made its usual rows from too many has removed the surplus, as a de-duplication should."""
    for key in {key for source in inputs for key in (source, *nx.ancestors(flows, source))}:
        for clue in clues.of[key]:
            if clue.finding.signal in (Signal.MORE_ROWS, Signal.DUPLICATES):
                clue.weight *= 0.35


def _faint(volume: Deviation) -> Finding:
    more = volume.sigmas > 0
    message = (
        f"Its {volume.value:,.0f} {'new ' if volume.of_growth else ''}rows are somewhat "
        f"{'more' if more else 'fewer'} than the usual {volume.usual:,.0f}, which may be chance."
    )
    signal = Signal.MORE_ROWS if more else Signal.FEWER_ROWS
    weight = 0.085 * min(abs(volume.sigmas), 4)
    return Finding(EvidenceKind.LOAD, signal, weight, "rows a little off", message, ratio=volume.ratio)
