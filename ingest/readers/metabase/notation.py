"""A card's summaries, custom columns and filters, as Metabase's expression editor writes them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from graph.core.facts import Formula
from ingest.readers.metabase.aggregations import SAVED
from ingest.readers.metabase.expressions import UNSET_FILTER
from ingest.readers.metabase.library import Library
from ingest.readers.metabase.mbql import Clause, Stage
from ingest.readers.metabase.selects import Result

_INFIX = ("+", "-", "*", "/", "=", "!=", "<", "<=", ">", ">=", "and", "or")
_SPELLINGS = {
    "count": "Count",
    "sum": "Sum",
    "avg": "Average",
    "min": "Min",
    "max": "Max",
    "median": "Median",
    "distinct": "Distinct",
    "share": "Share",
    "percentile": "Percentile",
    "offset": "Offset",
    "stddev": "StandardDeviation",
    "var": "Variance",
    "count-where": "CountIf",
    "sum-where": "SumIf",
    "distinct-where": "DistinctIf",
    "cum-count": "CumulativeCount",
    "cum-sum": "CumulativeSum",
    "time-interval": "interval",
    "regex-match-first": "regexExtract",
}
_DEFINED = (*SAVED, "segment")


class Notation:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._cited: list[tuple[str, Any]] = []

    def formulas(self, built: Sequence[tuple[Stage, Result]], metric: str) -> tuple[Formula, ...]:
        """`built` ends in the stage that the card shows. `metric` is the card's name, if it is one."""
        found: list[Formula] = []
        for stage, result in built:
            is_shown = stage is built[-1][0]
            for clause, column in zip(
                stage.aggregations, result.columns[len(stage.breakouts) :], strict=False
            ):
                name, text = self._summary(clause)
                name = metric if is_shown and metric else name
                found.append(Formula(name or column.name, text, column.name if is_shown and name else ""))
            found += self._others(stage)
        # The list grows as definitions cite further ones.
        for kind, key in self._cited:
            if saved := self._library.definition(kind, key):
                found.append(Formula(saved.name, self._definition(saved.stages[-1])))
                found += self._custom_columns(saved.stages[-1])
        unique: dict[tuple[str, str], Formula] = {}
        for each in found:
            unique.setdefault((each.name, each.text), each)
        return tuple(unique.values())

    def text(self, clause: Any, nested: bool = False) -> str:
        if not isinstance(clause, Clause):
            return json.dumps(clause, ensure_ascii=False, default=str)
        operator, args = clause.operator, clause.args
        if operator in ("field", "expression", *_DEFINED) and args:
            return f"[{self._name(clause)}]"
        if operator == "value" and args:
            return self.text(args[0])
        if operator in ("=", "!=") and len(args) > 2:
            operator = "in" if operator == "=" else "not-in"
        if operator in _INFIX:
            text = f" {operator.upper()} ".join(self.text(each, nested=True) for each in args)
            return f"({text})" if nested else text
        first, *rest = operator.split("-")
        name = _SPELLINGS.get(operator) or first + "".join(map(str.capitalize, rest))
        return f"{name}({', '.join(map(self.text, args))})"

    def _name(self, clause: Clause) -> str:
        key = clause.args[0]
        if clause.operator in _DEFINED:
            if (clause.operator, key) not in self._cited:
                self._cited.append((clause.operator, key))
            saved = self._library.definition(clause.operator, key)
            return saved.name if saved else f"{clause.operator} {key}"
        field = self._library.metadata.fields.get(key, {})
        name = str(field.get("display_name") or field.get("name") or key)
        return f"{alias} → {name}" if (alias := clause.options.get("join-alias")) else name

    def _summary(self, clause: Any) -> tuple[str, str]:
        """Its name, if somebody gave it one, and its definition."""
        if not isinstance(clause, Clause):
            return "", self.text(clause)
        if clause.operator in SAVED and (saved := self._library.definition(clause.operator, clause.args[0])):
            self._name(clause)
            return saved.name, self._definition(saved.stages[-1])
        return str(clause.options.get("display-name") or ""), self.text(clause)

    def _definition(self, stage: Stage) -> str:
        condition = " AND ".join(self.text(each, len(stage.filters) > 1) for each in stage.filters)
        return " where ".join(filter(None, [*map(self.text, stage.aggregations[:1]), condition]))

    def _custom_columns(self, stage: Stage) -> Iterator[Formula]:
        return (Formula(str(name), self.text(clause)) for name, clause in stage.expressions.items())

    def _others(self, stage: Stage) -> Iterator[Formula]:
        yield from self._custom_columns(stage)
        for clause in stage.filters:
            if isinstance(clause, Clause) and clause.operator != UNSET_FILTER:
                yield Formula("Filter", self.text(clause))
