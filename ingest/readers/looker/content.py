"""Dashboards and their tiles in one form, whether from LookML or from the API."""

import json
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.shared.loose_json import Json, bounded_int, json_object, mappings, non_blank, trimmed


@dataclass
class Query:
    model: str
    explore: str
    fields: list[str]
    filters: dict[str, str] = field(default_factory=dict)
    """By field. An empty one is offered, and not set."""
    filter_expression: str = ""
    custom: dict[str, Json] = field(default_factory=dict)
    """Custom dimensions, custom measures and table calculations, by name."""
    hidden: tuple[str, ...] = ()
    measures_shown: int | None = None
    """A single value shows only its first measure, and the next as a comparison."""
    sorts: tuple[str, ...] = ()
    limit: int = 0
    pivoted: bool = False
    merged_on: list[tuple[str, str]] = field(default_factory=list)
    """In a merge: its own field, and the first query's."""


@dataclass
class Tile:
    id: str
    title: str
    file: str
    line: int = 1
    queries: list[Query] = field(default_factory=list)
    """Several are merged."""
    calculations: dict[str, Json] = field(default_factory=dict)
    """On the result of a merge."""
    gap: str = ""
    place: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Row, column, width and height."""
    tab: str = ""
    said: Json = field(default_factory=dict)
    """Further fields of its declaration."""
    properties: Json = field(default_factory=dict)


@dataclass
class Dashboard:
    id: str
    title: str
    file: str
    line: int = 1
    tiles: list[Tile] = field(default_factory=list)
    said: Json = field(default_factory=dict)
    properties: Json = field(default_factory=dict)


def query_of(said: Json, display: Json) -> Query:
    """A LookML element and the API's query have nearly the same keys."""
    fields = texts(*(said.get(key) for key in ("fields", "dimensions", "pivots", "measures")))
    deciding = texts(display.get("hidden_points_if_no"))
    is_single = display.get("type") == "single_value" and not (display.get("column_order") or deciding)
    return Query(
        model=trimmed(said.get("model")),
        explore=trimmed(said.get("explore") or said.get("view") or said.get("base_view")),
        fields=list(fields),
        filters={
            str(name): value
            for name, each in json_object(said.get("filters")).items()
            if (value := typed(each))
        },
        filter_expression=trimmed(said.get("filter_expression")),
        custom=custom_fields(said.get("dynamic_fields")),
        hidden=tuple(name for name in texts(display.get("hidden_fields")) if name not in deciding),
        measures_shown=1 + bool(display.get("show_comparison")) if is_single else None,
        sorts=texts(said.get("sorts")),
        limit=bounded_int(said.get("limit")),
        pivoted=bool(said.get("pivots")),
    )


def custom_fields(said: Any) -> dict[str, Json]:
    """A query's custom fields, which the API gives as JSON inside a string."""
    items = mappings(json.loads(said) if isinstance(said, str) and said.strip() else said)
    return {
        trimmed(each.get("table_calculation") or each.get("dimension") or each.get("measure")): each
        for each in items
    }


def typed(value: Any) -> str:
    """A filter's value as it was typed, before YAML took it for a boolean, a date or a list."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ",".join(map(typed, value))
    return "" if value is None else str(value).strip()


def texts(*values: Any) -> tuple[str, ...]:
    """The distinct strings in some lists, in order."""
    return tuple(
        dict.fromkeys(filter(None, (trimmed(each) for value in values for each in non_blank(value))))
    )


def merge_fields(said: Any) -> list[tuple[str, str]]:
    return [
        (trimmed(each.get("field_name")), trimmed(each.get("source_field_name"))) for each in mappings(said)
    ]
