"""What a command and a team's server send each other, as gzipped MessagePack."""

import gzip
import io
import zlib
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from graph.core.dbt_builds import DbtRun
from graph.core.facts import CheckFact, DbtBuild, Edit, Fact, LoadFact, Provenance
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.readers.query_history.folding import Folded
from ingest.readers.shared.events import Event
from ingest.readers.shared.files import Root
from ingest.readers.shared.reading import InputProblem, Reading

T = TypeVar("T")
Moment = Annotated[datetime, Meta(tz=True)]

MEDIA_TYPE = "application/vnd.walkback.parcel"
MAX_UNPACKED_BYTES = 256 * 2**20
RootParts = tuple[str, str, str, str, tuple[Edit, ...], Provenance]
"""The fields of a `Root` as a tuple, since `cleaned` would not redact inside a `Root`."""


class Terms(Struct):
    """What a command must know of the server before it reads any file."""

    version: str
    time_zone: str
    max_bytes: int


class ReadingPayload(Struct, frozen=True, forbid_unknown_fields=True):
    """A `Reading` as it is sent."""

    format: str
    root: RootParts
    source: str
    label: str
    files: int
    facts: tuple[Fact, ...]
    checks: tuple[CheckFact, ...]
    loads: tuple[LoadFact, ...]
    events: tuple[Event, ...]
    queries: tuple[Folded, ...]
    dbt: DbtBuild | DbtRun | None
    problems: tuple[InputProblem, ...]
    notes: tuple[str, ...]
    passed_over: tuple[str, ...]

    @classmethod
    def of(cls, reading: Reading) -> "ReadingPayload":
        root = reading.root
        parts = {name: getattr(reading, name) for name in cls.__struct_fields__}
        parts = {name: tuple(part) if isinstance(part, list) else part for name, part in parts.items()}
        parts["root"] = (root.key, root.label, root.commit, root.author, root.edits, root.provenance)
        return cls(**parts)

    def reading(self) -> Reading:
        parts = msgspec.structs.asdict(self)
        parts = {name: list(part) if isinstance(part, tuple) else part for name, part in parts.items()}
        parts["root"] = Root(*cleaned(self.root))
        return Reading(**parts)


class PushPayload(Struct, frozen=True, forbid_unknown_fields=True):
    """All that one `ingest --server` sends."""

    readings: tuple[ReadingPayload, ...] = field(name="found")
    problems: tuple[InputProblem, ...] = ()
    source: str = ""
    at: Moment | None = None
    accept: str = ""

    def packed(self) -> bytes:
        """Credentials inside SQL are taken out before they leave."""
        return pack(cleaned(self))


class _RootOnly(Struct):
    root: RootParts


class PushHeader(Struct):
    """Enough of a `PushPayload` to name its job, so that the web process does not build every fact."""

    readings: tuple[_RootOnly, ...] = field(name="found")
    source: str = ""

    @property
    def name(self) -> str:
        return (self.source or ", ".join(dict.fromkeys(each.root[1] for each in self.readings)))[:255]


class StoredSource(Struct):
    key: str
    label: str
    as_of: Moment
    facts: list[tuple[str, Fact, str]]
    """Each is (id, fact, why it is out of date or "")."""


def pack(value: object) -> bytes:
    return gzip.compress(msgspec.msgpack.encode(value), compresslevel=3)


def unpack(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(zlib.decompress(data, 31, _unpacked_size(data)), type=kind)
    except (zlib.error, gzip.BadGzipFile, EOFError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UnusableInput(
            cleaned(f"What was sent cannot be read ({error}). Use the same version of Walkback at both ends.")
        ) from None


def _unpacked_size(data: bytes) -> int:
    """Measured a piece at a time, so that one that is too large is refused without being held."""
    size = 0
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while piece := stream.read(2**20):
            if (size := size + len(piece)) > MAX_UNPACKED_BYTES:
                raise UnusableInput(
                    f"What was sent unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB. Send less at once."
                )
    return size
