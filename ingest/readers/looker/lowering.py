"""What is gathered while one tile, or one derived table, becomes SQL."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from graph.core.facts import Declaration, Formula, Statement
from ingest.readers.looker.projects import CONSTANT, Model
from ingest.readers.looker.syntax import MAX_SQL_CHARACTERS, Block
from ingest.readers.shared.sql_text import name_sql
from ingest.readers.shared.tiles import CannotLower, lowered, statement_of

MAX_REFERENCES = 20_000


@dataclass
class Lowering:
    model: Model
    variables: Mapping[str, str]
    """The user's values for user attributes and constants."""
    stored_name: Callable[[Model, Block], str]
    """Names the node of a persistent derived table."""
    tool: str = "Looker"
    prepare: Callable[[str], str] = str
    """Takes out of a field's SQL what only another tool writes."""
    ctes: dict[str, str] = field(default_factory=dict)
    views: set[str] = field(default_factory=set)
    formulas: list[Formula] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    approximate: bool = False
    period_column: str = ""
    deriving: list[str] = field(default_factory=list)
    _references: int = 0

    @property
    def dialect(self) -> str:
        return self.model.dialect

    def quoted(self, name: str) -> str:
        return name_sql(name, self.dialect)

    def bounded(self, sql: str) -> str:
        """Refuses SQL that is too long: fields built on fields can double it at each step."""
        self._references += 1
        if self._references > MAX_REFERENCES or len(sql) > MAX_SQL_CHARACTERS:
            limits = f"{MAX_REFERENCES:,} references or {MAX_SQL_CHARACTERS:,} characters"
            raise CannotLower(f"its fields expand to over {limits}")
        return sql

    def with_constants(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            known = self.variables.get(found[1], self.model.project.constants.get(found[1]))
            if known is None:
                raise CannotLower(f"no manifest defines the constant {found[1]}; give --var {found[1]}=VALUE")
            return self.bounded(known)

        while CONSTANT.search(text):
            text = self.bounded(CONSTANT.sub(value, text))
        return text

    def facts(self, node: Declaration, lower: Callable[[], str]) -> tuple[Declaration, Statement]:
        """The node with all that lowering it showed, and its SQL or why there is none."""
        sql, gap = lowered(lambda: self._whole(lower()), self.tool)
        measures = [formula.name for formula in self.formulas if formula.column]
        if sql:
            node = replace(
                node,
                metric=measures[0] if len(measures) == 1 else "",
                formulas=tuple(dict.fromkeys(self.formulas)),
                unread=tuple(dict.fromkeys(self.unread)),
                approximate=self.approximate,
                period_column=self.period_column,
            )
        gap = gap or "; ".join(dict.fromkeys(self.gaps))
        return node, statement_of(node, sql, self.dialect, self.model.defaults, gap)

    def _whole(self, select: str) -> str:
        ctes = ",\n".join(f"{self.quoted(name)} AS (\n{sql}\n)" for name, sql in self.ctes.items())
        return self.bounded(f"WITH {ctes}\n{select}" if ctes else select)
