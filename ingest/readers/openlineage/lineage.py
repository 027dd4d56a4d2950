"""The `columnLineage` and `lineage` facets."""

from collections.abc import Iterator
from typing import Any

from graph.core.names import composed
from graph.core.sql_types import ANY, ROWS, Role
from ingest.readers.openlineage.names import name_in
from ingest.readers.shared.events import Feed
from ingest.readers.shared.loose_json import mapping, records, text

_DIRECT = {"IDENTITY": Role.COPIED, "AGGREGATION": Role.AGGREGATED}
_ON_ROWS = {"JOIN": Role.JOIN, "FILTER": Role.FILTER, "GROUP_BY": Role.GROUP, "SORT": Role.ORDER}


def column_named(value: Any) -> str:
    return composed(text(value)).strip().strip('"`').lower()[:255]


def feeds(facet: dict[str, Any]) -> tuple[Feed, ...]:
    found = [
        feed
        for column, entry in mapping(facet.get("fields")).items()
        for source in _list(mapping(entry).get("inputFields") or mapping(entry).get("inputs"))
        if column_named(column)
        for feed in _feeds(source, column_named(column), text(entry.get("transformationType")))
    ]
    for source in _list(facet.get("dataset") or facet.get("inputs")):
        found += _feeds(source, ROWS, "")
    return tuple(sorted(set(found)))


def _list(value: Any) -> list[dict[str, Any]]:
    return [each for each in records(value) if each.get("name") and each.get("type") != "JOB"]


def _feeds(source: dict[str, Any], column: str, old_type: str) -> Iterator[Feed]:
    name, field = name_in(source, "an input of column lineage"), column_named(source.get("field"))
    if not field:
        yield Feed(name, ANY, column or ANY, Role.UNKNOWN)
        return
    stated = records(source.get("transformations")) or [{"subtype": old_type}]
    for each in stated:
        kind, subtype = (text(each.get(key)).upper() for key in ("type", "subtype"))
        # Spark lists what decides the rows under every column. A window or a condition does make the value.
        if subtype in _ON_ROWS or column == ROWS:
            yield Feed(name, field, ROWS, _ON_ROWS.get(subtype, Role.FILTER))
        elif kind or subtype:
            role = _DIRECT.get(subtype, Role.COMPUTED)
            yield Feed(name, field, column, Role.RENAMED if role == Role.COPIED and field != column else role)
        else:
            yield Feed(name, field, column, Role.UNKNOWN)
