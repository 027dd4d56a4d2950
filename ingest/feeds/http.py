"""What the feeds that read an HTTP API share: their settings, paging and the shape of listings."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils import timezone

from ingest.common.http import Json, check_url
from ingest.feeds.feed import Cursor, Feed, FeedError

MAX_PAGES = 2_000


class HttpFeed(Feed, frozen=True, kw_only=True):
    url: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url("url", self.url)


class BiFeed(HttpFeed, frozen=True, kw_only=True):
    public_url: str = ""
    """For links, where people reach it by another address than Walkback does."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url("public_url", self.site)

    @property
    def site(self) -> str:
        return (self.public_url or self.url).rstrip("/")


def pages(name: str, fetch: Callable[[int], list[Json]]) -> Iterator[Json]:
    """`fetch` takes how many came before. Only an empty page ends it: a service may shorten any other."""
    count, last = 0, set[str]()
    for _ in range(MAX_PAGES):
        if not (page := fetch(count)):
            return
        ids = {str(each.get("id")) for each in page}
        if ids == last:
            raise FeedError(f"{name} sent the same page again.")
        count, last = count + len(page), ids
        yield from page
    raise FeedError(f"{name} has over {MAX_PAGES:,} pages to list.")


def records(name: str, value: Any) -> list[Json]:
    """A listing of any other shape must not pass for an empty one, which would end all that it held."""
    if not isinstance(value, list) or not all(isinstance(each, dict) and "id" in each for each in value):
        raise FeedError(f"{name} sent a listing in a form that it is not known to use.")
    return value


def steady_views(items: Iterable[tuple[str, Json]], cursor: Cursor) -> Cursor:
    """Sets each `view_count` back to the day's first, or every pull would be a new snapshot."""
    today = timezone.localdate().isoformat()
    earlier = cursor.get("views", {}) if cursor.get("day") == today else {}
    views = {}
    for key, item in items:
        if isinstance(item.get("view_count"), int):
            item["view_count"] = views[key] = earlier.get(key, item["view_count"])
    return {"day": today, "views": views}


def place_of(url: str) -> str:
    """
    >>> place_of("https://BI.example.com/metabase/")
    'bi.example.com/metabase'
    """
    parts = urlsplit(url)
    return parts.netloc.lower() + parts.path.rstrip("/")


def segment(id: object) -> str:
    """An id that a service gave, as one part of a path."""
    return quote(str(id), safe="")


def encoded(value: object) -> bytes:
    return json.dumps(value).encode()
