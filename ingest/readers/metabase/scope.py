"""The tables that one stage reads, and the column that each field reference means."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from ingest.readers.metabase import temporal
from ingest.readers.metabase.exports import Json
from ingest.readers.metabase.mbql import Clause
from ingest.readers.metabase.metadata import Metadata
from ingest.readers.shared.sql_trees import alias_for, binary, identifier, unknown


@dataclass(frozen=True)
class Column:
    """A column of a table or of a stage's result, with all that a later reference may know it by."""

    name: str
    field_id: Any = None
    join_alias: str | None = None
    source_field: Any = None
    """The foreign key through which it was reached."""
    unit: str | None = None
    other_names: tuple[str, ...] = ()
    details: Json = field(default_factory=dict)
    """Metabase's metadata on its field."""


@dataclass(frozen=True)
class Relation:
    table: exp.Table
    columns: tuple[Column, ...]
    open: bool = False
    """It may have further columns, which can only be asked for by name."""
    stored: bool = False
    """A warehouse table, not a query's result."""


@dataclass(frozen=True)
class Source:
    relation: Relation
    alias: exp.Identifier
    join_alias: str | None = None

    def as_table(self) -> exp.Table:
        table = self.relation.table.copy()
        if (table.name, table.this.quoted) != (self.alias.name, self.alias.quoted):
            table.set("alias", exp.TableAlias(this=self.alias.copy()))
        return table


Found = tuple[exp.Expr, Column]


class Scope:
    def __init__(
        self, first: Relation, metadata: Metadata, dialect: str, table: Callable[[Any], Relation]
    ) -> None:
        self.metadata = metadata
        self.dialect = dialect
        self.joins: list[exp.Join] = []
        self._table = table
        self._aliases: set[str] = set()
        self._implicit: dict[tuple[Any, ...], Source] = {}
        self.first = self._source(first, first.table.name)
        self.joined: dict[str | None, Source] = {}

    def add(self, relation: Relation, join_alias: str) -> Source:
        self.joined[join_alias] = self._source(relation, join_alias or relation.table.name, join_alias)
        return self.joined[join_alias]

    def everything_in(self, source: Source) -> Iterator[Found]:
        if source.relation.open:
            yield exp.Column(this=exp.Star(), table=source.alias.copy()), Column("*")
            return
        for column in source.relation.columns:
            if column.details.get("visibility_type") not in ("sensitive", "retired"):
                yield self._read(source, column)

    def known_in(self, source: Source) -> list[Column]:
        return [self._read(source, column)[1] for column in source.relation.columns]

    def find(self, reference: Clause) -> Found:
        """The column before any bucketing that the reference asks for."""
        key, options = reference.args[0], reference.options
        source = self.joined.get(options.get("join-alias") or None, self.first)
        column = self._column_of(source, reference)
        if "source-field" in options and (column is None or column.source_field != options["source-field"]):
            if through_key := self._implicit_join(reference):
                source, column = through_key, self._column_of(through_key, reference)
                column = column and self._reached_by_key(column, source, options["source-field"])
            elif source.relation.stored:
                column = None
        elif column is None and not options.get("join-alias"):
            others = ((each, self._column_of(each, reference)) for each in self.joined.values())
            source, column = next((pair for pair in others if pair[1]), (source, None))
        if column is None:
            why = f"Metabase's field {key} is not found; add or refresh the database's metadata"
            return unknown(why), Column(f"field_{key}", key)
        return self._read(source, column)

    def _source(self, relation: Relation, label: str, join_alias: str | None = None) -> Source:
        alias = alias_for(label, self._aliases, self.dialect)
        self._aliases.add(alias.name)
        return Source(relation, alias, join_alias)

    def _column_of(self, source: Source, reference: Clause) -> Column | None:
        key, options, columns = reference.args[0], reference.options, source.relation.columns
        if isinstance(key, str):
            return _named(source.relation, key)
        inherited_alias = None if source.join_alias else options.get("join-alias")
        unit = options.get("temporal-unit") or options.get("inherited-temporal-unit")
        candidates = [column for column in columns if column.field_id == key]
        if candidates:
            return max(
                candidates,
                key=lambda each: (
                    each.source_field == options.get("source-field"),
                    each.join_alias == inherited_alias,
                    each.unit == unit,
                ),
            )
        details = self.metadata.fields.get(key)
        if details and source.relation.open and (column := _named(source.relation, details["name"])):
            return replace(column, field_id=key, details=details)
        return None

    def _reached_by_key(self, column: Column, source: Source, foreign_key: Any) -> Column:
        long_name = (
            f"{source.relation.table.name}__via__{self.metadata.fields[foreign_key]['name']}__{column.name}"
        )
        return replace(column, source_field=foreign_key, other_names=(long_name,))

    def _implicit_join(self, reference: Clause) -> Source | None:
        options = reference.options
        through = (
            options.get("source-field-name") or options["source-field"],
            options.get("source-field-join-alias"),
        )
        if through not in self._implicit:
            foreign_key = self.metadata.fields.get(options["source-field"], {})
            target = self.metadata.fields.get(foreign_key.get("fk_target_field_id"), {})
            if target.get("table_id") not in self.metadata.tables:
                return None
            relation = self._table(target["table_id"])
            ours, _ = self.find(Clause("field", through[:1], {"join-alias": through[1]}))
            source = self._source(relation, f"{relation.table.name} via {foreign_key['name']}")
            theirs, _ = self._read(source, Column(target["name"], details=target))
            self.joins.append(exp.Join(this=source.as_table(), side="LEFT", on=binary(exp.EQ, ours, theirs)))
            self._implicit[through] = source
        return self._implicit[through]

    def _read(self, source: Source, column: Column) -> Found:
        value: exp.Expr = exp.Column(this=identifier(column.name, self.dialect), table=source.alias.copy())
        if source.relation.stored:
            value = self._as_metabase_reads_it(value, column.details)
        if source.join_alias:
            prefixed = tuple(f"{source.join_alias}__{name}" for name in (column.name, *column.other_names))
            column = replace(column, join_alias=source.join_alias, other_names=prefixed)
        return value, column

    def _as_metabase_reads_it(self, value: exp.Expr, details: Json) -> exp.Expr:
        """A field can be part of a struct or of a JSON column, or be coerced to a time."""
        if path := details.get("nfc_path"):
            value.set("this", identifier(path[0], self.dialect))
            if details.get("parent_id"):
                members = (identifier(name, self.dialect) for name in (*path[1:], details["name"]))
                value = exp.Dot.build([value, *members])
            else:
                keys = [
                    exp.JSONPathRoot(),
                    *(exp.JSONPathKey(this=re.sub("['\"\\\\]", "", str(key))) for key in path[1:]),
                ]
                value = exp.JSONExtractScalar(this=value, expression=exp.JSONPath(expressions=keys))
        how = str(details.get("coercion_strategy") or "")
        return temporal.coerced(value, how) if how.endswith(("->Date", "->DateTime", "->Temporal")) else value


def _named(relation: Relation, name: str) -> Column | None:
    tests: tuple[Callable[[Column], bool], ...] = (
        lambda column: column.name == name,
        lambda column: name in column.other_names,
        lambda column: column.name.lower() == name.lower(),
    )
    matches = (column for test in tests for column in relation.columns if test(column))
    return next(matches, Column(name) if relation.open else None)
