"""The file and line at which to show a difference."""

from graph.core.sql_types import Write
from graph.diff.columns import UnplacedDifference
from graph.diff.meanings import words
from graph.diff.pairing import Pair
from graph.diff.results import DifferenceKind as Is
from graph.project.held import Held
from graph.project.tables import Table


def place_of(key: str, found: UnplacedDifference, pair: Pair) -> tuple[str, int | None]:
    """The node's file and line: in HEAD, unless it is only in BASE."""
    old, new = pair.before.project.tables.get(key), pair.after.project.tables.get(key)
    if not (new and new.defined):
        return _start(old)[0], None
    if old is None or found.kind == Is.SETTINGS:
        return _start(new)
    known = {
        tuple(words(line.lower().replace(",", " ")))
        for step in old.steps
        for line in step.statement.shown.split("\n")
    }
    column = found.to if found.kind == Is.COLUMN_RENAMED else found.column
    places = []
    for step, writes in new.writes.items():
        statement = step.statement
        bearing = {line for write in writes for line in _lines(write, found.kind, column)}
        for number, text in enumerate(statement.shown.split("\n"), 1):
            line = tuple(words(text.lower().replace(",", " ")))
            edited, bears = bool(line) and line not in known, number in bearing or column in line
            if edited or bears:
                places.append(
                    (not (edited and bears), not edited, statement.file, statement.line + number - 1)
                )
    return min(places)[2:] if places else _start(new)


def _lines(write: Write, kind: Is, column: str | None) -> list[int]:
    if kind == Is.FILTER:
        return [line for each in write.rows for line in each.lines]
    return [line for output in write.columns if output.name == column for line in output.lines]


def _start(table: Table | None) -> tuple[str, int | None]:
    held: list[Held] = (
        [*(step.held for step in table.steps), *table.declarations, *table.edges] if table else []
    )
    return (held[0].fact.file, held[0].fact.line) if held else ("", None)
