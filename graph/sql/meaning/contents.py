"""What a table holds after the statements that loaded it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from graph.core.sql_types import ANY, ColumnDef, TableSchema
from graph.sql.bind.relation import Field
from graph.sql.meaning.rowsets import Rowset
from graph.sql.meaning.values import Declared, Opaque, Stacked, Value
from graph.sql.statements.loads import How, Load


class PlannedLoad(NamedTuple):
    how: How
    rowset: Rowset
    columns: Sequence[tuple[str, Value]]
    by_position: bool


def planned_load(load: Load, rowset: Rowset) -> PlannedLoad:
    fields = load.source.fields if load.source else []
    columns = []
    for index, placed in enumerate(load.placed):
        if index >= len(fields) or fields[index].flow is not placed.flow:
            index = next((at for at, each in enumerate(fields) if each.flow is placed.flow), -1)
        columns.append((placed.name, rowset.values[index] if index >= 0 else Opaque(placed)))
    return PlannedLoad(load.how, rowset, columns, load.by_position)


class Contents(Rowset):
    def __init__(
        self, steps: Sequence[PlannedLoad], fields: Sequence[Field], declared: TableSchema, whole: bool
    ) -> None:
        """`whole` says that it holds no rows but those that the steps put there."""
        self.steps = steps
        self.declared = declared
        self.inputs = [each.rowset for each in steps]
        self.whole = whole and all(each.how is not How.UNKNOWN for each in steps)
        self.adding = [each for each in steps if each.how in (How.REPLACE, How.APPEND, How.MERGE)]
        defined = {column.name: column for column in declared.columns}
        self.names = [field.name for field in fields]
        given = dict(steps[0].columns) if len(steps) == 1 and self.only_load and not defined else {}
        self.values = [given.get(each.name) or self._column(each, defined.get(each.name)) for each in fields]

    @cached_property
    def _written(self) -> dict[str, list[tuple[Rowset, Value]]]:
        written: dict[str, list[tuple[Rowset, Value]]] = {}
        for each in self.steps:
            for name, value in each.columns:
                written.setdefault(name, []).append((each.rowset, value))
        return written

    @cached_property
    def only_load(self) -> PlannedLoad | None:
        """The query that gave all the rows, if one did."""
        once = self.whole and len(self.adding) == 1 and self.adding[0].how is not How.MERGE
        return self.adding[0] if once else None

    def guess(self, name: str) -> Value | None:
        found = [(rowset, value) for rowset, _ in self._written.get(ANY, ()) if (value := rowset.get(name))]
        return self._one_of(name, found) if found else None

    def _column(self, field: Field, defined: ColumnDef | None) -> Value:
        written = self._written.get(field.name)
        value = self._one_of(field.name, written) if written else Opaque(field)
        return Declared(value, defined) if defined else value

    def _one_of(self, name: str, written: list[tuple[Rowset, Value]]) -> Value:
        if len(written) == 1 and self.only_load and written[0][0] is self.only_load.rowset:
            return written[0][1]
        giving = {rowset for rowset, _ in written}
        value = Stacked(name, written, self.whole and all(each.rowset in giving for each in self.adding))
        if len({each.logic for _, each in written}) == 1:
            value.logic = written[0][1].logic
        return value
