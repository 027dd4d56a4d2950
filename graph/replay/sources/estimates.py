"""What a source's departure does to this number.

The days' figures are expected from whatever the fault left alone and the number follows most closely: the
source's row count, its other rows' part of the number, or else only the past.
"""

from dataclasses import replace
from datetime import date
from functools import partial
from math import inf
from typing import NamedTuple

from sqlglot import exp

from graph.compose.number import Adds
from graph.compose.repairs import WithoutRows
from graph.replay.forecast import Expected, Forecast
from graph.replay.replayer import Measured
from graph.replay.sources.departures import Departure
from graph.replay.sources.profiles import Series, Source
from graph.replay.sources.usual import Days

_UNLIKE = 0.3


class Estimate(NamedTuple):
    effect: Expected | None
    """None where the number has no figure for each day."""
    sql: str = ""
    is_null: bool = False
    """A ratio has no value on the departure's days, and usually has one."""
    is_controlled: bool = False
    """It rests on another figure of the same days, and not on the past alone."""
    is_left_out: bool = False
    """The affected rows add nothing to the number."""


def estimates(
    days: Days, source: Source, departures: list[Departure], of_history: bool = True
) -> list[Estimate]:
    """Without `of_history`, the affected rows are taken to be like the others, on every day."""
    replayer, world = days.replayer, days.world
    if not days.daily.by_day:
        return [Estimate(None) for _ in departures]
    world = world.recomputing(replayer.pipeline.after(source.key))
    conditions = [exp.true(), *(each.affected for each in departures if each.affected)]
    worlds = [replace(world, repairs=(*world.repairs, WithoutRows(source.key, each))) for each in conditions]
    purpose = f"estimate what {source.spec.title} does to the number"
    whole, emptied, *without = replayer.compare([world, *worlds], purpose, source.key)
    if whole.error:
        return [Estimate(None, whole.sql) for _ in departures]
    adds = replayer.adds is not Adds.NOT
    others = days.series(emptied.by_day) if adds else {}

    def own_part(measured: Measured) -> Series:
        return {day: value - others.get(day, 0) for day, value in days.series(measured.by_day).items()}

    own, found = own_part(whole), []
    for departure in departures:
        expect = partial(_expected, own, days=departure.days, first=replayer.window.days[0])
        past = expect(dict.fromkeys([*own, *departure.days], 1.0), steady=False)
        controls = [*departure.controls, *([source.rows] if departure.keeps_rows else [])] if adds else []
        tried = [past, *map(expect, controls)]
        is_left_out = False
        if departure.affected:
            rest = own_part(without.pop(0))
            is_left_out = all(replayer.same(own.get(day), rest.get(day)) for day in departure.days)
            scaled = (
                _scaled(rest, source.rows, departure.affected_rows) if departure.keeps_rows and adds else rest
            )
            by_rest = (
                expect(scaled)
                if of_history
                else {day: Expected(scaled[day], 0) for day in departure.days if day in scaled}
            )
            if not of_history or not any(
                departure.affected_rows.get(day) for day in replayer.window.history[:-7]
            ):
                # History cannot say how like the others such rows are.
                by_rest = {
                    day: each._replace(noise=each.noise + _UNLIKE * abs(scaled[day] - rest[day]))
                    for day, each in by_rest.items()
                }
            tried = [*tried, by_rest] if of_history else [by_rest]
        # The rows beside the affected ones are the better guide unless another figure is far steadier.
        noises = [sum(e.noise for e in each.values()) or (0 if each else inf) for each in tried]
        noises[-1] /= 2 if departure.affected else 1
        expected = tried[noises.index(min(noises))]
        if factor := departure.usual_factor:
            expected = {day: Expected(own[day] * factor, 0) for day in departure.days if day in own}
        effect = days.effect(
            {day: each._replace(usual=each.usual + others.get(day, 0)) for day, each in expected.items()}
        )
        is_null = not adds and any(day not in own for day in expected)
        found.append(Estimate(effect, whole.sql, is_null, expected is not past, is_left_out))
    return found


def _scaled(rest: Series, rows: Series, affected: Series) -> Series:
    """As if the affected rows were like the others."""
    return {
        day: value * rows[day] / left
        for day, value in rest.items()
        if (left := rows.get(day, 0) - affected.get(day, 0))
    }


def _expected(
    own: Series, control: Series, days: list[date], first: date, steady: bool = True
) -> dict[date, Expected]:
    if not all(control.get(day) for day in days):
        return {}
    forecast = Forecast(
        {day: value / control[day] for day, value in own.items() if control.get(day)}, first, steady
    )
    found = {day: forecast.at(day) for day in days}
    return {
        day: Expected(each.usual * control[day], each.noise * abs(control[day]))
        for day, each in found.items()
        if each
    }
