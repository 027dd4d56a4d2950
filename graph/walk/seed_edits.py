"""What an edit to a seed changed, without the values of any column that is tagged."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from graph.core.digests import digest
from graph.core.facts import Seed
from graph.core.results import ChangeKind
from graph.core.seeds import (
    Row,
    changed_columns,
    is_held,
    is_same,
    is_same_file,
    names_of,
    retyped,
    rows_of,
    types_of,
)
from graph.core.sql_types import ANY
from graph.core.words import listed
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.tags.spread import Tagged, tagged_in, with_inputs
from graph.tags.stored import all_tagged

HIDDEN = "(hidden)"


class SeedEdit(NamedTuple):
    kind: ChangeKind
    summary: str
    file: str
    diff: list[str]


class SeedEdits:
    def __init__(self, graph: StoredGraph, specs: Sequence[NodeSpec]) -> None:
        self._graph, self._specs = graph, [spec for spec in specs if spec.seed]
        self._seeds = graph.seeds(spec.seed for spec in self._specs)
        self._held = {id for id, seed in self._seeds.items() if is_held(seed)}
        self._logic: dict[tuple[str, str], str] = {}

    def logic(self, spec: NodeSpec, columns: list[str] | None) -> str:
        """Equal for two versions that give the path the same rows."""
        if (spec.key, spec.seed) not in self._logic:
            seed = self._seeds[spec.seed]
            names = sorted(name for name in names_of(seed) if columns is None or name in columns)
            types = sorted(pair for pair in types_of(seed).items() if columns is None or pair[0] in columns)
            rows = [names, sorted(rows_of(seed, names).items())] if spec.seed in self._held else None
            self._logic[spec.key, spec.seed] = digest([rows or seed.digest or seed.checksums, types])
        return self._logic[spec.key, spec.seed]

    def between(self, before: NodeSpec, after: NodeSpec, columns: list[str] | None) -> SeedEdit | None:
        if not (before.seed and after.seed):
            return None
        old, new = self._seeds[before.seed], self._seeds[after.seed]
        if is_same(old, new):
            return None
        names = retyped(old, new)
        diff = [f"--- {old.file}", f"+++ {new.file}"]
        for sign, types in (("-", types_of(old)), ("+", types_of(new))):
            diff += [f"{sign}column_types: {name} {types.get(name, 'is inferred')}" for name in names]
        if is_same_file(old, new):
            on_path = columns is None or not set(names).isdisjoint(columns)
            what = f"the type of {listed(names, most=3)}"
        elif {before.seed, after.seed} <= self._held:
            on_path = self.logic(before, columns) != self.logic(after, columns)
            names += [*changed_columns(old, new), *sorted({*names_of(old)} ^ {*names_of(new)})]
            what = listed(list(dict.fromkeys(names)) or ["the order of its columns"], most=3)
            if len(old.rows) != len(new.rows):
                what = f"its rows, from {len(old.rows):,} to {len(new.rows):,}"
            diff += _row_diff(old, new, self._shown(after.key))
        else:
            on_path, what = True, "its file. Its rows are not kept, so any of them may differ"
            for sign, seed in (("-", old), ("+", new)):
                diff.append(f"{sign}version {(seed.digest or digest(seed.checksums))[:12]}")
        if on_path:
            return SeedEdit(ChangeKind.LOGIC, f"Changed {what}.", new.file, diff)
        return SeedEdit(ChangeKind.OTHER_COLUMN, f"Changed only {what}, off this path.", new.file, diff)

    def _shown(self, key: str) -> set[str]:
        """A column that is gone today may have been renamed to one that is tagged, so it is hidden too."""
        today = self._today.node(key)
        tagged = {each.column for each in self._tagged if each.key == key}
        if not today or ANY in tagged:
            return set()
        return {column.name for column in today.columns} - tagged

    @cached_property
    def _today(self) -> StoredGraph:
        return StoredGraph(build=self._graph.build)

    @cached_property
    def _tagged(self) -> set[Tagged]:
        now, then = (with_inputs(each, all_tagged(each)) for each in (self._today, self._graph))
        return {*now, *then, *tagged_in(self._specs)}


def _row_diff(old: Seed, new: Seed, shown: set[str]) -> list[str]:
    was, now = names_of(old), names_of(new)
    shared = [name for name in now if name in was]
    before, after = rows_of(old, shared), rows_of(new, shared)
    lines = [f" {_line(now)}"] if was == now else [f"-{_line(was)}", f"+{_line(now)}"]
    rows = [
        (sign, _masked(row, shared, shown))
        for sign, only in (("-", before - after), ("+", after - before))
        for row in only.elements()
    ]
    # By the first column, the likely key, and after masking, so that the order tells of no hidden value.
    rows.sort(key=lambda each: (each[1][:1], each[0] == "+", each[1]))
    if rows and shared != now:
        lines.append(f" {_line(shared)}")
    return lines + [f"{sign}{_line(row)}" for sign, row in rows]


def _masked(row: Row, names: list[str], shown: set[str]) -> Row:
    return tuple(cell if name in shown else HIDDEN for name, cell in zip(names, row, strict=True))


def _line(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(cell.replace("\n", "\\n") for cell in cells)
    return text.getvalue()
