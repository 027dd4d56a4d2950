"""The order in which the results of one check, or of one load, happened."""

from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from typing import TypeVar

Result = TypeVar("Result")

_EARLIEST = datetime.min.replace(tzinfo=UTC)


def in_order(
    arrived: Iterable[Result],
    time_of: Callable[[Result], datetime | None],
    series_of: Callable[[Result], Hashable] = lambda result: None,
) -> list[Result]:
    """By their times, then by arrival. One with no time follows all of its series that arrived before it."""
    arrived = list(arrived)
    times = list(map(time_of, arrived))
    if not any(times):
        return arrived
    if all(times):
        return sorted(arrived, key=lambda result: time_of(result) or _EARLIEST)
    latest: dict[Hashable, datetime] = {}
    timed = []
    for result in arrived:
        series, at = series_of(result), time_of(result)
        latest[series] = max(latest.get(series, _EARLIEST), at or _EARLIEST)
        timed.append((at or latest[series], result))
    return [result for _, result in sorted(timed, key=lambda each: each[0])]
