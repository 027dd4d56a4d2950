"""The filter context, and the marks that stand for columns and aggregates in unfinished SQL."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from graph.sql import unset_filter
from ingest.readers.power_bi import sql
from ingest.readers.power_bi.model import Relationship

COLUMN_MARK = re.compile("\x01([^\x03]*)\x03([^\x01]*)\x01")
AGGREGATE_MARK = re.compile("\x02(\\d+)\x02")


class Field(NamedTuple):
    table: str
    column: str = ""
    """Empty for the table as a whole."""

    @property
    def mark(self) -> str:
        return f"\x01{self.table}\x03{self.column}\x01"

    def covers(self, other: "Field") -> bool:
        return self.table == other.table and self.column in ("", other.column)


def fields_in(*terms: str) -> tuple[Field, ...]:
    return tuple(dict.fromkeys(Field(*each) for term in terms for each in COLUMN_MARK.findall(term)))


class Filter(NamedTuple):
    term: str
    targets: tuple[Field, ...]
    """It applies wherever a filter on one of these reaches. With none it applies everywhere."""
    expanded: bool = False
    """It is on a whole table, and so also filters the tables which that one looks up."""
    offered: bool = False

    @classmethod
    def of(cls, term: str) -> "Filter":
        return cls(term, fields_in(term))

    @classmethod
    def offer(cls, term: str) -> "Filter":
        """A filter that a viewer can set, but that is not set in the file."""
        return cls(unset_filter(f"{term} IS NULL"), fields_in(term), offered=True)


class Context(NamedTuple):
    filters: tuple[Filter, ...] = ()
    groups: tuple[Filter, ...] = ()
    links: tuple[Relationship, ...] = ()
    """Relationships that replace the model's own between the same tables."""

    def plus(self, *filters: Filter) -> "Context":
        return self._replace(filters=tuple(dict.fromkeys([*self.filters, *filters])))

    def only(self, keep: Callable[[Field], bool], groups_only: bool = False) -> "Context":
        def kept(items: tuple[Filter, ...]) -> tuple[Filter, ...]:
            return tuple(each for each in items if not each.targets or any(map(keep, each.targets)))

        return Context(self.filters if groups_only else kept(self.filters), kept(self.groups), self.links)

    def without(self, cleared: Iterable[Field]) -> "Context":
        fields = tuple(cleared)
        return self.only(lambda target: not any(each.covers(target) for each in fields))

    def merged(self, other: "Context") -> "Context":
        return self.plus(*other.filters)._replace(groups=tuple(dict.fromkeys(self.groups + other.groups)))


class Aggregate(NamedTuple):
    call: str
    table: str
    """The table whose rows it runs over."""
    context: Context


Clearing = Callable[[Context], Context]


@dataclass(frozen=True)
class TableValue:
    """What a table expression gives: rows of one of the model's tables, in a context."""

    table: str
    context: Context
    columns: Mapping[str, str] = field(default_factory=dict)
    """Terms by lower-case name."""
    whole: bool = False
    """It has all of the table's columns too."""
    distinct: bool = False
    own: tuple[Filter, ...] = ()
    """The filters that the expression added to the context."""
    clears: tuple[Clearing, ...] = ()
    """What it takes out of the context when it is used as a filter."""

    def where(self, term: str) -> "TableValue":
        added = Filter(term, (Field(self.table),) if self.whole else self.fields, expanded=self.whole)
        return replace(self, context=self.context.plus(added), own=(*self.own, added))

    @property
    def fields(self) -> tuple[Field, ...]:
        return fields_in(*self.columns.values())

    @property
    def current_row(self) -> Filter:
        """What a measure is filtered by when it is evaluated for one of these rows."""
        if self.whole:
            return Filter(sql.opaque("dax", "current_row", [sql.literal(self.table)]), (Field(self.table),))
        return Filter.of(sql.opaque("dax", "current_row", (each.mark for each in self.fields)))


Value = str | TableValue


class Scope(NamedTuple):
    context: Context = Context()
    table: str = ""
    """Where the formula is defined."""
    rows: tuple[TableValue, ...] = ()
    """The row contexts, innermost last."""
    variables: Mapping[str, Callable[["Scope"], Value]] = {}
    selected_measure: Callable[[Context], str] | None = None

    def over(self, table: TableValue) -> "Scope":
        return self._replace(rows=(*self.rows, table))

    def transitioned(self) -> "Scope":
        current = (each.current_row for each in self.rows if each.whole or each.fields)
        return self._replace(context=self.context.plus(*current), rows=())
