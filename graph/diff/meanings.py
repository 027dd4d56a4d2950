"""What a node's SQL computes, in a form that two versions can be compared by."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from graph.core.sql_types import ANY, Action, Output, Write
from graph.project.resolving import Project
from graph.project.tables import Table

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|('(?:[^'\\]|\\.|'')*'|"[^"]*"|\w+|[^\s;])""", re.DOTALL)


class Meaning(NamedTuple):
    columns: dict[str, frozenset[str]]
    """The logic of each column that SQL computes, in order. ANY stands for a star that stays unexpanded."""
    rows: frozenset[str]
    understood: bool
    """False where an edit could leave all of the above as it is."""
    raises: bool


def own_meaning(table: Table) -> Meaning:
    writes = [write for step in table.steps for write in table.writes.get(step, ())]
    whole = all(table.writes.get(step) and not step.statement.gap for step in table.steps)
    return meaning_of(writes, whole)


def meaning_of(writes: Iterable[Write], whole: bool = True) -> Meaning:
    columns: dict[str, set[str]] = defaultdict(set)
    rows = set()
    raises = False
    for write in writes:
        computes = write.action != Action.DEFINE
        for output in write.columns:
            if computes or output.inputs:
                columns[output.name].add(_logic(output))
        if computes:
            rows.add(write.row_logic)
        whole &= not write.blind_spots and (bool(write.row_logic) or not computes)
        raises |= bool(write.errors)
    return Meaning({name: frozenset(each) for name, each in columns.items()}, frozenset(rows), whole, raises)


def _logic(output: Output) -> str:
    skipped = sorted({name for each in output.inputs for name in each.skips}) if output.name == ANY else []
    return " ".join([output.logic, *skipped])


def words(text: str) -> list[str]:
    """SQL without its comments and layout."""
    return [word for word in _TOKEN.findall(text) if word]


def folded(said: list[str]) -> list[str]:
    """Without the letter case of anything that is not in quotes."""
    return [word if word[0] in "'\"" else word.lower() for word in said]


def only_adds(old: Iterable[str], new: Iterable[str]) -> bool:
    """Whether all of `old` is still there, in its order."""
    rest = iter(new)
    return all(each in rest for each in old)


def wording(table: Table, fold: bool = False) -> list[list[str]]:
    texts = (words(step.statement.sql.text) for step in table.steps)
    return sorted(map(folded, texts) if fold else texts)


def known_columns(table: Table, project: Project) -> dict[str, str]:
    """Names and types. A column that is only documented, or only read, may not exist, so it is left out."""
    schema = project.schema(table)
    made = {output.name for writes in table.writes.values() for write in writes for output in write.columns}
    return {column.name: column.type for column in schema.columns if schema.complete or column.name in made}
