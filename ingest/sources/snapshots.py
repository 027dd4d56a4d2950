"""Turns what the readers found into one new snapshot for each source."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from graph.core.facts import Fact, Statement, Unreadable
from graph.project.engine import Engine
from ingest.common.clean_memos import cleaned_fact
from ingest.common.cleaning import cleaned
from ingest.inputs.formats import UNRECOGNISED
from ingest.inputs.source_keys import source_of
from ingest.readers.shared.files import Root
from ingest.readers.shared.reading import InputProblem, Reading
from ingest.store.writer import NewSnapshot


def snapshots_from(
    readings: Sequence[Reading], name: str, engine: Engine, problems: list[InputProblem]
) -> list[NewSnapshot]:
    snapshots: dict[str, NewSnapshot] = {}
    for reading in readings:
        if reading.facts:
            key, label = source_of(reading, name)
            if key not in snapshots:
                snapshots[key] = empty_snapshot(key, label, reading.root)
            snapshots[key].facts += map(
                cleaned_fact, [*reading.facts, *_unreadable_beside(reading, readings)]
            )
    for snapshot in snapshots.values():
        snapshot.facts = _split(snapshot.facts, engine, problems)
    return list(snapshots.values())


def empty_snapshot(key: str, label: str, root: Root) -> NewSnapshot:
    return NewSnapshot(key, label, root.commit, cleaned(root.author), edits=cleaned(root.edits))


def _unreadable_beside(reading: Reading, readings: Sequence[Reading]) -> Iterable[Fact]:
    """A file too broken to recognise may have belonged to any source in its folder."""
    if reading.source:
        for other in readings:
            if other.format == UNRECOGNISED and other.root == reading.root:
                yield from (fact for fact in other.facts if isinstance(fact, Unreadable))


def _split(facts: list[Fact], engine: Engine, problems: list[InputProblem]) -> list[Fact]:
    scripts = [fact for fact in facts if isinstance(fact, Statement) and fact.sql.text.strip()]
    split: list[Fact] = [
        fact for fact in facts if not (isinstance(fact, Statement) and fact.sql.text.strip())
    ]
    for script, units in zip(scripts, engine.split([script.sql for script in scripts]), strict=True):
        for unit in units:
            line = script.line + unit.line - 1
            split.append(replace(script, sql=unit.sql, line=line))
            if error := unit.outline.error:
                problems.append(InputProblem(script.file, line + error.line - 1, error.message))
    return split
