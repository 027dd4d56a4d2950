"""What a written table really uses, and which of its columns each part of the SQL can affect."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from sqlglot import exp

from graph.sql.meaning.contents import Contents
from graph.sql.meaning.direction import is_anti_join
from graph.sql.meaning.grain import matches
from graph.sql.meaning.joins import FromItem, JoinKind, Link
from graph.sql.meaning.memo import remembered
from graph.sql.meaning.nulls import is_padded
from graph.sql.meaning.rowsets import Rowset, SetOperation, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Stored, Value

Part = Value | Rowset
Wanted = TypeVar("Wanted")

_ROWS = -1
"""As a mask of columns: all of them."""


class Reach:
    def __init__(self, result: Contents, table: str, dialect: str) -> None:
        self.result = result
        self.table = table
        self.dialect = dialect
        self.readers: dict[Part, list[Part]] = {result: []}
        """Every part in use, with those that use it."""
        self.readers.update({each: [] for each in result.values})
        pending = [each for each in self.readers if type(each) is not Stored]
        while pending:
            part = pending.pop()
            for needed in _needs(part):
                if needed not in self.readers:
                    self.readers[needed] = []
                    pending.append(needed)
                self.readers[needed].append(part)
        self._masks: dict[Part, int] = {result: _ROWS}

    def each(self, kind: type[Wanted]) -> list[Wanted]:
        """The values or rowsets of one class that are in use."""
        return self._by_class.get(kind, [])

    def expressions(self, *kinds: type) -> Iterator[tuple[Computed, Any]]:
        """The operators and calls of these classes that are in use, each with its value."""
        for kind, found in self._by_operator.items():
            if issubclass(kind, kinds):
                yield from found

    def columns(self, parts: Iterable[Part]) -> tuple[str, ...]:
        """The columns that depend on these parts; none if the rows do."""
        mask = 0
        for part in parts:
            mask |= self._mask(part)
        if mask == _ROWS:
            return ()
        return tuple(name for index, name in enumerate(self.result.names) if mask >> index & 1)

    def decides_rows(self, part: Part) -> bool:
        return self._mask(part) == _ROWS

    def _mask(self, part: Part) -> int:
        if part not in self._masks:
            mask = self._masks[part] = self._written.get(part, 0)
            for reader in self.readers.get(part, ()):
                if isinstance(part, Rowset) and isinstance(reader, Joined) and reader.reading.padded_by:
                    mask |= self._mask_past_join(reader, reader.reading.padded_by)
                else:
                    mask |= self._mask(reader)
            self._masks[part] = mask
        return self._masks[part]

    def _mask_past_join(self, value: Joined, link: Link) -> int:
        """Leaves out its use in the condition of its own join."""
        select = value.reading.select
        joining: list[Part] = [each.value for each in link.conditions]
        joining += (
            [select]
            if any(value in pair for pair in link.shared) and value not in (select.group or ())
            else []
        )
        mask = self._written.get(value, 0)
        for reader in self.readers[value]:
            mask |= 0 if reader in joining else self._mask(reader)
        return mask

    def matters(self, part: Part) -> bool:
        return self._mask(part) != 0

    @cached_property
    def _written(self) -> dict[Part, int]:
        masks: dict[Part, int] = {}
        for index, value in enumerate(self.result.values):
            masks[value] = masks.get(value, 0) | 1 << index
        return masks

    @cached_property
    def _by_class(self) -> dict[type, list[Any]]:
        found: dict[type, list[Any]] = {}
        for part in self.readers:
            found.setdefault(type(part), []).append(part)
        return found

    @cached_property
    def _by_operator(self) -> dict[type, list[tuple[Computed, exp.Expr]]]:
        found: dict[type, list[tuple[Computed, exp.Expr]]] = {}
        for value in self.each(Computed):
            for node in value.parts:
                found.setdefault(type(node), []).append((value, node))
        return found


def _needs(part: Part) -> Iterable[Part]:
    if isinstance(part, Joined):
        return (
            (part.inner, part.reading.rowset)
            if part.reading in _lookups(part.reading.select)
            else part.inputs
        )
    if isinstance(part, Computed) and part.rowsets:
        tested = {part.select.subquery(each.this) for each in part.parts if isinstance(each, exp.Exists)}
        given = [value for each in part.rowsets if each not in tested for value in each.values]
        return [*part.inputs, *part.rowsets, *given]
    if isinstance(part, Value):
        return part.inputs
    if isinstance(part, Select):
        return _select_needs(part)
    if isinstance(part, SetOperation) and not isinstance(part.tree, exp.Union):
        return [*part.inputs, *(value for each in part.inputs for value in each.values)]
    if isinstance(part, Unseen) and part.call:
        return [*part.inputs, part.call]
    return part.inputs


def _select_needs(select: Select) -> list[Part]:
    needs: list[Part] = [each.rowset for each in select.readings if each not in _lookups(select)]
    for link in select.links:
        needs += [value for pair in link.shared for value in pair]
        needs += [each.value for each in link.conditions]
    needs += [each.value for each in select.conditions]
    needs += [*select.others, *(select.group or ()), *(select.distinct_on or ())]
    if select.cuts or select.distinct_on:
        needs += select.order
    return needs + [each for each in select.own_values if each.multiplies]


@remembered
def _lookups(select: Select) -> set[FromItem]:
    """A LEFT JOIN to at most one row cannot change the rows, only the columns that it brings."""
    return {
        reading
        for link, found in matches(select).items()
        if link.kind is JoinKind.LEFT and found.to_one and not is_anti_join(link, select)
        for reading in link.right
        if is_padded(reading)
    }
