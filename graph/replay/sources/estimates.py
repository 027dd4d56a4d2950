"""What a source's departure does to this number.

The days' figures are expected from whatever the fault left alone and the number follows most closely: the
source's row count, its other rows' part of the number, or else only the past.
"""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from sqlglot import exp

from graph.compose.number import Adds
from graph.compose.repairs import WithoutRows
from graph.replay.forecast import Expected, Forecast
from graph.replay.sources.departures import Departure
from graph.replay.sources.profiles import Series, Source
from graph.replay.sources.usual import Days


class Estimate(NamedTuple):
    effect: Expected | None
    """None where the number has no figure for each day."""
    sql: str = ""
    is_null: bool = False
    """A ratio has no value on the departure's days, and usually has one."""


def estimates(
    days: Days, source: Source, departures: list[Departure], of_history: bool = True
) -> list[Estimate]:
    """Without `of_history`, the affected rows are taken to be like the others, on every day."""
    replayer, world = days.replayer, days.world
    if not days.daily.by_day:
        return [Estimate(None) for _ in departures]
    conditions = [exp.true(), *(each.affected for each in departures if each.affected)]
    worlds = [replace(world, repairs=(*world.repairs, WithoutRows(source.key, each))) for each in conditions]
    emptied, *without = replayer.compare(
        worlds, f"estimate what {source.spec.title} does to the number", source.key
    )
    if emptied.error:
        return [Estimate(None, emptied.sql) for _ in departures]
    adds = replayer.adds is not Adds.NOT
    others = days.series(emptied.by_day) if adds else {}
    own = {day: value - others.get(day, 0) for day, value in days.series(days.daily.by_day).items()}
    found = []
    for departure in departures:
        controls = [dict.fromkeys([*own, *departure.days], 1.0), *(departure.controls if adds else ())]
        if departure.keeps_rows and adds:
            controls.append(source.rows)
        if departure.affected:
            rest = {
                day: value - others.get(day, 0) for day, value in days.series(without.pop(0).by_day).items()
            }
            controls.append(
                _scaled(rest, source.rows, departure.affected_rows) if departure.keeps_rows and adds else rest
            )
        if departure.usual_factor:
            expected = {
                day: Expected(own[day] * departure.usual_factor, 0) for day in departure.days if day in own
            }
        elif not of_history:
            expected = {day: Expected(controls[-1][day], 0) for day in departure.days if day in controls[-1]}
        else:
            tried = [
                _expected(own, each, departure.days, replayer.window.days[0], each is not controls[0])
                for each in controls
            ]
            expected = min(
                filter(None, tried), key=lambda each: sum(e.noise for e in each.values()), default={}
            )
        whole = {day: each._replace(usual=each.usual + others.get(day, 0)) for day, each in expected.items()}
        found.append(
            Estimate(days.effect(whole), emptied.sql, any(day not in own for day in expected) and not adds)
        )
    return found


def _scaled(rest: Series, rows: Series, affected: Series) -> Series:
    """As if the affected rows were like the others."""
    return {
        day: value * rows[day] / left
        for day, value in rest.items()
        if (left := rows.get(day, 0) - affected.get(day, 0))
    }


def _expected(
    own: Series, control: Series, days: list[date], first: date, steady: bool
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
