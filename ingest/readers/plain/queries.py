"""The BI queries file: one row for each tile."""

import unicodedata

from graph.core.facts import Declaration, Placement, Statement
from graph.core.names import Kind, prefixed
from graph.core.sql_types import Defaults, Sql
from graph.sql import detect_dialect, dialect_named
from ingest.readers.plain.numbers import Numbers
from ingest.readers.plain.table import Row, Table
from ingest.readers.shared.reading import Options, Reading


def add_tiles(table: Table, path: str, reading: Reading, options: Options) -> None:
    table.for_each_row(_Tiles(table, path, reading, options).add)


class _Tiles:
    def __init__(self, table: Table, path: str, reading: Reading, options: Options) -> None:
        self.table = table
        self.path = path
        self.reading = reading
        self.numbers = Numbers(table, "views")
        self.usual_dialect = options.dialect or self._detected_dialect()
        declared = [fact for fact in reading.facts if isinstance(fact, Declaration)]
        # References ignore letter case, so "Sales" and "SALES" have to be one dashboard.
        self.taken = {fact.name.lower() for fact in declared}
        self.boards = {fact.title.lower(): fact.title for fact in declared if fact.kind is Kind.DASHBOARD}
        self.repeats: dict[tuple[str, str], int] = {}

    def add(self, row: Row) -> None:
        board, title = _title(row.required("dashboard")), _title(row.required("tile"))
        board = self.boards.setdefault(board.lower(), board)
        dashboard, tile = prefixed(Kind.DASHBOARD, board), self._unused_name(board, title)
        tool = (("tool", row["tool"]),) if row["tool"] else ()
        views = self.table.optional(row, "views", self.numbers.count)
        if dashboard.lower() not in self.taken:
            self.reading.facts.append(
                Declaration(
                    file=self.path,
                    line=row.line,
                    name=dashboard,
                    kind=Kind.DASHBOARD,
                    title=board,
                    properties=tool,
                )
            )
        self.taken |= {dashboard.lower(), tile.lower()}
        self.reading.facts += [
            Declaration(
                file=self.path,
                line=row.line,
                name=tile,
                kind=Kind.TILE,
                title=title,
                owners=_listed(row["owner"]),
                url=row["url"],
                metric=row["metric"],
                properties=tool + (() if views is None else (("views", str(views)),)),
            ),
            self._statement(row, tile),
            Placement(file=self.path, line=row.line, dashboard=dashboard, tile=tile, row=len(self.taken)),
        ]

    def _unused_name(self, board: str, title: str) -> str:
        """A repeated title is numbered ahead of the title, so that every name still ends in it."""
        name = prefixed(Kind.TILE, f"{board}/{title}")
        while name.lower() in self.taken:
            self.repeats[board, title] = number = self.repeats.get((board, title), 1) + 1
            name = prefixed(Kind.TILE, f"{board}/{number}/{title}")
        return name

    def _statement(self, row: Row, tile: str) -> Statement:
        dialect = dialect_named(row["dialect"]) if row["dialect"] else self.usual_dialect
        if dialect is None:
            dialect = self.usual_dialect
            self.table.fault(row, f"unknown dialect {row['dialect']!r}; read as {dialect or 'generic SQL'}")
        gap = "" if row["sql"] else "the tile's row has no SQL"
        if gap:
            self.table.fault(row, "'sql' is empty, so the tile cannot be traced")
        schemas = tuple(_identifier(schema) for schema in _listed(row["schema"]))
        sql = Sql(row["sql"], dialect, Defaults(_identifier(row["database"]), schemas), tile)
        return Statement(file=self.path, line=row.line, sql=sql, gap=gap)

    def _detected_dialect(self) -> str:
        texts = [row["sql"] for row in self.table.rows if not row["dialect"]]
        if not texts:
            return ""
        found = detect_dialect(texts)
        self.reading.notes.append(f"{self.path} is read as {found.dialect or 'generic SQL'}: {found.reason}.")
        return found.dialect


def _title(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _listed(cell: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell.replace(";", ",").split(",") if part.strip())


def _identifier(cell: str) -> str:
    return cell.strip('"`[]').lower()
