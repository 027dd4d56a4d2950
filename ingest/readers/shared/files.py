"""The files of one ingest, from disk or from a zip, as readers see them."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile

from graph.core.facts import Edit, Provenance
from graph.core.names import composed
from ingest.readers.shared.decoding import CHUNK_BYTES, encoding_of, text_of

MAX_FILE_BYTES = 512 * 2**20
HEAD_BYTES = 8192
LARGE_JSON_BYTES = 2 * 2**20
"""A larger file is parsed only once `ingest.inputs.large_json` has found its format."""
MAX_GZIP_RATIO = 500
"""How many times its own size a gzipped file may unpack to, beyond the first `_ANY_GZIP_BYTES`."""
_ANY_GZIP_BYTES = 64 * 2**20
_GZIP_MARK = b"\x1f\x8b"


class BadInput(Exception):
    """A file, or a part of one, cannot be used. The message gives the cause."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


@dataclass(frozen=True)
class Root:
    """One path on the command line, or one upload."""

    key: str
    """Identifies the source of files whose content does not."""
    label: str
    commit: str = field(default="", compare=False)
    author: str = field(default="", compare=False)
    """Given where the files are exactly that commit's, and its parent's were read too."""
    edits: tuple[Edit, ...] = field(default=(), compare=False)
    """Given instead for a work tree, the newest first."""
    provenance: Provenance = field(default_factory=Provenance, compare=False)


@dataclass(eq=False)
class InputFile:
    root: Root
    path: str
    """Relative to the root, with forward slashes; the file's name where the root is this file."""
    size: int
    load: Callable[[], bytes] = field(repr=False)
    named: bool = False
    """The user gave this very file, so passing over it deserves a message."""
    stream: Callable[[], IO[bytes]] | None = field(default=None, repr=False)
    """Opens what `load` gives, without holding it all."""
    _json: tuple[Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.path = composed(self.path)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def suffix(self) -> str:
        stem, _, ending = self.name.rpartition(".")
        return f".{ending.lower()}" if stem and ending else ""

    @property
    def inner_suffix(self) -> str:
        """The suffix, looking past `.gz`."""
        return PurePosixPath(self.path[:-3]).suffix.lower() if self.suffix == ".gz" else self.suffix

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The bytes as a stream of any length, unpacked if gzipped. A failed read raises BadInput."""
        with ExitStack() as opened:
            try:
                stored = opened.enter_context(self.stream() if self.stream else io.BytesIO(self.load()))
                data: io.BufferedReader = io.BufferedReader(_Bounded(stored, None))
                if data.peek(2).startswith(_GZIP_MARK):
                    unpacked = opened.enter_context(gzip.GzipFile(fileobj=data))
                    limit = _ANY_GZIP_BYTES + MAX_GZIP_RATIO * self.size
                    data = io.BufferedReader(_Bounded(unpacked, limit))
            except OSError as error:
                raise _cannot_read(error) from error
            yield data

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """As `open`, decoded. Line endings are left as they are, which the csv module needs."""
        with self.open() as data:
            yield io.TextIOWrapper(data, self._encoding, errors="replace", newline="")

    @cached_property
    def _encoding(self) -> str:
        return encoding_of(self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        # The reader meets the fault too, after it has read what comes before.
        with suppress(BadInput), self.open() as data:
            yield from iter(partial(data.read, CHUNK_BYTES), b"")

    def head(self, size: int = HEAD_BYTES) -> str:
        """For telling formats apart: the first bytes as text, unpacked; empty if they cannot be read."""
        start = self.head_bytes(size)
        return _with_plain_newlines(text_of(start, whole=len(start) < size))

    def head_bytes(self, size: int) -> bytes:
        with suppress(BadInput), self.open() as data:
            return data.read(size)
        return b""

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.size > limit:
            raise BadInput(f"the file has {self.size:,} bytes, over the limit of {limit:,}")
        try:
            return self.load()
        except OSError as error:
            raise _cannot_read(error) from error

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        return decode(self.read(limit))

    def json(self) -> Any:
        """A large file is parsed once. Small ones are not kept, since a folder may hold thousands."""
        if self._json is not None:
            return self._json[0]
        try:
            document = json.loads(self.text())
        except json.JSONDecodeError as error:
            raise BadInput(f"not valid JSON: {error.msg}", error.lineno) from error
        except (RecursionError, ValueError) as error:
            raise BadInput("the JSON is nested too deeply, or holds too long a number") from error
        if self.size > LARGE_JSON_BYTES:
            self._json = (document,)
        return document

    def json_or_none(self) -> Any:
        """For telling formats apart: None for anything but a sound JSON file."""
        if self.suffix != ".json" and not (self.named and self.head().lstrip().startswith(("{", "["))):
            return None
        try:
            return self.json()
        except BadInput:
            return None

    def release(self) -> None:
        self._json = None


class _Bounded(io.RawIOBase):
    """Reads a stream up to a limit, and reports any fault in it as bad input."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, limit: int | None) -> None:
        self._stream = stream
        self._left = limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(len(buffer))
        except (OSError, EOFError, zlib.error, BadZipFile) as error:
            raise _cannot_read(error) from error
        if self._left is not None:
            self._left -= len(data)
            if self._left < 0:
                raise BadInput(f"it unpacks to over {MAX_GZIP_RATIO} times its size; send it unpacked")
        buffer[: len(data)] = data
        return len(data)


def _cannot_read(error: Exception) -> BadInput:
    return BadInput(f"cannot be read: {getattr(error, 'strerror', None) or error}")


class FileSet:
    """Iterates over the files that no reader has claimed yet."""

    def __init__(self, files: Iterable[InputFile]) -> None:
        self._unclaimed = dict.fromkeys(files)
        self.given = list(self._unclaimed)
        """Also those that are claimed."""

    def __iter__(self) -> Iterator[InputFile]:
        return iter(list(self._unclaimed))

    def claim(self, *files: InputFile) -> None:
        for file in files:
            self._unclaimed.pop(file, None)


def decode(data: bytes) -> str:
    """Text in whatever encoding an editor saved it, with plain newlines."""
    text = text_of(data)
    if "\0" in text:
        raise BadInput("not a text file", text.count("\n", 0, text.index("\0")) + 1)
    return _with_plain_newlines(text)


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
