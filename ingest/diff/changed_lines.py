"""The lines that a change edits. Only code is shown: no seed, profile or connector settings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from graph.core.facts import Statement
from ingest.common.cleaning import cleaned
from ingest.diff.edited_files import EditedFile, edited
from ingest.diff.facts import FactSet
from ingest.readers import python_files
from ingest.readers.shared.files import BadInput, InputFile

MAX_FILE_BYTES = 2**20
MAX_CHARACTERS = 2**20
"""Of all the diffs together. Further files are named, without their lines."""

_SETTINGS = (".yml", ".yaml")
_CODE_IF_READ = (*_SETTINGS, *python_files.SUFFIXES, ".lkml", ".tmdl")
_NOT_WRITTEN_BY_HAND = {"target", "dbt_packages", "dbt_modules"}


def changed_lines(
    old: Sequence[InputFile], new: Sequence[InputFile], base: FactSet, head: FactSet
) -> list[EditedFile]:
    """Edited files, then SQL that changed without its file: by a macro or a variable, or inside an export."""
    cited = {held.fact.file for held in (*base.facts, *head.facts)} | {"dbt_project.yml"}
    files = list(_edited_files(_code(old, cited), _code(new, cited)))
    shown = {ending for each in files for ending in _endings(each.file)}
    return list(_within_limit([*files, *_edited_statements(base, head, shown)]))


def _endings(path: str) -> list[str]:
    """A fact's path is relative to its dbt project, which may lie deeper."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _code(files: Sequence[InputFile], cited: set[str]) -> dict[str, str | None]:
    """By path. None for a file that is too large, or is not text."""
    found: dict[str, str | None] = {}
    for file in files:
        is_read = file.suffix in _CODE_IF_READ and not cited.isdisjoint(_endings(file.path))
        is_own = _NOT_WRITTEN_BY_HAND.isdisjoint(file.path.split("/")) and file.name != "profiles.yml"
        if is_own and (file.suffix == ".sql" or is_read):
            found[file.path] = None
            with suppress(BadInput):
                is_python = file.suffix in python_files.SUFFIXES
                found[file.path] = python_files.module_text(file) if is_python else file.text(MAX_FILE_BYTES)
    return found


def _edited_files(old: dict[str, str | None], new: dict[str, str | None]) -> Iterator[EditedFile]:
    unread = {path for side in (old, new) for path, text in side.items() if text is None}
    gone, come = (
        {one[path] for path in one.keys() - other.keys()} for one, other in ((old, new), (new, old))
    )
    moved = gone & come
    for path in sorted({*old, *new} - unread):
        before, after = old.get(path), new.get(path)
        if before != after and not (None in (before, after) and (before or after) in moved):
            # Whole texts are blanked, since a hunk may hold a secret without the words that mark it as one.
            field = "message" if path.lower().endswith(_SETTINGS) else "sql"
            yield edited(path, cleaned(before, field), cleaned(after, field))


def _edited_statements(base: FactSet, head: FactSet, shown: set[str]) -> Iterator[EditedFile]:
    old, new = _statements(base), _statements(head)
    for key in sorted({*old, *new}):
        sides = (old.get(key, []), new.get(key, []))
        before, after = ("\n".join(each.sql.text for each in side) if side else None for side in sides)
        files = [each.file for side in sides for each in side]
        if before != after and shown.isdisjoint(files):
            target, label = key
            yield edited(files[-1], before, after, f"{target} ({label})" if label else target)


def _statements(said: FactSet) -> dict[tuple[str, str], list[Statement]]:
    found = defaultdict(list)
    for held in said.facts:
        if isinstance(fact := held.fact, Statement) and fact.sql.target:
            found[fact.sql.target, fact.label].append(fact)
    return found


def _within_limit(files: Sequence[EditedFile]) -> Iterator[EditedFile]:
    room = MAX_CHARACTERS
    for each in files:
        if (room := room - len(each.diff)) >= 0 or not each.diff:
            yield each
        else:
            yield replace(each, diff="", lines_left_out=each.lines_left_out + each.diff.count("\n") + 1)
