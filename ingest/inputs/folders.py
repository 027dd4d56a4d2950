"""Gathers the files under the paths that a user gave, without following any link out of them."""

import errno
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from graph.core.facts import Provenance
from ingest.common.blame import recent_edits
from ingest.common.branches import provenance_of
from ingest.common.errors import UnusableInput
from ingest.common.git import Checkout, describe
from ingest.readers.shared.archives import files_in_zip
from ingest.readers.shared.files import InputFile, Root
from ingest.readers.shared.reading import InputProblem

MAX_FILES = 200_000
_NOT_DATA = {"node_modules", "__pycache__", "venv", "site-packages"}


def gather(paths: Sequence[Path]) -> tuple[list[InputFile], list[InputProblem]]:
    for path in paths:
        if not os.path.exists(path):
            raise UnusableInput(f"{path}: no such file or folder")
    files: list[InputFile] = []
    problems: list[InputProblem] = []
    given_as = {path.resolve(): path for path in paths}
    inner = {path for path in given_as if _is_inside(path, given_as)}
    for path, given in given_as.items():
        if path in inner:
            continue
        checkout = describe(path)
        root = root_of(path, checkout, given)
        if edits := checkout and recent_edits(path):
            root = replace(root, commit=edits[0].commit, edits=edits)
        if path.is_dir():
            found = _files_under(path, root, problems)
            files += (
                replace(each, named=True) if inner and path / each.path in inner else each for each in found
            )
        elif not path.is_file():
            problems.append(InputProblem(path.name, 1, "not a regular file"))
        elif path.suffix.lower() == ".zip":
            files += files_in_zip(path, root, problems)
        else:
            files.append(file_on_disk(root, path.name, path, named=True))
    return files, problems


def file_on_disk(
    root: Root, name: str, path: Path, named: bool = False, size: int | None = None
) -> InputFile:
    size = size or path.stat().st_size
    return InputFile(root, name, size, path.read_bytes, named, partial(_open, path))


def _open(path: Path) -> IO[bytes]:
    """A function with a name, so that the file can be sent to another process."""
    return path.open("rb")


def root_of(path: Path, checkout: Checkout | None, given: Path | None = None) -> Root:
    """A repository is the same source wherever it is checked out, and so is a link wherever it points."""
    label, places = str(path), [f"path:{path}", f"path:{os.path.abspath(given or path)}"]
    if checkout is None:
        return Root(places[0], label, provenance=Provenance(tuple(dict.fromkeys(places))))
    if checkout.remote:
        inside = path.relative_to(checkout.top).as_posix()
        label = checkout.remote if inside == "." else f"{checkout.remote}/{inside}"
        places.insert(0, f"repo:{label}")
    provenance = provenance_of(checkout.top, checkout.remote, tuple(dict.fromkeys(places)))
    return Root(places[0], label, provenance=provenance)


def may_hold_data(folder: str) -> bool:
    return not folder.startswith(".") and folder not in _NOT_DATA


def is_read_inside(relative: str) -> bool:
    """Whether reading a folder takes in this path below it."""
    return all(map(may_hold_data, relative.split("/"))) and not relative.lower().endswith(".zip")


def _is_inside(path: Path, folders: Collection[Path]) -> bool:
    return any(top in folders and is_read_inside(path.relative_to(top).as_posix()) for top in path.parents)


def _files_under(top: Path, root: Root, problems: list[InputProblem]) -> Iterator[InputFile]:
    def refuse(path: Path, why: str) -> None:
        problems.append(InputProblem(path.relative_to(top).as_posix(), 1, why))

    count = 0
    for folder, subfolders, names in os.walk(
        top, onerror=lambda e: refuse(Path(e.filename), str(e.strerror))
    ):
        subfolders[:] = sorted(filter(may_hold_data, subfolders))
        parent = Path(folder)
        inside = parent.relative_to(top).as_posix()
        for name in sorted(name for name in names if not name.startswith(".")):
            path = parent / name
            if (status := _status(path)) and stat.S_ISLNK(status.st_mode):
                if not Path(os.path.realpath(path)).is_relative_to(top):
                    refuse(path, "a link out of the folder, so it was not followed")
                    continue
                status = _status(path, follow_links=True)
            if status and stat.S_ISREG(status.st_mode):
                count += 1
                if count > MAX_FILES:
                    raise UnusableInput(f"{top} holds over {MAX_FILES:,} files; name a folder inside it")
                yield file_on_disk(
                    root, name if inside == "." else f"{inside}/{name}", path, size=status.st_size
                )


def _status(path: Path, follow_links: bool = False) -> os.stat_result | None:
    """None for a file that has gone, or a link that leads nowhere."""
    try:
        return path.stat(follow_symlinks=follow_links)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise
        return None
