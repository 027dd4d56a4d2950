"""Dashboards written in LookML, which are YAML."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ingest.readers.looker.content import (
    Dashboard,
    Query,
    Tile,
    custom_fields,
    merge_fields,
    query_of,
    texts,
    typed,
)
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.loose_json import Json, bounded_int, json_object, mappings, non_blank, trimmed
from ingest.readers.shared.tiles import GRID_WIDTH, MALFORMED
from ingest.readers.shared.yaml_files import MAX_YAML_BYTES, load_yaml

_NO_DATA = ("text", "button", "extension", "image", "filter")
# Looker leaves these in the dashboards that it exports.
_RUBY_TAG = re.compile(r"!ruby/[\w:/-]+")
_NAMING = re.compile(r"""^[ \t-]*(dashboard|name):[ \t]*['"]?(.*?)['"]?$""", re.MULTILINE)


@dataclass
class Written:
    said: Json
    file: str
    line: int
    lines: dict[str, int]
    """Of its elements, by name."""

    @property
    def name(self) -> str:
        return trimmed(self.said.get("dashboard"))


def written_in(file: InputFile) -> list[Written]:
    source = _RUBY_TAG.sub("", file.text(MAX_YAML_BYTES))
    document = load_yaml(replace(file, load=source.encode))
    entries = [each for each in mappings(document) if trimmed(each.get("dashboard"))]
    if not entries and re.search(r"^[ \t]*[^#\s-]", source, re.MULTILINE):
        raise BadInput("no `- dashboard:` entry; LookML in the old YAML form is not read")
    lines: dict[str, dict[str, int]] = {}
    current: dict[str, int] = {}
    for number, line in enumerate(source.split("\n"), 1):
        if (found := _NAMING.match(line.rstrip())) and found[1] == "dashboard":
            current = lines.setdefault(found[2], {"": number})
        elif found:
            current.setdefault(found[2], number)
    places = [lines.get(trimmed(each["dashboard"]), {}) for each in entries]
    return [Written(each, file.path, at.get("", 1), at) for each, at in zip(entries, places, strict=True)]


def dashboard_of(written: Written, others: dict[str, Written], project: str, model: str) -> Dashboard:
    """`model` is the one that includes it, for elements that name none."""
    said = _extended(written, others, set())
    id = f"{project}::{written.name}"
    elements = [each for each in mappings(said.get("elements")) if each.get("type") not in _NO_DATA]
    models = texts(model, *(each.get("model") for each in elements))
    addresses = [f"/dashboards/{each}::{written.name}" for each in models]
    addresses += [f"/dashboards/{slug}" for slug in texts(said.get("preferred_slug"))]
    dashboard = Dashboard(id, trimmed(said.get("title")) or written.name, written.file, written.line)
    dashboard.said = {"description": trimmed(said.get("description")), "addresses": tuple(addresses)}
    dashboard.properties = {"refresh": trimmed(said.get("refresh"))}
    defaults = {
        trimmed(each.get("name")): typed(each.get("default_value")) for each in mappings(said.get("filters"))
    }
    places = dict(_grid_places(said))
    seen: Counter[str] = Counter()
    for position, element in enumerate(elements):
        name = trimmed(element.get("name") or element.get("title")) or f"element {position + 1}"
        seen[name] += 1
        unique = name if seen[name] == 1 else f"{name} ({seen[name]})"
        title = trimmed(element.get("title")) or name
        tile = Tile(f"{id}/{unique}", title, written.file, written.lines.get(name, written.line))
        tile.place = places.get(name) or _place(element, trimmed(said.get("layout")), position)
        tile.tab = trimmed(element.get("tab_name"))
        tile.said = {"description": trimmed(element.get("note_text"))}
        tile.properties = {
            "display": trimmed(element.get("type")),
            "refresh": trimmed(element.get("refresh")),
        }
        try:
            _read_queries(tile, element, defaults, model)
        except MALFORMED as error:
            tile.gap = f"its definition is not in a form that Looker is known to write ({error!r:.100})"
        dashboard.tiles.append(tile)
    return dashboard


def _extended(written: Written, others: dict[str, Written], seen: set[str]) -> Json:
    seen.add(written.name)
    merged: Json = {}
    names = [name for name in texts(written.said.get("extends")) if name in others and name not in seen]
    for said in [*(_extended(others[name], others, seen) for name in names), written.said]:
        parts = {key: _by_name(merged.get(key), said.get(key)) for key in ("elements", "filters")}
        merged = {key: value for key, value in merged.items() if key != "preferred_slug"} | said | parts
    return merged


def _by_name(inherited: Any, own: Any) -> list[Json]:
    merged = mappings(inherited)
    positions = {trimmed(each.get("name")): at for at, each in enumerate(merged) if each.get("name")}
    for each in mappings(own):
        if (at := positions.get(trimmed(each.get("name")))) is None:
            merged.append(each)
        else:
            merged[at] = merged[at] | each
    return merged


def _read_queries(tile: Tile, element: Json, defaults: dict[str, str], model: str) -> None:
    merged = mappings(element.get("merged_queries"))
    listeners = non_blank(element.get("listen"))
    for position, said in enumerate(merged or [element]):
        query = query_of(said, {} if merged else element)
        query.model = query.model or model
        query.merged_on = merge_fields(said.get("join_fields"))
        for listener in (said.get("listen"), *listeners[position : position + 1]):
            _listen(query, json_object(listener), defaults)
        tile.queries.append(query)
    if merged:
        tile.calculations = custom_fields(element.get("dynamic_fields"))


def _listen(query: Query, listener: Json, defaults: dict[str, str]) -> None:
    for name, fields in listener.items():
        if str(name) in defaults:
            query.filters |= dict.fromkeys(texts(fields), defaults[str(name)])


def _place(element: Json, layout: str, position: int) -> tuple[int, int, int, int]:
    if layout != "newspaper" and "row" not in element:
        return position, 0, 0, 0
    row, column, width, height = (bounded_int(element.get(key)) for key in ("row", "col", "width", "height"))
    return row if "row" in element else position, column, width if "row" in element else 0, height or 6


def _grid_places(said: Json) -> Iterator[tuple[str, tuple[int, int, int, int]]]:
    """The grid layout shares each row out evenly, and gives heights in pixels."""
    top = 0
    for row in mappings(said.get("rows")):
        names, height = texts(row.get("elements")), max(bounded_int(row.get("height")) // 50, 2)
        for position, name in enumerate(names):
            width = max(GRID_WIDTH // len(names), 1)
            yield name, (top, position * width, width, height)
        top += height
