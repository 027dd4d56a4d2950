"""Finds Grafana's dashboards, library panels and data sources among the files."""

import re
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.shared.files import BadInput, FileSet, InputFile
from ingest.readers.shared.loose_json import Json, at, json_object, mappings, trimmed
from ingest.readers.shared.yaml_files import YAML_SUFFIXES, load_yaml

_YAML_MARK = re.compile(r"^(?:apiVersion: *\W?dashboard\.grafana\.|datasources:)", re.MULTILINE)
_ANNOTATION = "grafana.app/"


@dataclass(frozen=True)
class Saved:
    """A dashboard in either schema, without the wrapper that it came in."""

    file: InputFile
    data: Json
    uid: str
    meta: Json

    @property
    def version(self) -> Any:
        return self.data.get("version")


@dataclass
class Export:
    dashboards: list[Saved] = field(default_factory=list)
    library: dict[str, Json] = field(default_factory=dict)
    """Panels by uid."""
    data_sources: list[Json] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)
    broken: list[tuple[InputFile, BadInput]] = field(default_factory=list)


def find_export(files: FileSet) -> Export:
    export = Export()
    for file in files:
        try:
            documents = mappings(_content(file))
        except BadInput as error:
            export.broken.append((file, error))
            continue
        if sum(_add(each, file, export) for each in documents):
            export.files.append(file)
    return export


def library_panels(elements: Any) -> dict[str, Json]:
    found = mappings(list(elements.values()) if isinstance(elements, dict) else elements)
    return {
        trimmed(each.get("uid")): at(each, "model") for each in found if each.get("uid") and at(each, "model")
    }


def _content(file: InputFile) -> Any:
    if file.suffix in YAML_SUFFIXES:
        return load_yaml(file) if _YAML_MARK.search(file.head()) else None
    return file.json_or_none()


def _add(document: Json, file: InputFile, export: Export) -> bool:
    if saved := _dashboard(document, file):
        export.dashboards.append(saved)
        return True
    result = document.get("result", document)
    panels = library_panels(mappings(json_object(result).get("elements", result)))
    export.library |= panels
    candidates = mappings(document.get("datasources", document))
    sources = [
        each
        for each in candidates
        if {"name", "type"} <= each.keys()
        and ("apiVersion" in document or each.keys() & {"access", "jsonData"})
    ]
    export.data_sources += sources
    return bool(panels or sources)


def _dashboard(document: Json, file: InputFile) -> Saved | None:
    data = at(document, "dashboard") or at(document, "spec") or document
    classic = isinstance(data.get("panels", data.get("rows")), list) and "title" in data
    is_classic = classic and data.keys() & {"schemaVersion", "templating", "uid", "time", "annotations"}
    if not (is_classic or (isinstance(data.get("elements"), dict) and "kind" in at(data, "layout"))):
        return None
    notes = at(document, "metadata", "annotations")
    meta = at(document, "meta") or {str(key).removeprefix(_ANNOTATION): note for key, note in notes.items()}
    return Saved(file, data, trimmed(data.get("uid")) or trimmed(at(document, "metadata").get("name")), meta)
