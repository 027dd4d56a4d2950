"""A hop's rows as a share of its inputs'. That share varies far less than either count."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import combinations, pairwise
from typing import NamedTuple

import networkx as nx

from graph.core.periods import Period
from graph.lookup.paths import LineagePath
from graph.state.baselines import MIN_HISTORY, Deviation, accumulates, deviation_from
from graph.state.findings import AnomalyCode, Finding, Grade, Signal
from graph.state.health import Condition
from graph.state.loads import grade_of_rows
from graph.suspects.neighbours import nearest

ODD_SIGMAS = 4.5
USUAL_SIGMAS = 3
# Rows that vary more than this against an input's do not follow it.
LOOSEST = 0.12
MOST_INPUTS_COMBINED = 5
# A sum of inputs must fit this much better for each one more, or chance would favour it.
BETTER_FIT = 1.5
Rows = dict[datetime, float]


class RowRatio(NamedTuple):
    inputs: tuple[str, ...]
    share: Deviation
    own: float
    theirs: float

    @property
    def is_odd(self) -> bool:
        return abs(self.share.sigmas) >= ODD_SIGMAS

    @property
    def is_usual(self) -> bool:
        return abs(self.share.sigmas) < USUAL_SIGMAS


def row_ratios_on(
    flows: "nx.DiGraph[str]", conditions: Mapping[str, Condition], period: Period
) -> dict[str, RowRatio]:
    """Each hop's row ratio to the input, or sum of inputs, that its rows have followed most closely."""
    rows = {
        key: counts for key, each in conditions.items() if (counts := _rows_per_period(each.rows, period))
    }
    found = {}
    for key, own in rows.items():
        inputs = nearest(flows, key, rows)
        sizes = range(1, len(inputs) + 1) if len(inputs) <= MOST_INPUTS_COMBINED else (1, len(inputs))
        choices = [choice for size in sizes for choice in combinations(inputs, size)][-40:]
        measured = [each for choice in choices if (each := _row_ratio(own, choice, rows, period))]
        best = min(
            measured, key=lambda each: each.share.looseness * BETTER_FIT ** len(each.inputs), default=None
        )
        if best and best.share.looseness < LOOSEST:
            found[key] = best
    return found


def row_ratio_finding(each: RowRatio, path: LineagePath) -> Finding:
    usual = each.share.usual * each.theirs
    return Finding(
        AnomalyCode.ROW_RATIO,
        Signal.MORE_ROWS if each.share.sigmas > 0 else Signal.FEWER_ROWS,
        grade_of_rows(each.share.sigmas, each.own, usual) or Grade.FAINT,
        tuple(path.nodes[key].title for key in each.inputs),
        value=each.own,
        usual=usual,
    )


def _rows_per_period(rows: Iterable[tuple[datetime, float]], period: Period) -> Rows:
    """For a table that is rebuilt whole and only grows, what each period added."""
    series = [each for each in rows if each[0] < period.end]
    if accumulates([each for each in series if each[0] < period.start]):
        step = min(later - earlier for (earlier, _), (later, _) in pairwise(series))
        return {later: b - a for (earlier, a), (later, b) in pairwise(series) if later - earlier < 1.5 * step}
    return dict(series)


def _row_ratio(
    own: Rows, inputs: tuple[str, ...], rows: Mapping[str, Rows], period: Period
) -> RowRatio | None:
    theirs = {
        at: sum(rows[key][at] for key in inputs) for at in own if all(at in rows[key] for key in inputs)
    }
    shares = [(at, own[at] / total) for at, total in theirs.items() if total > 0]
    history = [each for each in shares if each[0] < period.start]
    if len(history) < MIN_HISTORY:
        return None
    found = [
        RowRatio(inputs, _allowing_for_size(share, theirs[at]), own[at], theirs[at])
        for at, value in shares[len(history) :]
        if (share := deviation_from(history, at, value, floor=0, seasonal=False)) and share.usual > 0
    ]
    return max(found, key=lambda each: abs(each.share.sigmas), default=None)


def _allowing_for_size(share: Deviation, rows: float) -> Deviation:
    """Widens a ratio's noise where it rests on few rows. One that has never varied stays exact."""
    variance = share.usual * (1 - share.usual) if share.usual <= 1 else share.usual / 4
    noise = max(share.noise, (variance / rows) ** 0.5 if share.noise else 0, 0.2 / rows)
    return share._replace(sigmas=(share.value - share.usual) / noise, noise=noise)
