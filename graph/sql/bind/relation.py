"""Columns and rows, of a table or of a query's result."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp

from graph.core.sql_types import ANY, Input, TableSchema
from graph.sql.bind import flow as flows
from graph.sql.bind.flow import COPIED, NO_LINES, Flow, Lines

if TYPE_CHECKING:
    from graph.sql.bind.scope import Scope


class Field(Struct, eq=False, gc=False):
    """One column. Under the name ANY, all those of a star that could not be expanded."""

    name: str
    flow: Flow
    via: Lines = NO_LINES
    """Lines that lie on the path of every input, kept apart so that a star need not copy flows."""
    type: str = ""
    tree: exp.Expr | None = None
    """The expression that makes it; None for a table's own column."""
    spelled: exp.Identifier | None = None
    members: tuple[Field, ...] = ()
    """The fields of a struct that the query built, or of those in such an array."""

    def member(self, name: str) -> Field:
        """A field of this struct. Where they cannot be told apart, it reads all that the struct does."""
        part = next((each for each in self.members if each.name == name), None)
        flow = flows.computed(part.traced() if part else self.flow)
        return Field(name, flow, self.via, tree=self.tree, members=part.members if part else ())

    def traced(self) -> Flow:
        return flows.merged([self.flow], self.via) if self.via else self.flow

    def renamed(self, name: str, lines: Lines = NO_LINES, spelled: exp.Identifier | None = None) -> Field:
        return Field(name, self.flow, self.via | lines, self.type, self.tree, spelled, self.members)


class Relation:
    __slots__ = ("_index", "branches", "fields", "rows", "scope", "starred", "table", "tree")

    def __init__(self, fields: list[Field], rows: Flow, tree: exp.Expr | None = None) -> None:
        self.fields = fields
        self.rows = rows
        self.tree = tree
        self.table = ""
        """The name, if this is a lasting table."""
        self.starred: tuple[str, ...] = ()
        """The lasting tables whose columns are all here."""
        self.scope: Scope | None = None
        """For a SELECT: its sources and joins."""
        self.branches: tuple[Relation, ...] = ()
        """The relations that a set operation, a pivot or an alias's column list is made from."""
        self._index: dict[str, Field] | None = None

    def named(self, name: str) -> Sequence[Field]:
        if self._index is None:
            self._index = {field.name: field for field in self.fields}
        if name not in self._index:
            return ()
        if len(self._index) == len(self.fields):
            return (self._index[name],)
        return [field for field in self.fields if field.name == name]

    def guesses(self, name: str) -> list[Field]:
        """What the name would be in each unexpanded star."""
        narrowed = ((flows.narrowed(star.flow, name), star.via) for star in self.named(ANY))
        return [Field(name, flow, via) for flow, via in narrowed if flow]

    def find(self, name: str) -> Field | None:
        found = self.named(name)
        return found[0] if found else one_of(self.guesses(name))

    @property
    def is_open(self) -> bool:
        return bool(self.named(ANY))

    def forget_columns(self) -> None:
        self.fields, self.rows, self._index = [], {}, None

    def with_fields(self, fields: list[Field]) -> Relation:
        relation = Relation(fields, self.rows)
        relation.branches = (self,)
        return relation


class LackingSchema(TableSchema, frozen=True):
    """A table whose columns are not all known, though some names are known not to be among them."""

    lacks: tuple[str, ...] = ()


def table_relation(name: str, schema: TableSchema | None, lines: Lines) -> Relation:
    fields = [
        Field(column.name, {Input(name, column.name, COPIED): NO_LINES}, NO_LINES, column.type)
        for column in (schema.columns if schema else ())
    ]
    if not fields or (schema and not schema.complete):
        lacks = schema.lacks if isinstance(schema, LackingSchema) else ()
        fields.append(Field(ANY, {Input(name, ANY, COPIED, skips=lacks): NO_LINES}))
    relation = Relation(fields, {flows.rows_of(name): lines})
    relation.table = name
    relation.starred = (name,)
    return relation


def unknown_relation(why: str, tables: Iterable[str], lines: Lines) -> Relation:
    """Its gap is marked as ambiguous, since it may stand for any table."""
    gap = {
        replace(each, ambiguous=not each.table): path for each, path in flows.gap(why, tables, lines).items()
    }
    return Relation([Field(ANY, gap)], gap)


def one_of(candidates: Sequence[Field]) -> Field | None:
    """The only candidate, or all of them marked as ambiguous."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    flow = flows.merged(field.traced() for field in candidates)
    same = all(field.flow.keys() == flow.keys() for field in candidates)
    return Field(candidates[0].name, flow if same else flows.doubted(flow))


def passed_on(fields: Sequence[Field], lines: Lines) -> list[Field]:
    """The fields as a star on these lines hands them on."""
    paths = {via: via | lines for via in {field.via for field in fields}}
    return [
        Field(field.name, field.flow, paths[field.via], field.type, field.tree, field.spelled, field.members)
        for field in fields
    ]


def by_position(fields: Sequence[Field], names: Sequence[str], lines: Lines) -> list[Field]:
    """The fields that fall on each name, where position alone decides."""
    stars = [index for index, field in enumerate(fields) if field.name == ANY]
    if not stars:
        return [field.renamed(name, lines) for name, field in zip(names, fields, strict=False)]
    head, tail = fields[: stars[0]], fields[stars[-1] + 1 :]
    middle = flows.merged(field.traced() for field in fields[stars[0] : stars[-1] + 1])
    unplaced = lost_position(middle, lines)
    placed = [*head, *[unplaced] * (len(names) - len(head) - len(tail)), *tail]
    return [field.renamed(name, lines) for name, field in zip(names, placed, strict=False)]


def lost_position(flow: Flow, lines: Lines) -> Field:
    """One of a star's columns, when it is not known which."""
    unexpanded = [source for source in flow if source.column == ANY and source.role is COPIED]
    if not unexpanded:
        return Field(ANY, flow)
    tables = list(dict.fromkeys(source.table for source in unexpanded))
    why = f"columns are matched by position, and those of {', '.join(tables)} are not known"
    rest = flows.doubted({source: path for source, path in flow.items() if source not in unexpanded})
    return Field(ANY, flows.merged([rest, flows.gap(why, tables, lines.union(*flow.values()))]))
