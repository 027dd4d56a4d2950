"""Tells the hop where a fault began from those that inherit it."""

from collections.abc import Mapping, Sequence

import networkx as nx

from graph.core.facts import CheckStatus
from graph.core.results import EvidenceKind
from graph.lookup.paths import LineagePath
from graph.state.check_kinds import uniqueness_checks
from graph.state.findings import Signal
from graph.state.health import Condition
from graph.suspects.clues import MORE, OF_EVENTS, Clue
from graph.suspects.row_ratios import RowRatio
from graph.walk.notes import FAN_OUT

_LESS = {Signal.FEWER_ROWS, Signal.NULLS, Signal.ORPHANS, Signal.STALE, Signal.LOWER_VALUES}
_ODD = {Signal.ODD_VOLUME, Signal.ODD_VALUES}
_VALUES = {Signal.HIGHER_VALUES, Signal.LOWER_VALUES}
_SHORT = (Signal.FEWER_ROWS, Signal.LOWER_VALUES)
_DATA = MORE | _LESS | _ODD
LEADS_TO: dict[Signal, set[Signal]] = {
    Signal.CODE: _DATA | {Signal.NOT_BUILT, Signal.SLOW},
    Signal.SCHEMA: _DATA | {Signal.NOT_BUILT, Signal.SCHEMA},
    Signal.NOT_BUILT: _LESS | _ODD | _VALUES | {Signal.NOT_BUILT, Signal.LATE},
    Signal.LATE: _LESS | _ODD | _VALUES | {Signal.LATE},
    Signal.RERUN: MORE | _ODD,
    Signal.STALE: _LESS | _ODD | _VALUES,
    Signal.SLOW: {Signal.LATE, Signal.SLOW},
    Signal.DUPLICATES: MORE | _ODD | _VALUES | {Signal.SLOW},
    Signal.MORE_ROWS: MORE | _ODD | _VALUES | {Signal.SLOW},
    Signal.FEWER_ROWS: _LESS | _ODD | _VALUES,
    Signal.NULLS: _LESS | _ODD | _VALUES,
    Signal.ORPHANS: _LESS | _ODD | _VALUES,
    Signal.ODD_VOLUME: _DATA,
    Signal.ODD_VALUES: _DATA - {Signal.DUPLICATES},
    Signal.HIGHER_VALUES: _VALUES | _ODD | {Signal.FEWER_ROWS},
    Signal.LOWER_VALUES: _VALUES | _ODD | {Signal.FEWER_ROWS},
}
_ROW_SIGNALS = {Signal.MORE_ROWS, Signal.FEWER_ROWS, Signal.ODD_VOLUME, Signal.DUPLICATES}
# A cause must carry at least this share of the weight of what it explains.
CREDIBLE_SHARE = 0.45
CREDIBLE_SHARE_IF_ALIKE = 0.29


def link_causes(
    clues: Sequence[Clue],
    path: LineagePath,
    flows: "nx.DiGraph[str]",
    conditions: Mapping[str, Condition],
    row_ratios: Mapping[str, RowRatio],
    compared: frozenset[str] = frozenset(),
) -> None:
    """Gives each clue the clues upstream that would explain it. Probes have `compared` some hops' rows."""
    unique = {key for key, each in conditions.items() if _known_unique(each)}
    without_duplicates = nx.restricted_view(flows, unique, [])
    above = {key: nx.ancestors(flows, key) for key in {clue.key for clue in clues}}
    for clue in clues:
        if clue.finding.own:
            continue
        upstream = {key for key in above[clue.key] if clue.key not in above.get(key, ())}
        if clue.finding.signal == Signal.ORPHANS:
            upstream |= _referred_to(clue, path, flows)
        for other in clues:
            if other.key not in upstream or clue.finding.signal not in LEADS_TO[other.finding.signal]:
                continue
            if clue.finding.kind == EvidenceKind.PROBE:
                if _explains_probe(other, clue, compared):
                    clue.causes.append(other)
                continue
            if other.finding.signal in _ROW_SIGNALS:
                if _allowed_for(clue, other, row_ratios):
                    continue
                if clue.finding.signal == Signal.DUPLICATES and not _can_duplicate(
                    clue, other, path, without_duplicates
                ):
                    continue
            if _is_credible(other, clue) or _follows(clue, other, row_ratios):
                clue.causes.append(other)


def _explains_probe(cause: Clue, effect: Clue, compared: frozenset[str]) -> bool:
    """A probe has allowed for its inputs' rows, though not for an edit that rewrote their history."""
    if cause.finding.signal == Signal.CODE:
        return cause.weight >= CREDIBLE_SHARE_IF_ALIKE * effect.weight
    if cause.finding.signal in OF_EVENTS:
        # An input that missed the build may have left its reader with some of the rows.
        partly = _SHORT if cause.finding.signal == Signal.NOT_BUILT else ()
        return effect.finding.signal in (Signal.STALE, *partly) and _is_credible(cause, effect)
    return cause.key not in compared and _is_credible(cause, effect)


def _is_credible(cause: Clue, effect: Clue) -> bool:
    """The same kind of trouble one step earlier needs less weight than some other kind does."""
    signals = {cause.finding.signal, effect.finding.signal}
    if signals == {Signal.NOT_BUILT}:
        return cause.finding.weight >= CREDIBLE_SHARE * effect.finding.weight
    alike = signals <= MORE | {Signal.RERUN} or signals <= {Signal.FEWER_ROWS, Signal.STALE}
    return cause.weight >= (CREDIBLE_SHARE_IF_ALIKE if alike else CREDIBLE_SHARE) * effect.weight


def _referred_to(clue: Clue, path: LineagePath, flows: "nx.DiGraph[str]") -> set[str]:
    """The lookups on the path: where rows have lost their parents, the fault may lie there."""
    downstream = nx.descendants(flows, clue.key) | {clue.key}
    return {key for key in path.nodes if key not in downstream and not path.makes_value(key)}


def _known_unique(condition: Condition) -> bool:
    results = [check.status for _, check in uniqueness_checks(condition.state.checks)]
    return bool(results) and all(status == CheckStatus.PASS for status in results)


def _feeding(inputs: frozenset[str] | tuple[str, ...], row_ratios: Mapping[str, RowRatio]) -> set[str]:
    """These inputs, and those whose rows they follow in turn."""
    found, pending = set(inputs), list(inputs)
    while pending:
        if each := row_ratios.get(pending.pop()):
            pending += [key for key in each.inputs if key not in found]
            found.update(each.inputs)
    return found


def _allowed_for(clue: Clue, other: Clue, row_ratios: Mapping[str, RowRatio]) -> bool:
    """Rows gained or lost against an input are not explained by that input's own count."""
    own = row_ratios.get(clue.key)
    if other.key not in _feeding(clue.not_from, row_ratios) or own is None:
        return False
    # Unless the hop merely undid it, as when it removes a redelivery's duplicates.
    return other.finding.signal != Signal.DUPLICATES


def _follows(clue: Clue, other: Clue, row_ratios: Mapping[str, RowRatio]) -> bool:
    own = row_ratios.get(clue.key)
    same = clue.finding.signal == other.finding.signal or clue.finding.signal in _ROW_SIGNALS
    return bool(
        own
        and own.is_usual
        and same
        and other.finding.signal in _ROW_SIGNALS
        and other.key in _feeding(own.inputs, row_ratios)
    )


def _can_duplicate(clue: Clue, other: Clue, path: LineagePath, without_duplicates: "nx.Graph[str]") -> bool:
    """Duplicates cannot have come through a hop that was checked and had none."""
    if other.key not in without_duplicates or clue.key not in without_duplicates:
        return other.finding.signal == Signal.DUPLICATES
    if not nx.has_path(without_duplicates, other.key, clue.key):
        return False
    # A join to a table with another grain repeats rows though that table is sound: the join is at fault.
    return other.finding.signal == Signal.DUPLICATES or not any(
        each.hazard.rule == FAN_OUT and each.source in path.nodes and path.nodes[each.source].keys
        for each in path.nodes[clue.key].hazards
    )
