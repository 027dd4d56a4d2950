"""Filters of charts and of dashboards, in one form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.shared.loose_json import Json, mappings, non_blank, trimmed
from ingest.readers.shared.sql_text import value_sql
from ingest.readers.shared.tiles import CannotLower

TEMPORAL_RANGE = "TEMPORAL_RANGE"
_NULL = "<NULL>"
_EMPTY = "<empty string>"
_COMPARISONS = {"==": "=", "!=": "<>"} | {each: each for each in ("=", "<>", ">", "<", ">=", "<=")}
_PATTERNS = ("LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE")
_TESTS = ("IS NULL", "IS NOT NULL", "IS TRUE", "IS FALSE")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")


@dataclass(frozen=True)
class Filter:
    column: Any = ""
    """A column's name, or an ad hoc column."""
    operator: str = ""
    value: Any = None
    sql: str = ""
    """In place of the three above."""
    having: bool = False

    @property
    def values(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]


@dataclass
class Setting:
    """What the dashboards that show a chart add to it."""

    filters: list[Filter] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)
    """Columns that a viewer can filter by."""
    time_range: str = ""
    time_offered: bool = False
    time_grain: str = ""
    time_column: str = ""
    unread: list[str] = field(default_factory=list)


def chart_filters(params: Json, suffix: str = "") -> Iterator[Filter]:
    for each in mappings(params.get(f"adhoc_filters{suffix}")):
        having = trimmed(each.get("clause")).upper() == "HAVING"
        if each.get("expressionType") == "SQL":
            if sql := trimmed(each.get("sqlExpression")):
                yield Filter(sql=sql, having=having)
        elif each.get("subject") and not having:
            yield Filter(each["subject"], trimmed(each.get("operator")).upper(), each.get("comparator"))
    yield from simple_filters(params.get("filters"))
    for clause in ("where", "having"):
        if sql := trimmed(params.get(clause)):
            yield Filter(sql=sql, having=clause == "having")


def simple_filters(filters: Any) -> list[Filter]:
    return [
        Filter(each["col"], trimmed(each.get("op")).upper(), each.get("val"))
        for each in mappings(filters)
        if each.get("col")
    ]


def comparison(column: str, given: Filter, numeric: bool, dialect: str) -> str:
    operator = given.operator
    if operator in _TESTS:
        return f"{column} {operator}"
    values = [_value(each, numeric and operator not in _PATTERNS, dialect) for each in given.values]
    if operator in ("IN", "NOT IN") and values:
        known = [each for each in values if each != "NULL"]
        if known == values:
            return f"{column} {operator} ({', '.join(values)})"
        either = [f"{column} IS NULL", *non_blank(known and f"{column} IN ({', '.join(known)})")]
        return f"{'NOT ' if operator == 'NOT IN' else ''}({' OR '.join(either)})"
    if values == ["NULL"] and operator in ("==", "!="):
        return f"{column} IS {'NULL' if operator == '==' else 'NOT NULL'}"
    if values and operator in _COMPARISONS:
        return f"{column} {_COMPARISONS[operator]} {values[0]}"
    if values and operator in _PATTERNS:
        if "ILIKE" in operator:
            return f"LOWER({column}) {operator.replace('ILIKE', 'LIKE')} LOWER({values[0]})"
        return f"{column} {operator} {values[0]}"
    raise CannotLower(
        f"its filter on {column} has {'an unknown operator, ' + operator if values else 'no value'}"
    )


def _value(value: Any, numeric: bool, dialect: str) -> str:
    if numeric and isinstance(value, str) and _NUMBER.fullmatch(value):
        return value
    return value_sql(None if value == _NULL else "" if value == _EMPTY else value, dialect)
