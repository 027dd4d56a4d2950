"""Gathers what holds for both versions: the inputs given apart, and the stored graph."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from django.db import DatabaseError

from graph.core.facts import Statement
from graph.core.names import kind_of
from graph.core.words import listed
from graph.project.engine import Engine
from graph.project.held import Held
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.diff.facts import FactSet, read, refusal
from ingest.diff.fitting import Compared
from ingest.diff.results import Via
from ingest.diff.stored import Stored, read_stored
from ingest.diff.visibility import Origin
from ingest.inputs.folders import gather
from ingest.readers.shared.reading import InputProblem, Options


class Outside:
    def __init__(self, inside: Sequence[Held], engine: Engine) -> None:
        self._known = list(inside)
        self._engine = engine
        self.facts: list[Held] = []
        self.origins: dict[str, Origin] = {}
        self.problems: list[InputProblem] = []
        self.notes: list[str] = []

    def add_paths(self, paths: Sequence[Path], options: Options) -> None:
        """Reads the `--with` paths together, since one export can explain another."""
        gathered = {path: gather([path]) for path in paths}
        files = [file for found, _ in gathered.values() for file in found]
        said = read(files, [each for _, found in gathered.values() for each in found], options, self._engine)
        if said.is_empty():
            raise refusal("What --with names holds no tile, consumer or table.", said)
        places = [
            (file.path, path / file.path if path.is_dir() else path)
            for path, (found, _) in gathered.items()
            for file in found
        ]
        self._add(said, Via.WITH, {source: last_saved(said, source, places) for source in said.labels})
        self.problems += said.problems

    def add_stored(self, elsewhere: Stored | None = None) -> None:
        try:
            stored = elsewhere or read_stored(self._engine)
        except DatabaseError as error:
            # Without the database, the gate could pass a change that breaks stored tiles.
            why = f"The stored graph cannot be read ({error}). --no-stored leaves it out."
            raise UnusableInput(cleaned(why)) from error
        if stored:
            said, ages = stored
            self._add(said, Via.STORED, dict(ages))

    def _add(self, said: FactSet, via: Via, ages: dict[str, datetime | None]) -> None:
        facts, copies = Compared(self._known, self._engine).around(said.facts)
        self._known += facts
        # A source can have the same key here as in the project.
        self.facts += [Held(each.id, each.fact, f"{via} {each.source}") for each in facts]
        self.origins |= {f"{via} {key}": Origin(label, via, ages[key]) for key, label in said.labels.items()}
        if copies:
            where = "stored copy" if via == Via.STORED else "copy given with --with"
            self.notes.append(f"The {where} of {listed(said.labels[key] for key in copies)} is left out.")


def last_saved(said: FactSet, source: str, places: Sequence[tuple[str, Path]]) -> datetime | None:
    """When a source's files were last saved. BI exports go stale, so they date any source that has them."""
    facts = [held.fact for held in said.facts if held.source == source]
    exports = {fact.file for fact in facts if isinstance(fact, Statement) and kind_of(fact.sql.target)}
    files = exports or {fact.file for fact in facts}
    paths = [path for file, path in places if file in files] or [path for _, path in places]
    times = [path.stat().st_mtime for path in paths if path.exists()]
    return datetime.fromtimestamp(int(max(times)), UTC) if times else None
