"""The files in a zip, read in memory and within limits. Nothing is ever unpacked to disk."""

import stat
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ingest.readers.shared.decoding import ZIP_NAME_ENCODINGS, encoding_of
from ingest.readers.shared.files import InputFile, Root
from ingest.readers.shared.reading import InputProblem

MAX_ENTRIES = 50_000
MAX_UNPACKED_BYTES = 2**30
_UTF8_NAME_FLAG = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError)


def files_in_zip(
    archive: Path | IO[bytes], root: Root, problems: list[InputProblem], suffixes: tuple[str, ...] = ("",)
) -> list[InputFile]:
    """Only the files with one of `suffixes` are given, and only they count toward the limits."""

    def refuse(why: str) -> list[InputFile]:
        problems.append(InputProblem(PurePosixPath(root.label).name, 1, why))
        return []

    try:
        bundle = zipfile.ZipFile(archive)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        return refuse(f"not a readable zip: {error}")
    entries = [entry for entry in bundle.infolist() if not entry.is_dir()]
    entries = [entry for entry in entries if entry.filename.lower().endswith(suffixes)]
    if len(entries) > MAX_ENTRIES:
        return refuse(f"the zip holds {len(entries):,} files, over the limit of {MAX_ENTRIES:,}")
    if (size := sum(entry.file_size for entry in entries)) > MAX_UNPACKED_BYTES:
        return refuse(f"the zip unpacks to {size:,} bytes, over the limit of {MAX_UNPACKED_BYTES:,}")

    kept: dict[tuple[str, ...], zipfile.ZipInfo] = {}
    for entry, name in _named(entries):
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or stat.S_ISLNK(entry.external_attr >> 16):
            problems.append(InputProblem(name, 1, "a link or a path out of the zip, so it was skipped"))
        elif path.parts and not any(part.startswith(".") or part == "__MACOSX" for part in path.parts):
            kept[path.parts] = entry
    # A zipped folder reads like the folder itself.
    wrapped = len({parts[0] for parts in kept}) == 1 and all(len(parts) > 1 for parts in kept)
    return [
        InputFile(
            root,
            "/".join(parts[1:] if wrapped else parts),
            entry.file_size,
            partial(_read, bundle, entry),
            stream=partial(_open, bundle, entry),
        )
        for parts, entry in sorted(kept.items())
    ]


def _named(entries: list[zipfile.ZipInfo]) -> Iterator[tuple[zipfile.ZipInfo, str]]:
    """zipfile takes a name that is not marked as UTF-8 for cp437, whatever it was written in."""
    raw = {
        entry: entry.filename.encode("cp437")
        for entry in entries
        if entry.filename == entry.orig_filename and not entry.flag_bits & _UTF8_NAME_FLAG
    }
    encoding = encoding_of((name + b"\n" for name in raw.values()), candidates=ZIP_NAME_ENCODINGS)
    for entry in entries:
        yield entry, raw[entry].decode(encoding, errors="replace") if entry in raw else entry.filename


def _open(bundle: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # Only deflate can be stopped at the stated size; bzip2 and LZMA unpack whatever they are fed.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise OSError("it is packed with a method other than deflate")
    try:
        return bundle.open(entry)
    except _DAMAGE as error:
        raise OSError(f"damaged or encrypted in the zip ({error})") from error


def _read(bundle: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    try:
        with _open(bundle, entry) as packed:
            return packed.read(entry.file_size)
    except _DAMAGE as error:
        raise OSError(f"damaged or encrypted in the zip ({error})") from error
