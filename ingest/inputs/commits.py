"""Which commits to load, and the moment at which each takes effect."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from django.utils import timezone

from graph.core.durations import parse_duration
from graph.core.periods import BadPeriod, parse_time
from ingest.common.errors import UnusableInput
from ingest.common.git import git

MAX_COMMITS = 1000
_STEP = timedelta(milliseconds=1)


class Commit(NamedTuple):
    id: str
    author: str
    at: datetime


class Chosen(NamedTuple):
    commits: list[Commit]
    """The oldest first. That one is the baseline, if any commit precedes SINCE."""
    has_baseline: bool
    too_new: int
    """How many commits are dated after the work tree's snapshot, and are left out lest they override it."""


def choose(top: Path, inside: str, since: str, until: datetime) -> Chosen:
    dated = _touching(top, inside)
    commits = _in_order([(id, author, time) for id, author, time in dated if time <= until.timestamp()])
    if start := _moment(since):
        first = sum(commit.at < start for commit in commits)
    else:
        newer = _after_ref(top, since)
        first = sum(commit.id not in newer for commit in commits)
    if (count := len(commits) - first) > MAX_COMMITS:
        raise UnusableInput(
            f"{count:,} commits touch {top / inside} since {since}, over the limit of {MAX_COMMITS:,}. "
            "Give a later start, or a folder inside it."
        )
    return Chosen(commits[max(first - 1, 0) :], first > 0, len(dated) - len(commits))


def is_shallow(top: Path) -> bool:
    return git(top, "rev-parse", "--is-shallow-repository") == b"true\n"


def _touching(top: Path, inside: str) -> list[tuple[str, str, int]]:
    """Every commit that touches the path, so that a commit's moment does not depend on SINCE."""
    options = ("--first-parent", "--reverse", "--encoding=UTF-8", "--format=%H %ct %an")
    output = git(top, "rev-list", *options, "HEAD", "--", inside)
    if output is None:
        raise UnusableInput(f"git cannot list the commits of {top}. Does `git log` work there?")
    # Each commit takes two lines, of which the first is git's own.
    lines = [line.split(" ", 2) for line in output.decode(errors="replace").split("\n")[1::2]]
    return [(id, author, int(time) if time.isdecimal() else 0) for id, time, author in lines]


def _in_order(dated: list[tuple[str, str, int]]) -> list[Commit]:
    """A commit dated no later than its parent takes effect just after that one."""
    commits: list[Commit] = []
    for id, author, time in dated:
        at = datetime.fromtimestamp(time, UTC)
        commits.append(Commit(id, author, max(at, commits[-1].at + _STEP) if commits else at))
    return commits


def _moment(since: str) -> datetime | None:
    # A short commit id, such as 12d345d, can also be read as a duration.
    if not re.fullmatch("[0-9a-f]{6,40}", since) and (length := parse_duration(since)) is not None:
        return timezone.now() - length
    with suppress(BadPeriod):
        return parse_time(since, timezone.get_default_timezone())
    return None


def _after_ref(top: Path, ref: str) -> set[str]:
    plain = ref and not ref.startswith(("-", "^")) and ref.isprintable()
    id = git(top, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") if plain else None
    listed = git(top, "rev-list", "--first-parent", "HEAD", f"^{id.decode().strip()}", "--") if id else None
    if listed is None:
        raise UnusableInput(
            f"--git-history: {ref!r} is not a date (2024-03-01), a length of time (30d), "
            f"or a commit, tag or branch of {top}."
        )
    return set(listed.decode().split())
