"""What a kind of feed takes and gives. A feed only fetches: it never touches Walkback's database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from msgspec import Struct

from graph.core.durations import parse_duration
from graph.sql import dialect_named
from ingest.common import config
from ingest.pipeline.ingesting import Request
from ingest.readers.shared.files import InputFile, Root
from ingest.readers.shared.reading import Reading

Cursor = dict[str, Any]
"""How far a feed has come. It is stored as JSON, so it holds no secret."""


class FeedError(Exception):
    """A pull failed. Its text is stored and shown, so it never holds a secret."""


@dataclass
class Pull:
    """One whole state of a source: a commit, a run, an export. All of it is stored, or none.

    With nothing to read, and not `whole`, it only moves the cursor on.
    """

    files: Sequence[InputFile] = ()
    """For the readers in `ingest.inputs.formats`. What a source's last pull held and this one lacks, ends."""
    cursor: Cursor = field(default_factory=dict)
    """Saved once this pull is stored."""
    at: datetime | None = None
    """When it took effect. None for now."""
    commit: str = ""
    author: str = ""
    readings: Sequence[Reading] = ()
    """For what is no file of any format."""
    notes: Sequence[str] = ()
    """Shown beside the feed. As safe as the text of a FeedError."""
    skippable: bool = False
    """Fetching it again would not mend it (a commit, a finished run), so pass it over if it is unusable."""
    whole: bool = False
    """It is all that the feed has, so a source that it no longer gives (a deleted dashboard) ends."""


class Feed(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """One entry of `feeds`. Declare a kind as `class X(Feed, frozen=True, kw_only=True, tag="x")`."""

    every: str = "1h"
    dialect: str = ""
    source: str = ""
    """Names its source, where the content should not."""
    lag: str | int = "1d"
    """A run describes the day that it was this long before."""
    owners: tuple[str, ...] | str = ()
    """Whom to alert when it stops."""

    def __post_init__(self) -> None:
        duration_setting("lag", self.lag)
        if self.interval < timedelta(minutes=1):
            raise ValueError("every cannot be zero, or less than a minute")
        if self.dialect and dialect_named(self.dialect) is None:
            raise ValueError("dialect is not a known SQL dialect")

    @property
    def interval(self) -> timedelta:
        return duration_setting("every", self.every)

    @property
    def owner_names(self) -> tuple[str, ...]:
        return config.names_in(self.owners)

    @property
    def gives_loads(self) -> bool:
        """Its sources' loads are then known only up to its last success."""
        return False

    def request(self) -> Request:
        """How its files are to be read."""
        named = dialect_named(self.dialect) if self.dialect else ""
        return Request(named or "", self.source, lag=duration_setting("lag", self.lag))

    def pulls(self, cursor: Cursor) -> Iterator[Pull]:
        """What is new since `cursor`, which is empty at first, the oldest first.

        Raises FeedError, ServiceError, or BadConfig for an unreadable secret. Earlier pulls are kept.
        """
        raise NotImplementedError


def downloaded(place: str, contents: Mapping[str, bytes]) -> list[InputFile]:
    """Replies as files, by path. `place`, such as a host, is the source of any whose content names none."""
    root = Root(f"feed:{place}", place)
    return [InputFile(root, path, len(data), partial(bytes, data)) for path, data in contents.items()]


def duration_setting(setting: str, text: str | int) -> timedelta:
    """For `__post_init__`, where a ValueError becomes a message that names the feed."""
    if (length := parse_duration(str(text))) is None:
        raise ValueError(f"{setting} must be a length of time, such as 15m, 6h or 1d")
    return length
