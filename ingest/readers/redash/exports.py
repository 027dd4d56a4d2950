"""Finds the replies of Redash's API among the files."""

from dataclasses import dataclass, field

from ingest.readers.shared.files import FileSet, InputFile
from ingest.readers.shared.loose_json import Json, at, json_object, mappings, trimmed


@dataclass(frozen=True)
class Item:
    data: Json
    file: InputFile


@dataclass
class Export:
    dashboards: dict[str, Item] = field(default_factory=dict)
    queries: dict[str, Item] = field(default_factory=dict)
    """The newest copy of each, also from inside dashboards."""
    listed: dict[str, Item] = field(default_factory=dict)
    """Queries that were given in their own right, with their visualizations where a reply has those."""
    data_sources: dict[str, Json] = field(default_factory=dict)
    files: list[InputFile] = field(default_factory=list)


def find_export(files: FileSet) -> Export:
    export = Export()
    for file in files:
        content = file.json_or_none()
        documents = mappings(json_object(content).get("results", content))
        if sum(_add(Item(each, file), export) for each in documents if trimmed(each.get("id"))):
            export.files.append(file)
    return export


def _add(item: Item, export: Export) -> bool:
    data, id = item.data, trimmed(item.data["id"])
    if isinstance(data.get("widgets"), list) and data.keys() & {"slug", "dashboard_filters_enabled"}:
        _keep_newest(export.dashboards, item)
        for widget in mappings(data["widgets"]):
            if _is_query(query := at(widget, "visualization", "query")):
                _keep_newest(export.queries, Item(query, item.file))
    elif _is_query(data) and "data_source_id" in data:
        _keep_newest(export.queries, item)
        if "visualizations" in data and "visualizations" not in export.listed.get(id, item).data:
            del export.listed[id]
        if "visualizations" in data or id not in export.listed:
            _keep_newest(export.listed, item)
    elif {"type", "name"} <= data.keys() and data.keys() & {"syntax", "pause_reason", "view_only"}:
        export.data_sources[id] = export.data_sources.get(id, {}) | data
    else:
        return False
    return True


def _is_query(data: Json) -> bool:
    return isinstance(data.get("query"), str) and bool(trimmed(data.get("id")))


def _keep_newest(items: dict[str, Item], item: Item) -> None:
    id = trimmed(item.data["id"])
    if trimmed(item.data.get("updated_at")) >= trimmed(items.get(id, item).data.get("updated_at")):
        items[id] = item
