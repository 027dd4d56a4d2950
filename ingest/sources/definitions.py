"""What a set of facts defines, in a form that two versions of a source can be compared by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from graph.core.facts import Alias, Declaration, DeclaredEdge, Fact, Statement
from graph.core.names import Kind, kind_of
from graph.project.engine import Engine

_SAID_OF_A_NODE = (
    "owners", "tier", "layer", "description", "keys", "holds", "could_corrupt", "period_column",
    "fresh_within_seconds",
)  # fmt: skip


class DefinitionKind(Enum):
    MODEL = auto()
    """A table that SQL computes."""
    INSERT = auto()
    """SQL that changes a table which is created elsewhere."""
    TILE = auto()
    DECLARED = auto()
    """Any other node: a table's DDL or column list, a dashboard, a connector."""
    NOTE = auto()
    """No node: an annotation, an edge or an alias."""


class Subject(NamedTuple):
    sort: DefinitionKind
    name: str


@dataclass
class Definition:
    ref: str
    file: str
    title: str = ""
    body: set[object] = field(default_factory=set)
    """Its SQL, or its columns."""


Definitions = dict[Subject, Definition]


def definitions_in(facts: Iterable[Fact], engine: Engine) -> Definitions:
    facts = list(facts)
    found: Definitions = {}

    def add(sort: DefinitionKind, name: str, fact: Fact) -> Definition:
        subject = Subject(
            DefinitionKind.TILE if kind_of(name) == Kind.TILE and sort != DefinitionKind.NOTE else sort, name
        )
        return found.setdefault(subject, Definition(name, fact.file))

    statements = [fact for fact in facts if isinstance(fact, Statement)]
    for statement, units in zip(statements, engine.split([each.sql for each in statements]), strict=True):
        if not units and statement.sql.target and not statement.sql.text.strip():
            add(DefinitionKind.MODEL, statement.sql.target, statement)
        for unit in units:
            sql = " ".join(unit.sql.text.split())
            computes = unit.outline.needs or unit.outline.error
            for name in unit.outline.creates:
                add(DefinitionKind.MODEL if computes else DefinitionKind.DECLARED, name, statement).body.add(
                    sql
                )
            for name in unit.outline.modifies:
                add(DefinitionKind.INSERT, name, statement).body.add(sql)
    for fact in facts:
        if isinstance(fact, Declaration) and not (fact.defines and kind_of(fact.name)):
            for name, value in _annotations(fact):
                note = add(DefinitionKind.NOTE, name, fact)
                note.ref = fact.name
                note.body.add(value)
        match fact:
            case Declaration(defines=True):
                definition = found.get(Subject(DefinitionKind.MODEL, fact.name))
                if definition is None:
                    definition = add(DefinitionKind.DECLARED, fact.name, fact)
                    definition.body.update(column.name for column in fact.columns)
                definition.ref, definition.title = fact.ref or fact.name, fact.title
            case DeclaredEdge():
                add(DefinitionKind.NOTE, f"the edge from {fact.source} to {fact.target}", fact)
            case Alias():
                add(DefinitionKind.NOTE, f"the alias {fact.name}", fact).body.add(fact.means)
    return found


def _annotations(note: Declaration) -> Iterator[tuple[str, object]]:
    """Each thing that a note says, since two files may say different things of one node."""
    yield from ((f"the tag {tag} on {note.name}", None) for tag in note.tags)
    for column in note.columns:
        yield from ((f"the tag {tag} on {note.name}.{column.name}", None) for tag in column.tags)
    # What dbt says of a model comes and goes with the model.
    if note.handles:
        return
    for part in _SAID_OF_A_NODE:
        if value := getattr(note, part):
            yield f"the {part.replace('_', ' ')} of {note.name}", value
    for column in note.columns:
        if column.description:
            yield f"the description of {note.name}.{column.name}", column.description
