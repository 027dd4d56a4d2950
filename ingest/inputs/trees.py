"""A commit's files, read from git's objects. Nothing is checked out, so no hook or filter runs."""

import os
import subprocess
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path

from ingest.common.git import git, start_git
from ingest.inputs.folders import MAX_FILES, may_hold_data
from ingest.readers.shared.files import BadInput, InputFile, Root

_CACHED_BLOBS = 20_000
_CACHED_BLOB_BYTES = 32 * 2**10
_CODE_SUFFIXES = (".sql", ".py", ".yml", ".yaml")


class Trees:
    def __init__(self, top: Path, inside: str) -> None:
        self._top, self._inside = top, inside
        self._process: subprocess.Popen[bytes] | None = None
        # Neighbouring commits share nearly all their files.
        self._read_small = lru_cache(_CACHED_BLOBS)(self._read)

    def files(self, commit: str, root: Root) -> list[InputFile]:
        """A commit's files, as a checkout's folder would give them, but for links and submodules."""
        tree = ("-r", "-z", "--full-tree", commit, "--", self._inside)
        listing = git(self._top, "ls-tree", "-l", *tree)
        if listing is None:
            # In a partial clone, asking for the size of an absent file is fatal.
            listing = git(self._top, "ls-tree", *tree)
        if listing is None:
            raise BadInput("git cannot list its files, as happens in a partial clone")
        files = []
        for entry in filter(None, listing.split(b"\0")):
            details, _, name = entry.partition(b"\t")
            mode, _, blob, *stated = details.decode().split()
            path = os.fsdecode(name)
            named = path == self._inside
            path = path.rpartition("/")[2] if named else path.removeprefix(f"{self._inside}/")
            if mode.startswith("100") and (named or _is_read(path)):
                size = stated[0] if stated else self._sizes.get(blob, "")
                files.append(self._file(root, path, blob, size, named))
        if len(files) > MAX_FILES:
            raise BadInput(f"it holds over {MAX_FILES:,} files")
        return files

    def close(self) -> None:
        if process := self._process:
            self._process = None
            # Leaving the block closes git's input, which ends the process.
            with suppress(OSError), process:
                pass

    @cached_property
    def _sizes(self) -> dict[str, str]:
        """The size of every object that this clone has."""
        listing = git(self._top, "cat-file", "--batch-check", "--batch-all-objects", "--unordered") or b""
        return {id: size for id, _, size in map(str.split, listing.decode().splitlines())}

    def _file(self, root: Root, path: str, blob: str, size: str, named: bool) -> InputFile:
        if size.isdecimal():
            read = self._read_small if int(size) <= _CACHED_BLOB_BYTES else self._read
            return InputFile(root, path, int(size), partial(read, blob), named)
        # A partial clone may lack a large seed, which costs little, or a model, which would seem deleted.
        if path.lower().endswith(_CODE_SUFFIXES):
            raise BadInput(f"this clone lacks {path}")
        return InputFile(root, path, 0, _absent, named)

    def _read(self, blob: str) -> bytes:
        process = self._process = self._process or start_git(self._top, "cat-file", "--batch")
        assert process.stdin
        assert process.stdout
        with suppress(OSError):
            process.stdin.write(f"{blob}\n".encode())
            process.stdin.flush()
            answer = process.stdout.readline().split()
            if len(answer) == 3 and len(data := process.stdout.read(int(answer[2]) + 1)) > int(answer[2]):
                return data[:-1]
        self.close()
        return _absent()


def _absent() -> bytes:
    raise OSError("git does not have its content")


def _is_read(path: str) -> bool:
    *folders, name = path.split("/")
    return all(map(may_hold_data, folders)) and not name.startswith(".")
