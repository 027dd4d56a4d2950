"""Tells which known tile sent a query. BI tools rewrite their SQL, so equal text is only one of the signs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graph.core.names import Kind, kind_of
from graph.core.sql_types import ROWS, Resolution
from graph.project.resolving import inputs_of
from graph.project.tables import Table
from ingest.readers.query_history.shapes import blanked, shape_of
from ingest.usage.executed import WORDS, Executed
from ingest.usage.known import Known, Pair

_AGGREGATE = re.compile(r"\b(sum|count|avg|min|max|median|stddev|count_if|countif|approx_\w+) ?\(")
_ROW_LIMIT = re.compile(r" limit 0( offset 0)?$")


class _Tile(NamedTuple):
    key: str
    tool: str
    words: str
    aggregates: frozenset[str]
    columns: frozenset[Pair]


class Tiles:
    def __init__(self, known: Known) -> None:
        self._known = known
        self._reading: dict[frozenset[str], list[_Tile]] = defaultdict(list)
        self._columns_by_tool: dict[str, set[Pair]] = defaultdict(set)
        for key, table in known.tables.items():
            if kind_of(key) == Kind.TILE and table.steps:
                pairs = known.inlined(key)
                tables = frozenset(source for source, _ in pairs if not known.is_inlined(source))
                parts = [known.tables[each] for each in sorted({key} | {target for _, target in pairs})]
                tile = self._describe(table, parts, tables)
                self._reading[tables].append(tile)
                if tile.tool:
                    self._columns_by_tool[tile.tool] |= tile.columns

    def may_have_sent(self, run: Executed) -> bool:
        return self._tables(run) in self._reading or _plain(run.query.asked.tool) in self._columns_by_tool

    def cover(self, run: Executed, resolution: Resolution) -> bool:
        """Whether its tool's tiles read all that it reads, as with an extract or a filter's choices."""
        columns = self._columns(resolution)
        return bool(columns) and columns <= self._columns_by_tool.get(_plain(run.query.asked.tool), set())

    def senders(self, run: Executed, resolution: Resolution) -> list[str]:
        """The tiles that fit best. Each reads the same tables as the query."""
        words, tool = _words(run.sql.text), _plain(run.query.asked.tool)
        aggregates = frozenset(_AGGREGATE.findall(run.sql.text))
        columns = self._columns(resolution)
        tiles = [
            each for each in self._reading.get(self._tables(run), ()) if not tool or each.tool in ("", tool)
        ]
        alike = [each for each in tiles if each.aggregates == aggregates]

        def signs() -> Iterator[list[_Tile]]:
            yield [each for each in tiles if words == each.words]
            yield [each for each in alike if each.columns == columns and (tool or aggregates)]
            if tool:
                # The tool wraps the tile's SQL, leaves out a filter that is not set, or adds the viewer's.
                yield [each for each in tiles if f" {each.words} " in f" {words} "]
                yield [each for each in alike if columns and columns <= each.columns]
                yield [each for each in alike if each.columns and each.columns <= columns]

        return [each.key for each in next(filter(None, signs()), [])]

    def _columns(self, resolution: Resolution) -> frozenset[Pair]:
        read = (each for write in resolution.writes for each in inputs_of(write))
        return frozenset((self._known.key(each.table), each.column) for each in read if each.column != ROWS)

    def _tables(self, run: Executed) -> frozenset[str]:
        return frozenset(map(self._known.key, run.outline.needs))

    def _describe(self, tile: Table, parts: list[Table], tables: frozenset[str]) -> _Tile:
        read = (
            (self._known.project.grouping.key(each.table), each.column)
            for part in parts
            for writes in part.writes.values()
            for write in writes
            for each in inputs_of(write)
        )
        said = dict(pair for held in tile.declarations for pair in held.fact.properties)
        return _Tile(
            tile.key,
            _plain(said.get("tool", "")),
            _words(_shapes([tile])),
            frozenset(_AGGREGATE.findall(_shapes(parts))),
            frozenset(pair for pair in read if pair[0] in tables and pair[1] != ROWS),
        )


def _shapes(tables: Iterable[Table]) -> str:
    written = (step.statement.sql for table in tables for step in table.steps)
    return "\n".join(shape_of(blanked(sql.text, sql.dialect)) for sql in written)


def _words(shape: str) -> str:
    """Without quoting, and without the limit that a tool adds."""
    return _ROW_LIMIT.sub("", " ".join(WORDS.findall(shape.replace("*", " all "))))


def _plain(tool: str) -> str:
    return "".join(WORDS.findall(tool.lower())).replace("_", "")
