"""The events that a Marquez server has stored.

Marquez lists events by their own time, in no fixed order among equals, and does not say when one arrived.
So neither an offset nor the latest time is a safe cursor. Time is cut into windows of a page each, the cursor
holds each window's count, and a window is read when Marquez counts it differently.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone

from graph.core.words import counted
from ingest.common.config import Secret
from ingest.common.http import Headers, Service
from ingest.feeds.feed import Cursor, FeedError, Pull
from ingest.feeds.http import HttpFeed, place_of
from ingest.readers.openlineage import FORMAT
from ingest.readers.openlineage.events import read_event
from ingest.readers.shared.files import BadInput, Root
from ingest.readers.shared.reading import Reading

NAME = "Marquez"
PAGE = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_END = (datetime(2200, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND


@dataclass
class _Windows:
    service: Service
    counts: dict[int, int]
    """By each window's start, in milliseconds. A window lasts until the next."""
    oldest: int | None
    """The time of the first event that was listed."""

    def all_changed(self) -> Iterator[tuple[int, list[Any]]]:
        """Marquez's retention deletes the oldest events, and a count would hide as many new ones."""
        first, count = self._page(0, _END, limit=1)
        oldest = _time_of(first[0]) if first else None
        if self.oldest is not None and (oldest is None or oldest > self.oldest):
            self.counts |= {start: 0 for start in self.counts if oldest is None or start <= oldest}
        self.oldest = oldest
        return self._changed(0, _END, count)

    def _changed(self, start: int, end: int, count: int | None = None) -> Iterator[tuple[int, list[Any]]]:
        """The start and the events of each window whose count is new, the oldest first."""
        inside = sorted(each for each in self.counts if start <= each < end)
        # Counted before the events are read, so one that arrives in between changes the next count.
        count = self._page(start, end, limit=0)[1] if count is None else count
        if count == sum(self.counts[each] for each in inside):
            return
        if len(inside) == 1 and (count <= PAGE or end - start == 1):
            events: list[Any] = []
            # The count includes job and dataset events, which are never listed.
            while len(events) < count and (page := self._page(start, end, count, len(events))[0]):
                events += page
            self.counts[start] = count
            yield start, events
            return
        middle = inside[len(inside) // 2] if len(inside) > 1 else (start + end) // 2
        if len(inside) == 1:
            self.counts |= {start: 0, middle: 0}
        yield from self._changed(start, middle)
        yield from self._changed(middle, end)

    def cursor(self) -> Cursor:
        return {"windows": sorted(self.counts.items()), "oldest": self.oldest}

    def open_at(self, now: int) -> None:
        """What is still to come gets a window of its own, so that it is read alone."""
        last = max(self.counts)
        if now > last and not self.counts[last]:
            self.counts[now] = 0

    def join_small(self) -> None:
        kept = 0
        for start in sorted(self.counts)[1:-1]:
            if self.counts[kept] + self.counts[start] <= PAGE:
                self.counts[kept] += self.counts.pop(start)
            else:
                kept = start

    def _page(self, start: int, end: int, limit: int, offset: int = 0) -> tuple[list[Any], int]:
        reply = self.service.get(
            "/api/v1/events/lineage",
            dict,
            after=_iso(start),
            before=_iso(end),
            sortDirection="asc",
            limit=limit,
            offset=offset,
        )
        events, count = reply.get("events"), reply.get("totalCount")
        if not isinstance(events, list) or type(count) is not int or count < len(events):
            raise FeedError(f"{NAME} sent a listing without its events or their totalCount.")
        if len(events) > limit:
            # Behind a proxy that drops the query, every millisecond would seem to hold every event.
            raise FeedError(f"{NAME} sent more events than were asked for.")
        return events, count


class MarquezFeed(HttpFeed, frozen=True, kw_only=True, tag="marquez"):
    token: Secret | None = None

    def pulls(self, cursor: Cursor) -> Iterator[Pull]:
        place, options = place_of(self.url), self.request().options()
        cursor = cursor if cursor.get("place") == place else {}
        bad, example = cursor.get("bad", (0, ""))
        with Service(NAME, self.url.rstrip("/").removesuffix("/api/v1"), self._log_in) as service:
            windows = _Windows(service, dict(cursor.get("windows", [(0, 0)])), cursor.get("oldest"))
            windows.open_at((timezone.now() - _EPOCH) // _MILLISECOND)
            for start, events in windows.all_changed():
                reading = Reading(FORMAT, Root(f"feed:{place}", place))
                for raw in events:
                    try:
                        reading.events.append(read_event(raw, options))
                    except BadInput as error:
                        bad, example = bad + 1, f"One is from {_iso(start)} or later: {error.message}."
                reached = {"place": place, **windows.cursor(), "bad": [bad, example]}
                yield Pull(cursor=reached, readings=[reading] if reading.events else [])
                service.renew_limits()
        windows.join_small()
        notes = [f"Passed over {counted(bad, 'event')} that could not be read. {example}"] if bad else []
        yield Pull(cursor={"place": place, **windows.cursor()}, notes=notes)

    def _log_in(self, service: Service) -> Headers:
        return {"Authorization": f"Bearer {self.token.reveal()}"} if self.token else {}


def _time_of(event: Any) -> int | None:
    try:
        return (datetime.fromisoformat(event["eventTime"]) - _EPOCH) // _MILLISECOND
    except (KeyError, TypeError, ValueError):
        return None


def _iso(milliseconds: int) -> str:
    return (_EPOCH + milliseconds * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
