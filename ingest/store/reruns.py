"""Tells a rerun of a check or a load, which must count, from a file that is only sent again."""

from collections.abc import Callable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from graph.core.digests import digest
from graph.state.order import in_order


class Result(NamedTuple):
    at: datetime | None
    status: str
    details: tuple[object, ...]
    dataset: str


class Report(NamedTuple):
    """What one file says of one check or load for one period."""

    results: list[Result]
    """In the order in which they happened."""
    mark: str
    """Kept with its last result, to know it when it comes again. Empty where a time does that."""


def report_of(file: str, results: list[Result]) -> Report:
    """A history is known by its content, and one result by its file, as every rerun may read the same."""
    if len(results) > 1:
        return Report(_ordered(results), digest([(each.status, each.details) for each in results])[:8])
    return Report(results, "" if results[0].at else digest(file)[:8])


def to_append(
    reports: Sequence[Report], stored: Sequence[Result], came_before: Callable[[Report], bool]
) -> list[Result]:
    """The results that are not stored, and then the latest once more if another has come between."""
    known = dict.fromkeys(stored)

    def novelty(report: Report) -> int:
        if any(each not in known for each in report.results):
            return 2
        return 1 if report.mark and not came_before(report) else 0

    # Files have no order that can be trusted, so the one that says something new is the later.
    ranked = sorted(((novelty(each), each) for each in reports), key=lambda each: each[0])
    said = dict.fromkeys(result for _, report in ranked for result in report.results)
    new = [each for each in said if each not in known]
    lasts = list(said) if len(said) == 1 else [report.results[-1] for rank, report in ranked if rank]
    if not lasts:
        return new
    history = [*stored, *new]
    last, winner = _ordered(lasts)[-1], _ordered(history)[-1]
    if last[:3] == winner[:3] or _ordered([*history, last])[-1] != last:
        return new
    # A result with a time is one event, however often it is sent, unless its time cannot tell two apart.
    tied = last.at == winner.at and last.status != winner.status
    return [*new, last] if last.at is None or tied or winner in new else new


def _ordered(results: Sequence[Result]) -> list[Result]:
    return in_order(results, attrgetter("at"))
