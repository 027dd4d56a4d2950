"""Whether a hop follows its inputs: the same share of their rows and sums as in earlier periods."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from graph.core.sql_types import ROWS, Role
from graph.core.words import listed
from graph.probes.bisect import history
from graph.probes.bisect.anomalies import DEPARTS, SURE, Anomaly, amount, percent, strongest
from graph.probes.bisect.history import EXACT, Gap
from graph.probes.bisect.measuring import Measured, Of, Series
from graph.probes.bisect.results import Statistic
from graph.probes.bisect.slots import Slots
from graph.state.findings import Signal

Hops = Mapping[str, Measured]

DRIFT = 0.05
"""A copy of a live table can trail it by this share of its rows with nothing wrong."""


def drivers_of(hop: Measured, hops: Hops) -> list[Measured]:
    """The dated inputs whose rows make this hop's."""
    return [hops[key] for key in hop.plan.inputs if hops[key].is_dated]


def is_compared_with_inputs(anomaly: Anomaly, hop: Measured, hops: Hops) -> bool:
    """Whether this figure is also compared with the hop's inputs, which says more than its history.

    A sum that an undated table gives has only its history.
    """
    if anomaly.statistic != Statistic.SUM:
        return anomaly.statistic == Statistic.ROWS
    return anomaly.of_volume or bool(_given(hop, anomaly.column, hops)[0])


def is_coarser(hop: Measured, drivers: Sequence[Measured]) -> bool:
    """Whether the hop has rows on few of its inputs' days, as a weekly or monthly table has."""
    fed = _added([each.rows for each in drivers])
    days = [at for at in history.known_slots(hop.rows) if fed[at]]
    return sum(bool(hop.rows[at]) for at in days) <= len(days) / 2


def from_inputs(hop: Measured, hops: Hops, slots: Slots) -> list[Anomaly]:
    drivers = drivers_of(hop, hops)
    fed = _added([each.rows for each in drivers])
    # Days before the hop's first are no part of its history, whatever its inputs hold.
    first = history.known_slots(hop.rows)[0]
    fed = [0.0] * first + fed[first:]
    names = listed(each.plan.spec.ref for each in drivers)

    def find(at: int) -> Iterator[Anomaly]:
        if slots.unfinished and at == slots.asked[-1]:
            return
        if not hop.rows[at]:
            yield from _empty(hop, fed, names, at)
            return
        if not hop.plan.aggregates and (gap := _ratio(hop, hop.rows, fed, fed, at)):
            yield _rows(hop, gap, fed[at], names, at)
        for name in hop.plan.values:
            given, behind = _given(hop, name, hops)
            behind = [0.0] * first + behind[first:]
            if given and (gap := _ratio(hop, hop.totals[Of.SUM, name], given, behind, at)):
                yield _sum(hop, name, gap, given[at], at)

    return strongest(slots, find)


def of_dimension(hop: Measured, hops: Hops) -> list[Anomaly]:
    """An undated table's anomalies: against what it copies, and against the join that reads it."""
    plan, rows = hop.plan, hop.rows[0]
    inputs = [hops[key] for key in plan.inputs]
    found = []
    if copies_whole(hop, hops) and rows != (given := sum(each.rows[0] for each in inputs)):
        more = rows > given
        found.append(
            Anomaly(
                Signal.MORE_ROWS if more else Signal.FEWER_ROWS,
                SURE if abs(rows - given) > DRIFT * given else DEPARTS,
                f"{'more' if more else 'fewer'} rows than its input",
                f"It has {rows:,.0f} rows and no filter or join, but "
                f"{listed(each.plan.spec.ref for each in inputs)} has {given:,.0f}.",
                Statistic.ROWS,
            )
        )
    # Where a join has just been edited, the likelier fault is that it now uses a column that is no key.
    is_key = plan.joined_by and (plan.key_is_declared or not hops[plan.joined_by].plan.edited)
    if is_key and (repeats := hop.repeats()[0]) and _reaches_the_join(hop, hops):
        # Where most rows repeat a key that nobody declared, the table may be meant to have several for each.
        plausible = DEPARTS + 0.5 if repeats <= rows / 2 else DEPARTS - 1
        found.append(
            Anomaly(
                Signal.DUPLICATES,
                SURE if plan.key_is_declared else plausible,
                "repeated keys",
                f"{repeats:,.0f} of its {rows:,.0f} rows repeat a value of {', '.join(plan.key)}, on which "
                f"{hops[plan.joined_by].plan.spec.ref} joins.",
                Statistic.DISTINCT_KEYS,
            )
        )
    return sorted(found, key=lambda each: -each.sigmas)


def copies_whole(hop: Measured, hops: Hops) -> bool:
    inputs = [hops[key] for key in hop.plan.inputs]
    return bool(inputs) and hop.plan.keeps_every_row and all(e.totals and not e.is_dated for e in inputs)


def _reaches_the_join(hop: Measured, hops: Hops) -> bool:
    """Whether the hop's repeated keys last until the join. A later hop may remove them."""
    key, joiner = hop.plan.spec.key, hop.plan.joined_by
    return key in hops[joiner].plan.inputs or any(
        key in each.plan.inputs
        and each.plan.joined_by == joiner
        and (not each.totals or (any(each.repeats()) and _reaches_the_join(each, hops)))
        for each in hops.values()
    )


def _ratio(hop: Measured, own: Series, given: Series, fed: Series, at: int) -> Gap | None:
    """The gap in a figure's ratio to its inputs; None where it is steadier alone, as an average is."""
    days = [each for each in history.settled_slots(fed) if given[each]]
    if (
        not days
        or _relative_spread([own[e] / given[e] for e in days])
        > 1.5 * _relative_spread([own[e] for e in days]) + EXACT
    ):
        return None
    # A filter or a join may always drop a row or two by chance.
    least = EXACT if hop.plan.keeps_every_row else max(EXACT, 1 / max(fed[at], 1))
    return history.ratio_gap(own, given, fed, at, least)


def _relative_spread(values: Sequence[float]) -> float:
    usual = median(values)
    return sum(abs(each - usual) for each in values) / len(values) / abs(usual) if usual else 1


def _empty(hop: Measured, fed: Series, names: str, at: int) -> Iterator[Anomaly]:
    days = history.settled_slots(fed)
    comparable = [each for each in days if fed[each] <= 2 * fed[at] or (at - each) % 7 == 0]
    kept = [bool(hop.rows[each]) for each in comparable]
    if fed[at] and kept and (all(kept) or sum(kept) >= 0.85 * len(kept)):
        few = fed[at] < 5 and not hop.plan.keeps_every_row and not hop.plan.aggregates
        yield Anomaly(
            Signal.STALE,
            DEPARTS - 1 if few else SURE,
            "no rows",
            f"It has no rows, though there are {fed[at]:,.0f} in {names}. It was not built, was built "
            "before they arrived, or drops them all.",
            Statistic.ROWS,
            certain=True,
        )


def _rows(hop: Measured, gap: Gap, given: float, names: str, at: int) -> Anomaly:
    more = gap.sigmas > 0
    return Anomaly(
        Signal.MORE_ROWS if more else Signal.FEWER_ROWS,
        gap.sigmas,
        "gains rows" if more else "loses rows",
        f"It has {hop.rows[at]:,.0f} rows for the {given:,.0f} in {names}: {percent(gap.value)}, where "
        f"{percent(gap.usual)} is usual.",
        Statistic.ROWS,
        certain=gap.exact,
    )


def _sum(hop: Measured, name: str, gap: Gap, given: float, at: int) -> Anomaly:
    value, expected = hop.totals[Of.SUM, name][at], gap.usual * given
    higher = value > expected
    return Anomaly(
        Signal.HIGHER_VALUES if higher else Signal.LOWER_VALUES,
        gap.sigmas,
        f"{name} is too {'high' if higher else 'low'} for its inputs",
        f"{name} adds up to {amount(value)}, where its inputs usually give {amount(expected)}.",
        Statistic.SUM,
        name,
        certain=gap.exact,
    )


def _given(hop: Measured, column: str, hops: Hops) -> tuple[Series, Series]:
    """What the column is made from, added up with its signs, and the rows behind that."""
    terms: dict[tuple[str, str], Series] = {}
    for edge in hop.plan.edges:
        source = hops[edge.source]
        if edge.column != column or not source.is_dated:
            continue
        counted = edge.source_column == ROWS and edge.role == Role.AGGREGATED
        if series := source.rows if counted else source.totals.get((Of.SUM, edge.source_column)):
            terms[edge.source, edge.source_column] = [(edge.sign or 1) * each for each in series]
    return _added(list(terms.values())), _added([hops[key].rows for key in {key for key, _ in terms}])


def _added(series: Sequence[Series]) -> Series:
    return [sum(each) for each in zip(*series, strict=True)]
