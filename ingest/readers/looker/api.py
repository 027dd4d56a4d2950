"""Dashboards, Looks and connections as the Looker API gives them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ingest.readers.looker.content import (
    Dashboard,
    Tile,
    custom_fields,
    merge_fields,
    query_of,
    texts,
    typed,
)
from ingest.readers.shared.files import InputFile
from ingest.readers.shared.loose_json import Json, bounded_int, json_object, mappings, trimmed
from ingest.readers.shared.tiles import MALFORMED, CannotLower

FORMAT = "Looker API"


def _kind(item: Json) -> str:
    query = json_object(item.get("query"))
    if "dashboard_elements" in item:
        return "dashboard"
    if "title" in item and "model" in query and "view" in query:
        return "look"
    if "source_queries" in item and "id" in item:
        return "merge"
    if {"id", "model", "view", "fields"} <= item.keys():
        return "query"
    return "connection" if {"name", "dialect_name"} <= item.keys() else ""


def recognises(file: InputFile) -> bool:
    return any(map(_kind, mappings(file.json_or_none())))


class Replies:
    def __init__(self) -> None:
        self.files: list[InputFile] = []
        self._items: dict[str, dict[str, tuple[Json, str]]] = defaultdict(dict)
        self._hosts: Counter[str] = Counter()

    def add(self, file: InputFile) -> bool:
        """False where the file is not one of Looker's. It may hold one reply or a list."""
        items = [(kind, item) for item in mappings(file.json_or_none()) if (kind := _kind(item))]
        for kind, item in items:
            id = item["name"] if kind == "connection" else item.get("id") or item.get("title")
            if not item.get("deleted"):
                self._items[kind][trimmed(id)] = item, file.path
            for holder in (item, *mappings(item.get("dashboard_elements"))):
                self._note_host(trimmed(query_in(holder).get("share_url")))
        if items:
            self.files.append(file)
        return bool(items)

    def _note_host(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            return
        if parts.scheme in ("http", "https") and parts.netloc:
            self._hosts[f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"] += 1

    @property
    def site(self) -> str:
        return max(sorted(self._hosts), key=self._hosts.__getitem__, default="")

    def connection(self, name: str) -> Json:
        return self._items["connection"].get(name, ({}, ""))[0]

    def dashboards(self) -> Iterator[Dashboard]:
        for id, (said, file) in self._items["dashboard"].items():
            paths = [
                f"/{top}/{key}"
                for top in ("dashboards", "dashboards-next")
                for key in texts(id, said.get("slug"))
            ]
            dashboard = Dashboard(id, trimmed(said.get("title")), file, said=self._about(said, paths))
            dashboard.properties = _properties(said)
            filters = mappings(said.get("dashboard_filters"))
            defaults = {trimmed(each.get("name")): typed(each.get("default_value")) for each in filters}
            places = dict(_places(said))
            for position, element in enumerate(mappings(said["dashboard_elements"])):
                if element.get("type") in ("vis", "data", None):
                    key = trimmed(element.get("id")) or str(position)
                    title = trimmed(element.get("title") or json_object(element.get("look")).get("title"))
                    tile = self._tile(Tile(f"{id}/{key}", title, file), element, defaults)
                    tile.place, tile.tab = places.get(key, ((position, 0, 0, 0), ""))
                    tile.said = dashboard.said | {
                        "addresses": (),
                        "description": trimmed(element.get("note_text")),
                    }
                    dashboard.tiles.append(tile)
            yield dashboard

    def looks(self) -> Iterator[Tile]:
        for id, (said, file) in self._items["look"].items():
            tile = self._tile(Tile(f"look/{id}", trimmed(said.get("title")), file), said, {})
            tile.said = self._about(said, [f"/looks/{id}"])
            tile.properties |= _properties(said)
            yield tile

    def _about(self, said: Json, paths: list[str]) -> Json:
        return {
            "description": trimmed(said.get("description")),
            "owners": texts(said.get("user_name")),
            "url": self.site and self.site + paths[0] if paths else "",
            "addresses": tuple(paths),
        }

    def _tile(self, tile: Tile, element: Json, defaults: dict[str, str]) -> Tile:
        maker = json_object(element.get("result_maker"))
        display = json_object(maker.get("vis_config") or query_in(element).get("vis_config"))
        tile.properties = {"display": trimmed(display.get("type"))}
        try:
            if merge_id := trimmed(element.get("merge_result_id") or maker.get("merge_result_id")):
                self._merge(tile, merge_id)
            elif maker.get("sql_query_id"):
                raise CannotLower("it is a SQL Runner query, which a dashboard's JSON does not hold")
            else:
                said = query_in(element) or self._given("query", "queries", element.get("query_id"))
                tile.queries = [query_of(said, display)]
            for query, filterable in zip(tile.queries, mappings(maker.get("filterables")), strict=False):
                for each in mappings(filterable.get("listen")):
                    if (name := trimmed(each.get("dashboard_filter_name"))) in defaults:
                        query.filters[trimmed(each.get("field"))] = defaults[name]
        except CannotLower as reason:
            tile.gap = str(reason)
        except MALFORMED as error:
            tile.gap = f"its definition is not in a form that Looker is known to write ({error!r:.100})"
        return tile

    def _merge(self, tile: Tile, id: str) -> None:
        merge = self._given("merge", "merge_queries", id)
        for source in mappings(merge.get("source_queries")):
            said = json_object(source.get("query")) or self._given("query", "queries", source.get("query_id"))
            tile.queries.append(query_of(said, {}))
            tile.queries[-1].merged_on = merge_fields(source.get("merge_fields"))
        tile.calculations = custom_fields(merge.get("dynamic_fields"))

    def _given(self, kind: str, route: str, id: Any) -> Json:
        if trimmed(id) not in self._items[kind]:
            raise CannotLower(
                f"its query was not given; add the reply of /api/4.0/{route}/{trimmed(id) or 'ID'}"
            )
        return self._items[kind][trimmed(id)][0]


def query_in(holder: Json) -> Json:
    places = (json_object(holder.get("result_maker")), holder, json_object(holder.get("look")))
    return next((query for place in places if (query := json_object(place.get("query")))), {})


def _properties(said: Json) -> Json:
    return {
        "folder": trimmed(json_object(said.get("folder")).get("name")),
        "views": trimmed(said.get("view_count")),
        "refresh": trimmed(said.get("refresh_interval")),
    }


def _places(dashboard: Json) -> Iterator[tuple[str, tuple[tuple[int, int, int, int], str]]]:
    """A layout is a tab. An active one goes last, to win over a disused one."""
    for layout in sorted(
        mappings(dashboard.get("dashboard_layouts")), key=lambda each: bool(each.get("active"))
    ):
        for part in mappings(layout.get("dashboard_layout_components")):
            row, column, width, height = (
                bounded_int(part.get(key)) for key in ("row", "column", "width", "height")
            )
            yield (
                trimmed(part.get("dashboard_element_id")),
                ((row, column, width, height), trimmed(layout.get("label"))),
            )
