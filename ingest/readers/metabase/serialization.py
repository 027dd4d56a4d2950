"""Metabase's serialization YAML, in the shapes of its API's replies.

A table or field is known by its path, which becomes its id as a tuple. All else goes by its entity id.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from datetime import date
from typing import Any

from ingest.readers.metabase.exports import Item, Json, objects
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.yaml_files import MAX_YAML_BYTES, YAML_SUFFIXES, load_yaml

Path = tuple[Any, ...]

_MARK = "serdes/meta"
_KINDS = {
    "Card": "card",
    "Dashboard": "dashboard",
    "Collection": "collection",
    "Database": "database",
    "Table": "table",
    "Field": "field",
    "Segment": "segment",
    "Measure": "measure",
    "Metric": "metric",
    "LegacyMetric": "metric",
    "NativeQuerySnippet": "snippet",
}
_PATH_KEYS = ("id", "table_id", "table-id", "source-table", "source-field", "fk_target_field_id", "parent_id")
_TABLE_PATH = 3
"""Database, schema and table. A field's path goes on from there."""


def is_serialized(file: InputFile) -> bool:
    if file.suffix not in YAML_SUFFIXES:
        return False
    try:
        text = f"\n{file.text(MAX_YAML_BYTES)}"
    except BadInput:
        return False
    return any(f"\n{quote}{_MARK}{quote}:" in text for quote in ("", '"', "'"))


class Serialization:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._cited: dict[Path, InputFile] = {}

    def add(self, file: InputFile) -> None:
        document = load_yaml(file)
        marks = objects(document.get(_MARK)) if isinstance(document, dict) else []
        if not marks:
            raise BadInput(f"its {_MARK} names no model")
        kind = _KINDS.get(str(marks[-1].get("model")), "other")
        if kind == "other":
            self._items.append(Item(kind, {}, file))
            return
        if document.get("name") is None:
            raise BadInput(f"a Metabase {kind} needs a name")
        data = self._keyed(document, file)
        data["name"] = str(data["name"])
        data["id"] = _id(kind, data, marks[-1])
        if kind == "dashboard":
            _as_reply(data)
        self._items.append(Item(kind, data, file))

    def items(self) -> Iterator[Item]:
        """An export can leave out the data model, so tables and fields that are only cited get stand-ins."""
        yield from (item for item in self._items if item.kind not in ("table", "field"))
        given = {item.id: item for item in self._items if item.kind in ("table", "field")}
        files = {**self._cited, **{path: item.file for path, item in given.items()}}
        fields: dict[Path, list[Json]] = defaultdict(list)
        for path, file in list(files.items()):
            files.setdefault(path[:_TABLE_PATH], file)
            if len(path) > _TABLE_PATH:
                field = {**_field(path), **(given[path].data if path in given else {})}
                fields[path[:_TABLE_PATH]].append(field)
                yield Item("field", field, file)
        for path, file in files.items():
            if len(path) == _TABLE_PATH:
                table = {**(given[path].data if path in given else {}), "cited_only": path not in given}
                table.update(id=path, db_id=path[0], schema=path[1], name=path[2])
                if _are_all(fields[path], given):
                    table["fields"] = fields[path]
                yield Item("table", table, file)

    def _keyed(self, value: Any, file: InputFile, may_be_path: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: self._keyed(each, file, key in _PATH_KEYS) for key, each in value.items()}
        if not isinstance(value, list):
            return value.isoformat() if isinstance(value, date) else value
        if (
            may_be_path
            and len(value) >= _TABLE_PATH
            and not any(isinstance(each, list | dict) for each in value)
        ):
            path = tuple(each if each is None else str(each) for each in value)
            self._cited.setdefault(path, file)
            return path
        return [self._keyed(each, file, value[0] == "field") for each in value]


def _id(kind: str, data: Json, mark: Json) -> Any:
    if kind == "database":
        return data["name"]
    if kind == "table":
        return (str(data.get("db_id")), data.get("schema") and str(data["schema"]), data["name"])
    if kind == "field":
        parent = data.get("parent_id") or data.get("table_id")
        if not isinstance(parent, tuple):
            raise BadInput("a Metabase field needs a table_id, as database, schema and table")
        return (*parent, data["name"])
    return str(data.get("entity_id") or mark.get("id") or data["name"])


def _field(path: Path) -> Json:
    *parents, name = path[_TABLE_PATH:]
    nested = {"nfc_path": [*parents, name]} if parents else {}
    return {"id": path, "name": str(name), "table_id": path[:_TABLE_PATH], **nested}


def _are_all(fields: list[Json], given: Container[Path]) -> bool:
    """Some exports hold only the fields that somebody edited, which shows as holes in their positions."""
    positions = {str(each.get("database_position", 0)) for each in fields}
    return all(each["id"] in given for each in fields) and positions >= set(map(str, range(len(positions))))


def _as_reply(dashboard: Json) -> None:
    for tab in objects(dashboard.get("tabs")):
        tab["id"] = tab.get("entity_id")
    for dashcard in objects(dashboard.get("dashcards") or dashboard.get("ordered_cards")):
        tab_path = dashcard.get("dashboard_tab_id")
        if isinstance(tab_path, list) and tab_path:
            dashcard["dashboard_tab_id"] = tab_path[-1]
        dashcard["series"] = [{"id": each.get("card_id")} for each in objects(dashcard.get("series"))]
