"""What a table or a model would be with a fault of its data put right."""

from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from graph.compose.columns import applied
from graph.sql import traits


class Repair(Protocol):
    @property
    def node(self) -> str: ...

    def of(self, table: exp.Table, dialect: str) -> exp.Select:
        """The repaired rows, with the table's own columns."""


@dataclass(frozen=True)
class WithoutRepeats:
    node: str
    key: tuple[exp.Column, ...]
    """Empty for the whole row."""
    order: tuple[exp.Column, ...] = ()
    """Chooses the row to keep."""
    descending: bool = False
    nulls_are_equal: bool = False
    """If not, rows with a null in the key all stay."""

    def of(self, table: exp.Table, dialect: str) -> exp.Select:
        if not self.key:
            return exp.select("*").from_(table).distinct()
        key = [each.copy() for each in self.key]
        order = [exp.Ordered(this=each.copy(), desc=self.descending) for each in self.order or self.key]
        unkeyed = (
            exp.false() if self.nulls_are_equal else exp.or_(*(each.is_(exp.null()) for each in self.key))
        )
        rows = exp.select("*").from_(table)
        if not traits(dialect).no_qualify:
            number = exp.Window(this=exp.RowNumber(), partition_by=key, order=exp.Order(expressions=order))
            return rows.qualify(exp.or_(number.eq(1), unkeyed))
        once = rows.where(exp.not_(unkeyed)).distinct(*key).order_by(*(each.copy() for each in key), *order)
        both = exp.union(exp.Subquery(this=once), rows.where(unkeyed), distinct=False)
        return exp.select("*").from_(both.subquery("once"))


@dataclass(frozen=True)
class WithoutRows:
    node: str
    condition: exp.Expr
    """True of the rows to leave out. It may call the table `t`."""

    def of(self, table: exp.Table, dialect: str) -> exp.Select:
        is_kept = exp.case().when(self.condition, "0").else_("1").eq(1)
        return exp.select("*").from_(exp.alias_(table, "t", table=True)).where(is_kept)


@dataclass(frozen=True)
class WithColumn:
    """One column is computed otherwise."""

    node: str
    column: exp.Column
    template: exp.Expr
    names: tuple[exp.Column, ...] = ()
    """All of the table's columns, for a warehouse with no `* REPLACE`."""

    def of(self, table: exp.Table, dialect: str) -> exp.Select:
        made = exp.alias_(applied(self.template, self.column), self.column.this)
        if not self.names:
            return exp.select(exp.Star(replace=[made])).from_(table)
        own = self.column.name.lower()
        return exp.select(*(made if each.name.lower() == own else each for each in self.names)).from_(table)


def closed_at_the_next(key: list[exp.Column], start: exp.Column, end: exp.Column) -> exp.Expr:
    """A version's end, made no later than the start of its key's next version."""
    order = exp.Order(expressions=[exp.Ordered(this=start.copy()), exp.Ordered(this=end.copy())])
    following = exp.Window(
        this=exp.Lead(this=start.copy()), partition_by=[e.copy() for e in key], order=order
    )
    overlaps = exp.or_(end.is_(exp.null()), end > following)
    return exp.case().when(overlaps, exp.Coalesce(this=following.copy(), expressions=[end.copy()])).else_(end)
