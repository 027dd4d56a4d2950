"""Which commit made a change. Where that is not certain, none is named."""

from collections.abc import Collection, Iterable

import msgspec
from django.db.models import OuterRef, Subquery

from graph.facts import Edit
from graph.models import Snapshot
from graph.results import Change


def add_commits(changes: Iterable[tuple[Change, Collection[str]]]) -> None:
    """Each change comes with the keys of the sources that could have made it."""
    asked = list(changes)
    taken = Snapshot.objects.filter(effective_at__in={change.at for change, _ in asked}).order_by("id")
    before = Snapshot.objects.filter(source=OuterRef("source"), effective_at__lt=OuterRef("effective_at"))
    rows = taken.annotate(
        earlier=Subquery(before.order_by("-effective_at", "-id").values("commit")[:1])
    ).values_list("effective_at", "source__key", "commit", "author", "edits", "earlier")
    for at, source, commit, author, edits, earlier in rows:
        for change, sources in asked:
            if at == change.at and source in sources:
                change.commit, change.author = (
                    _only_edit(change.file, msgspec.convert(edits, list[Edit]), earlier)
                    if edits
                    else (commit, author)
                )


def _only_edit(file: str, edits: list[Edit], earlier: str | None) -> tuple[str, str]:
    """The one commit to the file since the snapshot before."""
    since = next((edits[:index] for index, each in enumerate(edits) if each.commit == earlier), [])
    touching = [each for each in since if file in each.files]
    return (touching[0].commit, touching[0].author) if len(touching) == 1 else ("", "")
