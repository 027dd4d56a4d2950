"""What is said of feeds, to the page and to `walkback sync`."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from ingest.sources.holds import Hold


class FeedStatus(StrEnum):
    OK = "ok"
    NEW = "new"
    """It has not been pulled yet."""
    FAILING = "failing"
    """Its last pull failed, but its last success is recent enough."""
    STOPPED = "stopped"
    HELD = "held"


class FeedReport(Struct, kw_only=True):
    name: str
    kind: str
    status: FeedStatus
    every_seconds: int
    running: bool
    due: bool
    tried_at: datetime | None
    succeeded_at: datetime | None
    age_seconds: int | None
    """Since the last success."""
    error: str
    notes: list[str]
    sources: list[str]
    hold: Hold | None


class Feeds(Struct):
    feeds: list[FeedReport]
    problem: str
    """Why walkback.yaml cannot be read, if so."""
