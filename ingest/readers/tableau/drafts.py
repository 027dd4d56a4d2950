"""What one tile's SELECTs share: its dialect, CTEs and table aliases, and what was learnt on the way."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import ErrorLevel, exp

from graph.core.facts import Formula
from graph.sql import redact
from ingest.readers.shared.sql_trees import alias_for, identifier
from ingest.readers.shared.tiles import CannotLower
from ingest.readers.tableau import formulas
from ingest.readers.tableau.sources import DataSource
from ingest.readers.tableau.terms import PARAMETERS
from ingest.readers.tableau.workbooks import Workbook

MAX_TERMS = 100_000
MAX_DEPTH = 150
"""Both count a tile's formulas with every calculated field written out."""
MAX_WORKBOOK_TERMS = 2_000_000
_CHARACTERS_IN_A_TERM = 50


class Draft:
    def __init__(self, workbook: Workbook, primary: DataSource) -> None:
        self.workbook = workbook
        self.primary = primary
        self.dialect = primary.connection.dialect
        self.sources: dict[str, DataSource] = {}
        self.formulas: dict[tuple[str, str], Formula] = {}
        self.unread: dict[str, None] = {}
        self.approximate = False
        self._aliases: dict[object, exp.Identifier] = {}
        self._ctes: dict[str, exp.Identifier] = {}
        self._terms = self._depth = 0

    def name(self, text: str) -> exp.Identifier:
        return identifier(text, self.dialect)

    def alias(self, key: object, label: str) -> exp.Identifier:
        if key not in self._aliases:
            taken = {each.name for each in self._aliases.values()}
            self._aliases[key] = alias_for(label, taken, self.dialect)
        return self._aliases[key].copy()

    def cte(self, label: str, text: str) -> exp.Identifier:
        """Adds a CTE as text, so that custom SQL stays as its author wrote it."""
        if text not in self._ctes:
            self.spend_on(text)
            self._ctes[text] = self.alias(text, label)
        return self._ctes[text].copy()

    def sql(self, node: exp.Expr) -> str:
        return node.sql(self.dialect, copy=False, pretty=True, unsupported_level=ErrorLevel.IGNORE)

    def whole(self, select: exp.Expr) -> str:
        ctes = [f"{name.sql(self.dialect)} AS (\n{text}\n)" for text, name in self._ctes.items()]
        return ("WITH " + ", ".join(ctes) + "\n" if ctes else "") + self.sql(select)

    def note(self, sentence: str) -> None:
        self.unread[sentence] = None

    def cite(self, name: str, source: DataSource) -> None:
        if (source.name, name) not in self.formulas and (text := source.formula(name)):
            shown = formulas.with_captions(text, lambda field: self.workbook.caption(field, source))
            caption = source.caption(name) + (" (parameter)" if source.name == PARAMETERS else "")
            self.formulas[source.name, name] = Formula(caption, redact(shown))

    def spend(self, terms: int) -> None:
        self._terms += terms
        self.workbook.terms_written += terms
        if self._terms > MAX_TERMS:
            raise CannotLower(f"its formulas expand to over {MAX_TERMS:,} terms")
        if self.workbook.terms_written > MAX_WORKBOOK_TERMS:
            raise CannotLower(f"its workbook's formulas expand to over {MAX_WORKBOOK_TERMS:,} terms")

    def spend_on(self, text: str) -> None:
        self.spend(len(text) // _CHARACTERS_IN_A_TERM)

    @contextmanager
    def step(self) -> Iterator[None]:
        self.spend(1)
        if self._depth >= MAX_DEPTH:
            raise CannotLower(f"its formulas are nested over {MAX_DEPTH} levels deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
