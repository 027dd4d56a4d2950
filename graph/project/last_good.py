"""A file that stops parsing keeps its last good lineage, marked out of date."""

from collections.abc import Mapping
from typing import NamedTuple

from graph.core.facts import Fact, Statement, Unreadable
from graph.core.names import Kind, kind_of
from graph.core.sql_types import Outline
from graph.project.engine import Engine
from graph.project.held import outlines


class Cause(NamedTuple):
    file: str
    message: str


class Carry(NamedTuple):
    carried: dict[str, Cause]
    """Earlier facts that still stand."""
    hidden: list[str]
    """The broken statements that they stand in for."""


def carry_over(
    earlier: Mapping[str, Fact], already: Mapping[str, Cause], current: Mapping[str, Fact], engine: Engine
) -> Carry:
    """`earlier` is all that the source held before, with the facts that were `already` carried."""
    statements = {id: fact for id, fact in {**earlier, **current}.items() if isinstance(fact, Statement)}
    outline = dict(zip(statements, outlines(list(statements.values()), engine), strict=True))
    broken = {id: statements[id] for id in current if id in outline and outline[id].error}
    unreadable = {fact.file: fact for fact in current.values() if isinstance(fact, Unreadable)}
    if not broken and not unreadable:
        return Carry({}, [])

    sound = [id for id in current if id in outline and id not in broken]
    created = {name for id in sound for name in outline[id].creates}
    modified = {(statements[id].file, name) for id in sound for name in outline[id].modifies}
    earlier_texts = {statements[id].sql.text for id in earlier if id in statements}
    earlier_files = {fact.file for fact in earlier.values()}
    current_files = {fact.file for fact in current.values()}
    # A manifest's facts name the models' files, so a broken one cannot be matched to what it said.
    unexplained = [file for file in unreadable if file not in earlier_files]

    def broken_successor(id: str) -> str | None:
        statement, names = statements[id], _written(outline[id])
        if outline[id].error or all(name in created or (statement.file, name) in modified for name in names):
            return None
        if kind_of(statement.sql.target) == Kind.TILE:
            return next((other for other in broken if broken[other].sql.target == statement.sql.target), None)
        in_file = [other for other in broken if broken[other].file == statement.file]
        same_table = [other for other in in_file if names & _written(outline[other])]
        # A new fault, such as an unclosed quote, may have swallowed the statement.
        swallowing = [
            other for other in in_file if id in already or broken[other].sql.text not in earlier_texts
        ]
        return next(iter(same_table + swallowing), None)

    carried: dict[str, Cause] = {}
    for id, fact in earlier.items():
        if id in current or isinstance(fact, Unreadable):
            continue
        blamed = [fact.file]
        if fact.file not in current_files:
            blamed += [already[id].file] if id in already else unexplained
        if file := next((unreadable[name] for name in blamed if name in unreadable), None):
            if id not in outline or created.isdisjoint(outline[id].creates):
                carried[id] = _cause(file.file, file.line, file.reason)
        elif id in statements and (successor := broken_successor(id)) and (error := outline[successor].error):
            carried[id] = _cause(
                broken[successor].file, broken[successor].line + error.line - 1, error.message
            )

    standing = {name for id in carried if id in outline for name in _written(outline[id])}
    stood_in_for = {cause.file for cause in carried.values()}
    hidden = [
        id
        for id, statement in broken.items()
        if _written(outline[id]) <= standing
        or (statement.file in stood_in_for and _only_named_by_path(statement, outline[id]))
    ]
    return Carry(carried, sorted(hidden) if carried else [])


def _written(outline: Outline) -> set[str]:
    return {*outline.creates, *outline.modifies}


def _only_named_by_path(statement: Statement, outline: Outline) -> bool:
    return not kind_of(statement.sql.target) and _written(outline) == {statement.sql.target}


def _cause(file: str, line: int, reason: str) -> Cause:
    return Cause(
        file, f"{file} can no longer be read (line {line}: {reason}). This is its last good lineage."
    )
