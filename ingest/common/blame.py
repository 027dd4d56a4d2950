"""The last commits to a path in a work tree and the files that each touched, to say who made a change."""

import hashlib
import os
from pathlib import Path

from graph.core.facts import Edit
from ingest.common.git import git

MOST_COMMITS = 100
MOST_FILES = 500
"""A commit that touches more ends the list, which keeps a snapshot small."""
MOST_BYTES = 32 * 2**20
_RAW = ("--raw", "-m", "-z", "--relative", "--no-abbrev", "--no-renames", "--no-ext-diff", "--encoding=UTF-8")


def recent_edits(path: Path) -> tuple[Edit, ...]:
    """The path's last commits, newest first. A file with uncommitted edits is in none of them."""
    folder, inside = (path, ".") if path.is_dir() else (path.parent, path.name)
    log = git(folder, "log", "--first-parent", f"-{MOST_COMMITS}", "--format=%H %an", *_RAW, "--", inside)
    edits: list[Edit] = []
    committed: dict[str, bool] = {}
    for commit, author, blobs in _commits((log or b"").decode(errors="replace")):
        if len(blobs) > MOST_FILES:
            return (*edits, Edit(commit, author, ()))
        for name in blobs.keys() - committed.keys():
            committed[name] = _holds(folder / name, blobs[name])
        edits.append(Edit(commit, author, tuple(name for name in blobs if committed[name])))
    return tuple(edits)


def _commits(log: str) -> list[tuple[str, str, dict[str, str]]]:
    """The log's commits, each with its author and the blob that it left in each file."""
    found: list[tuple[str, str, dict[str, str]]] = []
    fields = iter(log.split("\0"))
    for field in fields:
        if field.lstrip("\n").startswith(":"):
            found[-1][2][next(fields)] = field.split()[3]
        elif field.strip():
            commit, _, author = field.strip().partition(" ")
            found.append((commit, author, {}))
    return found


def _holds(file: Path, blob: str) -> bool:
    """Whether the file has this blob's content. It is hashed here: git would run the repository's filters."""
    try:
        if not blob.strip("0"):
            return not os.path.lexists(file)
        if file.resolve() != file or not file.is_file() or file.stat().st_size > MOST_BYTES:
            return False
        data = file.read_bytes()
    except (OSError, RuntimeError):
        return False
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0" % len(each) + each, usedforsecurity=False).hexdigest() == blob
        for each in (data, data.replace(b"\r\n", b"\n"))
    )
