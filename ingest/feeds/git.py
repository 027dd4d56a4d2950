"""A branch of a git remote: each new commit, at its own time."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.conf import settings
from django.utils import timezone
from msgspec.structs import replace as changed

from graph.core.digests import digest
from graph.models import END
from ingest.common.branches import provenance_of
from ingest.common.config import Secret
from ingest.common.errors import UnusableInput
from ingest.common.git import remote_name
from ingest.feeds.clone import fetch
from ingest.feeds.feed import Cursor, Feed, FeedError, Pull, duration_setting
from ingest.inputs.commits import Commit, choose
from ingest.inputs.trees import Trees
from ingest.pipeline.ingesting import Request
from ingest.readers.shared.files import BadInput, Root

_STEP = timedelta(milliseconds=1)
_REMOTE = re.compile(r"(https?|ssh|file)://\S+|/.+|([\w.-]+@)?\w[\w.-]*:(?!:|//)[^\s@]+")
_BRANCH = re.compile(r"[^\s~^:?*\[\\]*")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class GitFeed(Feed, frozen=True, kw_only=True, tag="git"):
    remote: str
    branch: str = ""
    """The remote's default branch, unless given."""
    path: str = "."
    history: str | int = "14d"
    """How far back the first pull goes."""
    username: str = "x-access-token"
    token: Secret | None = None
    vars: dict[str, str | int | float | bool] = {}
    env: dict[str, str | int] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        duration_setting("history", self.history)
        if not (_REMOTE.fullmatch(self.remote) and self.remote.isprintable()):
            raise ValueError("remote must be an https or ssh address, or an absolute path")
        place = _parts(self.remote)
        web = self.remote.startswith(("http://", "https://"))
        if place.password or (web and re.search("[@?]", self.remote)):
            raise ValueError("remote cannot hold a login; give token: {env: NAME}")
        if self.token and not (web and (place.scheme == "https" or place.hostname in _LOOPBACK)):
            raise ValueError("a token is only sent over https")
        if not (_BRANCH.fullmatch(self.branch) and self.branch.isprintable()):
            raise ValueError("branch is not the name of a branch")
        if self._inside.split("/")[0] in ("", "..") or not self.path.isprintable():
            raise ValueError("path must be a folder inside the repository")

    def request(self) -> Request:
        variables, environment = (
            {
                name: str(value).lower() if isinstance(value, bool) else str(value)
                for name, value in each.items()
            }
            for each in (self.vars, self.env)
        )
        return replace(super().request(), variables=variables, environment=environment)

    def pulls(self, cursor: Cursor) -> Iterator[Pull]:
        place = digest([self.remote, self.branch, self._inside])
        folder = settings.WALKBACK_HOME / "feeds" / place
        fetch(folder, self.remote, self.branch, (self.username, self.token.reveal()) if self.token else None)
        reading = digest([place, self.dialect, self.source, self.vars, self.env])
        commits, notes = self._new_commits(folder, cursor, reading)
        # The same source as a checkout of it that is ingested by hand.
        label = posixpath.normpath(f"{remote_name(self.remote)}/{self._inside}")
        provenance = provenance_of(folder, remote_name(self.remote), (f"repo:{label}",))
        provenance = changed(provenance, branch=self.branch, unmerged=bool(self.branch))
        root = Root(f"repo:{label}", label, provenance=provenance)
        last = datetime.fromisoformat(cursor["at"]) if cursor else None
        with closing(Trees(folder, self._inside)) as trees:
            for id, author, dated in commits:
                # A wrong clock must neither hide a commit behind its parent nor put it off.
                at = min(dated, timezone.now())
                last = max(at, last + _STEP) if last else at
                try:
                    files = trees.files(id, root)
                except BadInput as error:
                    raise FeedError(f"Commit {id[:8]} cannot be read: {error.message}.") from None
                reached = {"commit": id, "at": last.isoformat(), "reading": reading}
                pull = Pull(files, reached, last, id, author, notes=notes, skippable=True, whole=True)
                yield pull
            if commits and pull.at and pull.at < timezone.now():
                # Says nothing new, unless the source was retired or ingested by hand after that commit.
                yield replace(pull, at=None, author="")

    @property
    def _inside(self) -> str:
        return posixpath.normpath(self.path)

    def _new_commits(self, folder: Path, cursor: Cursor, reading: str) -> tuple[list[Commit], list[str]]:
        """The commits after the last one read. If history was rewritten, only the newest, dated now."""
        if not cursor:
            return self._since(
                folder, (timezone.now() - duration_setting("history", self.history)).isoformat()
            ), []
        if cursor["reading"] == reading:
            try:
                known, *new = self._since(folder, cursor["commit"])
            except FeedError:
                pass
            else:
                if known.id == cursor["commit"]:
                    return new, []
        newest = self._since(folder, "HEAD")[-1]
        why = "The branch was rewritten" if cursor["reading"] == reading else "The settings changed"
        note = f"{why}, so {newest.id[:8]} counts from when it was pulled."
        # Its author need not have made all that differs from the last one read.
        return [Commit(newest.id, "", timezone.now())], [note]

    def _since(self, folder: Path, start: str) -> list[Commit]:
        """The commits since the start, after the last one before it."""
        try:
            commits = choose(folder, self._inside, start, END).commits
        except UnusableInput:
            raise FeedError(
                "The branch's commits are too many, or cannot be listed. Shorten history."
            ) from None
        if not commits:
            raise FeedError(f"No commit of the branch has {self._inside}.")
        return commits


def _parts(remote: str) -> SplitResult:
    """urlsplit's own message would quote the address."""
    try:
        return urlsplit(remote)
    except ValueError:
        raise ValueError("remote is not a valid address") from None
