"""Where a gap entered that no experiment accounts for. The models reproduce it, so a source holds it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp

from graph.compose.repairs import WithoutRows
from graph.core.experiments import CauseKind
from graph.core.results import Basis
from graph.probes.timing import within
from graph.replay.findings import Findings
from graph.replay.sources.departures import Departure, History
from graph.replay.sources.profiles import Profiler, Source
from graph.replay.sources.usual import Days
from graph.replay.windows import DAY, days_period

_DAYS_BEFORE = 14
_MOST_TRIED = 4
_MOST_NAMED = 2


class Unexplained:
    """All that it finds are leads."""

    def __init__(
        self, days: Days, profiler: Profiler, findings: Findings, gap: float, is_usual: bool
    ) -> None:
        """`is_usual`: the gap is only to the figure that the user expects."""
        self._days, self._replayer, self._profiler = days, days.replayer, profiler
        self._findings, self._gap, self._is_usual = findings, gap, is_usual

    def report(self, sources: list[Source], departures: Callable[[History], list[Departure]]) -> None:
        nearby = sorted(self._on_other_days(sources, departures), key=lambda each: not each[1].is_proven)
        for source, departure in nearby[:_MOST_TRIED]:
            if sql := self._is_read(source, departure):
                self._lead(
                    source, departure.headline, f"{departure.message} The number reads those rows.", sql
                )
                return
        path = self._replayer.path
        valued = [
            each for each in sources if each.key in path.nodes and path.makes_value(each.key)
        ] or sources
        dated, undated = [each for each in valued if each.rows], [each for each in valued if not each.rows]
        # A change to a table with no dates moves every day alike.
        named = (undated or dated) if self._is_usual else (dated or undated)
        for source in named[:_MOST_NAMED]:
            what = (
                "Its own figures do not show how"
                if source.rows
                else "It has no dates, so a change to it cannot be seen"
            )
            message = (
                f"The models carry what their sources hold, and the number is made from this one. {what}."
            )
            self._lead(source, "may have changed", message, "", is_sized=len(named) == 1)

    def _on_other_days(
        self, sources: list[Source], departures: Callable[[History], list[Departure]]
    ) -> Iterator[tuple[Source, Departure]]:
        """A trailing window, another time zone or yesterday's rate reads days that are not the period's."""
        window = self._replayer.window
        for source in (each for each in sources if each.rows and each.date):
            days = [
                *window.history[-_DAYS_BEFORE:],
                *window.days,
                *([window.end] if source.rows.get(window.end) else []),
            ]
            for departure in departures(History(source, self._profiler, days)):
                if not set(departure.days) <= set(window.days):
                    yield source, departure

    def _is_read(self, source: Source, departure: Departure) -> str:
        """The query that shows the number to change without the source's rows of those days; else empty."""
        replayer, date = self._replayer, source.date
        if not date:
            return ""
        at = replayer.versions.column(source.key, date.name)
        days = exp.or_(*(within(date, days_period(each, each + DAY), at) for each in departure.days))
        having = replace(self._days.world, rewrites=()).recomputing(replayer.pipeline.after(source.key))
        without = replace(having, repairs=(*having.repairs, WithoutRows(source.key, days)))
        purpose = f"find whether the number reads other days of {source.spec.title}"
        now, other = replayer.compare([having, without], purpose, source.key, by_day=False)
        return "" if now.error or replayer.same(now.value, other.value) else now.sql

    def _lead(self, source: Source, headline: str, message: str, sql: str, is_sized: bool = True) -> None:
        self._findings.cause(
            source.spec,
            CauseKind.SOURCE,
            headline,
            message,
            self._gap if is_sized else None,
            is_new=True,
            is_proven=False,
            basis=Basis.ESTIMATED if is_sized else None,
            queries=[sql],
        )
