"""A column's values. One that a query only passes on or renames stays the same object."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING

from sqlglot import exp

from graph.core.sql_types import ColumnDef
from graph.sql.bind.relation import Field

if TYPE_CHECKING:
    from graph.sql.meaning.rowsets import Rowset, StoredTable
    from graph.sql.meaning.selects import FromItem, Select

_LONGEST_LOGIC = 120


def digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def shortened(text: str) -> str:
    """Long text gives way to its digest. Only length decides, so it does not matter where a CTE ends."""
    return text if len(text) <= _LONGEST_LOGIC else digest(text)


def without_database(table: str) -> str:
    return table if ":" in table or table.count(".") < 2 else ".".join(table.split(".")[-2:])


class Value:
    name = ""
    """What it was first called."""
    logic = ""
    """How it is computed, in a form that no layout or alias changes."""
    inputs: Sequence[Value] = ()
    rowsets: Sequence[Rowset] = ()
    """Those whose rows it depends on, apart from its own."""


class Stored(Value):
    """A column of a lasting table."""

    def __init__(self, table: StoredTable, column: ColumnDef) -> None:
        self.table = table
        self.column = column
        self.name = column.name
        self.logic = f"{table.short_name}.{column.name}"


class Computed(Value):
    def __init__(self, select: Select, tree: exp.Expr) -> None:
        self.select = select
        self.tree = tree
        self.inputs: list[Value] = []
        self.rowsets: list[Rowset] = []
        self.parts: list[exp.Expr] = []
        """Its operators and calls, less those inside subqueries."""
        self.aggregates = self.windowed = self.multiplies = False
        self.volatile = False
        """Equal inputs need not give equal results."""


class Carried(Value):
    """Another value, in a place where not all that is true of it still holds."""

    def __init__(self, inner: Value) -> None:
        self.inner = inner
        self.inputs = (inner,)
        self.name = inner.name
        self.logic = inner.logic


class Joined(Carried):
    """A value from one side of a join."""

    def __init__(self, inner: Value, reading: FromItem) -> None:
        super().__init__(inner)
        self.reading = reading
        if reading.repeat:
            self.logic = shortened(f"{inner.logic}#{reading.repeat}")


class Outer(Carried):
    """A value from the enclosing query, so the same for all of a subquery's rows."""

    def __init__(self, inner: Value, select: Select) -> None:
        super().__init__(inner)
        self.select = select
        self.logic = shortened(f"^{inner.logic}")


class Subtotalled(Carried):
    """A key of ROLLUP, CUBE or GROUPING SETS, which is null in the rows of totals."""


class Declared(Carried):
    """A value put into a column that has a definition of its own."""

    def __init__(self, inner: Value, column: ColumnDef) -> None:
        super().__init__(inner)
        self.column = column


class Stacked(Value):
    """One of several values, depending on the row: a union's column, or one written more than once."""

    def __init__(self, name: str, branches: Sequence[tuple[Rowset, Value]], complete: bool = True) -> None:
        self.name = name
        self.branches = branches
        self.complete = complete
        """False where some rows get none of them."""
        self.inputs = [value for _, value in branches]
        self.logic = shortened(f"stack({','.join(value.logic for value in self.inputs)})")


class Opaque(Value):
    """A value known only by its lineage, and by what it may have been made from."""

    def __init__(self, field: Field, inputs: Sequence[Value] = (), label: str = "") -> None:
        self.name = field.name
        self.type = field.type
        self.flow = field.flow
        self.inputs = inputs
        read = sorted({f"{without_database(each.table)}.{each.column}" for each in field.flow if each.table})
        made = [each.logic for each in inputs] or read or [field.name]
        self.logic = shortened(f"?{label}({','.join(made)})")


def origin(value: Value) -> Value:
    while isinstance(value, Carried):
        value = value.inner
    return value
