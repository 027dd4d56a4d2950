"""What git knows of a path. Only commands that run no hook, filter or pager are used."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    top: Path
    remote: str
    """Host and path only: a remote's URL may hold a token."""
    bare: bool = False


def describe(path: Path) -> Checkout | None:
    top = next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)
    return _checkout(top) if top else None


def describe_bare(path: Path) -> Checkout | None:
    """The bare repository that `path` is, or that it names a folder in."""
    for folder in (path, *path.parents):
        if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
            return _checkout(folder)._replace(bare=True)
    return None


def git(folder: Path, *arguments: str) -> bytes | None:
    """A git command's output, or None where git is absent or fails."""
    try:
        done = subprocess.run(
            _command(folder, *arguments),
            capture_output=True, stdin=subprocess.DEVNULL, timeout=120, env=_environment(), check=True,
        )  # fmt: skip
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def start_git(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    """Starts a git command that answers line by line."""
    return subprocess.Popen(
        _command(folder, *arguments),
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=_environment(),
    )  # fmt: skip


def _command(folder: Path, *arguments: str) -> list[str]:
    safe = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "protocol.allow=never"]
    return ["git", "--no-pager", "--literal-pathspecs", *safe, "-C", str(folder), *arguments]


def _environment() -> dict[str, str]:
    inherited = {name: os.environ.get(name, "") for name in ("PATH", "HOME")}
    # A partial clone would fetch what it lacks, and an empty list of protocols overrides its settings.
    return inherited | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def _checkout(top: Path) -> Checkout:
    url = (git(top, "config", "--local", "--get", "remote.origin.url") or b"").decode(errors="replace")
    return Checkout(top, remote_name(url.strip()))


def remote_name(url: str) -> str:
    """
    >>> remote_name("https://bot:token@example.com/data/warehouse.git")
    'example.com/data/warehouse'
    >>> remote_name("git@example.com:data/warehouse.git")
    'example.com/data/warehouse'
    """
    place = re.sub(r"^\w[\w+.-]*://", "", url).rpartition("@")[2].partition("?")[0]
    return re.sub(r":(\d+/)?", "/", place, count=1).rstrip("/").removesuffix(".git")
