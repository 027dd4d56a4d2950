"""Which commit made a change. Where that is not certain, none is named."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import OuterRef, Subquery

from graph.core.facts import Edit
from graph.core.results import Change
from graph.models import Snapshot

# What these hold can change a dbt model whose own file is as it was.
_SHARED = {"macros", "dbt_project.yml"}


class Unsigned(NamedTuple):
    change: Change
    sources: Collection[str]
    """The keys of those that could have made it."""
    files: Collection[str]


def add_commits(asked: Sequence[Unsigned]) -> None:
    taken = Snapshot.objects.filter(effective_at__in={each.change.at for each in asked}).order_by("id")
    before = Snapshot.objects.filter(source=OuterRef("source"), effective_at__lt=OuterRef("effective_at"))
    last = before.order_by("-effective_at", "-id")[:1]
    rows = taken.annotate(
        last_commit=Subquery(last.values("commit")), last_edits=Subquery(last.values("edits"))
    ).values_list("effective_at", "source__key", "commit", "author", "edits", "last_commit", "last_edits")
    for at, source, commit, author, edits, last_commit, last_edits in rows:
        now, then = (msgspec.convert(each or [], list[Edit]) for each in (edits, last_edits))
        for change, sources, files in asked:
            if at == change.at and source in sources:
                made = _only_edit(files, now, then, last_commit) if now else Edit(commit, author, ())
                change.commit, change.author = (made.commit, made.author) if made else ("", "")


def _only_edit(files: Collection[str], now: list[Edit], then: list[Edit], last: str | None) -> Edit | None:
    """The one commit since the snapshot before that can account for all of the files."""
    count = next((index for index, each in enumerate(now) if each.commit == last), 0)
    able = [each for each in now[:count] if _touched(each, files) or _is_shared(each.files)]
    if len(able) != 1 or _touched(able[0], files) != set(files):
        return None
    listed_then = {each.commit: each for each in then}
    # A file that was left out of its commit then had an uncommitted edit.
    for each in now[count:]:
        if each.commit in listed_then and _touched(each, files) != _touched(listed_then[each.commit], files):
            return None
    return able[0]


def _touched(edit: Edit, files: Iterable[str]) -> set[str]:
    """A dbt project names its files from its own folder, which may lie further down."""
    return {file for file in files if any(f"/{path}".endswith(f"/{file}") for path in edit.files)}


def _is_shared(paths: Iterable[str]) -> bool:
    return any(_SHARED.intersection(path.split("/")) for path in paths)
