"""Dashboards, widgets and visualizations as facts. Only the fields named here are kept, so no API key is."""

from collections.abc import Iterator

from graph.core.facts import Declaration, Fact, Placement, Statement
from graph.core.names import Kind, prefixed
from graph.core.sql_types import Defaults
from ingest.readers.redash.exports import Export, Item
from ingest.readers.redash.lowering import Lowered, Queries
from ingest.readers.redash.parameters import chosen_on
from ingest.readers.redash.visualizations import narrowed
from ingest.readers.shared.loose_json import Json, at, bounded_int, mappings, trimmed
from ingest.readers.shared.reading import Options
from ingest.readers.shared.tiles import GRID_WIDTH, declare, lowered, statement_of

TOOL = "Redash"
URL_VARIABLE = "redash_url"
_UNNAMED = ("", "Table", "Chart")
_GRID_COLUMNS = (6, 12)
"""Of older and of newer versions."""


class Tiles:
    def __init__(self, export: Export, options: Options) -> None:
        self.queries = Queries(export, options)
        self._export = export
        self._server = options.variables.get(URL_VARIABLE, "").rstrip("/")
        self._on_dashboards = {
            trimmed(part.get("id")) + suffix
            for board in export.dashboards.values()
            if not board.data.get("is_archived")
            for widget in mappings(board.data["widgets"])
            for part, suffix in (
                (at(widget, "visualization"), ""),
                (at(widget, "visualization", "query"), "q"),
            )
        }

    def of_dashboard(self, board: Item) -> Iterator[Fact]:
        data, id = board.data, trimmed(board.data["id"])
        paths = (f"/dashboards/{id}", *([f"/dashboard/{data['slug']}"] if trimmed(data.get("slug")) else []))
        node = declare(
            Kind.DASHBOARD,
            TOOL,
            id,
            trimmed(data.get("name")),
            file=board.file.path,
            owners=_owners(data),
            url=self._server and self._server + paths[0],
            addresses=paths,
        )
        yield node
        widgets = [
            each for each in mappings(data["widgets"]) if each.get("visualization") or each.get("restricted")
        ]
        scale = GRID_WIDTH // _grid_columns(mappings(data["widgets"]))
        for number, widget in enumerate(widgets, 1):
            widget_id = f"widget-{trimmed(widget.get('id')) or f'{id}-{number}'}"
            shown = at(widget, "visualization")
            query = self._export.queries.get(trimmed(at(shown, "query").get("id")))
            tile, statement = self._tile(widget_id, shown, query, board, chosen_on(widget, data))
            place = at(widget, "options", "position")
            yield from (tile, statement)
            yield Placement(
                file=board.file.path,
                dashboard=node.name,
                tile=tile.name,
                row=bounded_int(place.get("row", number)),
                column=bounded_int(place.get("col")) * scale,
                width=bounded_int(place.get("sizeX")) * scale,
                height=bounded_int(place.get("sizeY")),
            )

    def of_query(self, item: Item) -> Iterator[Fact]:
        """Its visualizations that no dashboard shows."""
        id = trimmed(item.data["id"])
        query, all_shown = self._export.queries[id], mappings(item.data.get("visualizations"))
        if not all_shown and f"{id}q" not in self._on_dashboards:
            yield from self._tile(f"query-{id}", {}, query, item, {})
        for shown in all_shown:
            if trimmed(shown.get("id")) not in self._on_dashboards:
                yield from self._tile(f"visualization-{trimmed(shown.get('id'))}", shown, query, item, {})

    def _tile(
        self, id: str, shown: Json, query: Item | None, holder: Item, chosen: Json
    ) -> tuple[Declaration, Statement]:
        if query is None:
            tile = declare(Kind.TILE, TOOL, id, trimmed(shown.get("name")), file=holder.file.path)
            return tile, statement_of(
                tile, "", "", gap="its query was left out; export as a user who may see it"
            )
        unread: list[str] = []
        result = Lowered("", "", Defaults())

        def lower() -> str:
            nonlocal result
            result = self.queries.lower(query.data, chosen, unread)
            return narrowed(result.sql, shown, result.dialect)

        sql, gap = lowered(lower, TOOL)
        data, own_name = query.data, trimmed(shown.get("name"))
        names = [name for name in (own_name, trimmed(data.get("name"))) if name not in _UNNAMED]
        page, anchor = f"/queries/{trimmed(data['id'])}", trimmed(shown.get("id"))
        paths = [f"{page}#{anchor}", f"{page}/source#{anchor}"] if anchor else []
        embedded = [f"/embed/query/{trimmed(data['id'])}/visualization/{anchor}"] if anchor else []
        tile = declare(
            Kind.TILE,
            TOOL,
            id,
            " - ".join(dict.fromkeys(names)) or own_name,
            properties={
                "display": trimmed(at(shown, "options").get("globalSeriesType"))
                or trimmed(shown.get("type")).lower(),
                "data_source": trimmed(self.queries.data_source(data).get("name")),
                "refresh_seconds": bounded_int(at(data, "schedule").get("interval"), 10**9) or None,
                "cache": "shows its last result" + ("" if data.get("schedule") else ", and has no schedule"),
            },
            file=holder.file.path,
            handles=tuple(prefixed(Kind.TILE, f"redash/{id}/{name}") for name in names[:1] if names[1:]),
            description=trimmed(shown.get("description")) or trimmed(data.get("description")),
            owners=_owners(data),
            url=self._server and self._server + [*paths, page][0],
            addresses=(*paths, *embedded, page),
            unread=tuple(dict.fromkeys(unread)),
        )
        return tile, statement_of(tile, sql, result.dialect, result.defaults, gap)


def _owners(data: Json) -> tuple[str, ...]:
    user = at(data, "user")
    return tuple(filter(None, [trimmed(user.get("email")) or trimmed(user.get("name"))]))


def _grid_columns(widgets: list[Json]) -> int:
    places = [at(each, "options", "position") for each in widgets]
    edges = [
        max(bounded_int(each.get("maxSizeX")), bounded_int(each.get("col")) + bounded_int(each.get("sizeX")))
        for each in places
    ]
    return next((count for count in _GRID_COLUMNS if max(edges, default=0) <= count), GRID_WIDTH)
