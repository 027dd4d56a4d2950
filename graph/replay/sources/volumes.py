"""Departures in how many rows a source has."""

from collections.abc import Iterator
from datetime import date

from graph.core.facts import LoadStatus
from graph.replay.forecast import ENOUGH_DAYS
from graph.replay.sources.departures import ODD_SIGMAS, SURELY_SOME, USUAL_SIGMAS, Departure, History
from graph.replay.sources.profiles import Series, Source

_MOST_CONTROLS = 4
_CLOSED = ((12, 25), (1, 1))


def no_rows(history: History, others: list[Source], loads: set[LoadStatus]) -> Iterator[Departure]:
    """`loads` are the outcomes of its loads for the period."""
    rows, parent = history.source.rows, history.source.parent
    usual = {day: each.usual for day in history.days if not rows[day] and (each := history.volume.at(day))}
    if not (
        days := [day for day in usual if usual[day] >= 3 and (not parent or parent.source.rows.get(day))]
    ):
        return
    alike = [
        count for day, count in rows.items() if day < history.first and day.weekday() == days[-1].weekday()
    ]
    is_sure = usual[days[-1]] >= SURELY_SOME and all(alike) and history.volume.days >= ENOUGH_DAYS
    # A business that was closed leaves no rows either, in any table, and its load succeeds.
    has_trade = any(each.rows.get(day) for each in others for day in days)
    is_unloaded = LoadStatus.SUCCESS not in loads and any((day.month, day.day) not in _CLOSED for day in days)
    was_open = has_trade or is_unloaded or LoadStatus.FAILED in loads
    yield Departure(
        "no rows",
        f"{history.on(days)}It has no rows, where about {usual[days[-1]]:,.0f} are usual."
        + ("" if was_open else " A day of closure would look the same."),
        days,
        is_proven=is_sure and was_open,
        controls=_usual_others(history, others, days),
        is_empty=True,
        is_certain=True,
    )


def rows_for_parents(history: History) -> Iterator[Departure]:
    parent = history.source.parent
    if parent and (shift := history.shift(history.source.rows, parent.source.rows, ODD_SIGMAS)):
        yield Departure(
            f"{'more' if shift.value > shift.usual else 'fewer'} rows for its parents",
            f"{history.on(shift.days)}It has {shift.value:.3g} rows for each in {parent.source.spec.title}, "
            f"where {shift.usual:.3g} is usual.",
            shift.days,
            controls=[parent.source.rows],
            since=shift.since,
        )


def row_counts(history: History, others: list[Source]) -> Iterator[Departure]:
    rows = history.source.rows
    sigmas = {
        day: history.count_sigmas(day) for day in history.days if rows[day] and not history.source.parent
    }
    worst = max(sigmas, key=lambda day: abs(sigmas[day]), default=None)
    if worst and abs(sigmas[worst]) >= USUAL_SIGMAS and (expected := history.volume.at(worst)):
        least = max(USUAL_SIGMAS, abs(sigmas[worst]) / 2)
        days = [day for day, each in sigmas.items() if each * sigmas[worst] > 0 and abs(each) >= least]
        yield Departure(
            f"{'more' if sigmas[worst] > 0 else 'fewer'} rows",
            f"{history.on([worst])}It has {rows[worst]:,.0f} rows, where about {expected.usual:,.0f} "
            "are usual. A real swing in trade would look the same.",
            days,
            controls=_usual_others(history, others, days),
        )


def _usual_others(history: History, others: list[Source], days: list[date]) -> list[Series]:
    """A child has no date without its parent's row, so it goes missing with it."""
    apart = [each.rows for each in others if not each.parent or each.parent.source is not history.source]
    return [
        rows
        for rows in apart[:_MOST_CONTROLS]
        if all(abs(history.count_sigmas(day, rows)) < USUAL_SIGMAS for day in days)
    ]
