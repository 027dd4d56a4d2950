"""The classic dashboard schema and schema v2, brought to one form: the classic one, laid out flat."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ingest.readers.shared.loose_json import Json, at, bounded_int, json_object, mappings, trimmed
from ingest.readers.shared.tiles import GRID_WIDTH

_HEIGHT = 8
_OLD_COLUMNS = 12
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Cell:
    panel: Json
    row: int
    column: int
    width: int
    height: int
    tab: str = ""
    variables: tuple[Json, ...] = ()
    """Those of its row or tab."""


@dataclass
class Board:
    variables: list[Json]
    time: Json
    refresh: str
    cells: list[Cell] = field(default_factory=list)

    def add_section(self, panels: list[tuple[Json, Json]], tab: str = "", own: tuple[Json, ...] = ()) -> None:
        """Panels with their grid positions, below all that the tab holds so far."""
        top = max((cell.row + cell.height for cell in self.cells if cell.tab == tab), default=0)
        first = min((bounded_int(place.get("y")) for _, place in panels), default=0)
        for panel, place in panels:
            width = bounded_int(place.get("w"), GRID_WIDTH) or GRID_WIDTH
            column = bounded_int(place.get("x"), GRID_WIDTH - width)
            row = top + bounded_int(place.get("y")) - first
            self.cells.append(
                Cell(panel, row, column, width, bounded_int(place.get("h")) or _HEIGHT, tab, own)
            )


def board_of(data: Json) -> Board:
    if "elements" in data and "layout" in data:
        time = at(data, "timeSettings")
        board = Board(_variables(data), time, trimmed(time.get("autoRefresh")))
        _add_layout(board, at(data, "layout"), at(data, "elements"), "", (), 0)
        return board
    variables = mappings(at(data, "templating").get("list"))
    board = Board(variables, at(data, "time"), trimmed(data.get("refresh") or ""))
    for section in _classic_sections(data):
        board.add_section(section)
    return board


def _classic_sections(data: Json) -> Iterator[list[tuple[Json, Json]]]:
    for row in mappings(data.get("rows")):
        panels = mappings(row.get("panels"))
        spans = [
            bounded_int(each.get("span", 4), _OLD_COLUMNS) * GRID_WIDTH // _OLD_COLUMNS for each in panels
        ]
        yield list(zip(panels, _flowed(spans), strict=True))
    section: list[Json] = []
    # A collapsed row holds its panels, with the positions that they have once it is opened.
    for panel in [*mappings(data.get("panels")), {"type": "row"}]:
        if panel.get("type") != "row":
            section.append(panel)
        elif section and not any("gridPos" in each for each in section):
            yield list(zip(section, _flowed([GRID_WIDTH // 2] * len(section)), strict=True))
        else:
            yield [(each, at(each, "gridPos")) for each in section]
        if panel.get("type") == "row":
            section = mappings(panel.get("panels"))


def _flowed(widths: list[int]) -> Iterator[Json]:
    x = y = 0
    for width in widths:
        if x + width > GRID_WIDTH:
            x, y = 0, y + _HEIGHT
        yield {"x": x, "y": y, "w": width}
        x += width


def _add_layout(
    board: Board, layout: Json, elements: Json, tab: str, own: tuple[Json, ...], depth: int
) -> None:
    if depth > _MAX_DEPTH:
        return
    spec = at(layout, "spec")
    for key in ("rows", "tabs"):
        for part in (at(each, "spec") for each in mappings(spec.get(key))):
            inner = " / ".join(filter(None, (tab, trimmed(part.get("title"))))) if key == "tabs" else tab
            _add_layout(board, at(part, "layout"), elements, inner, (*own, *_variables(part)), depth + 1)
    items = [at(each, "spec") for each in mappings(spec.get("items"))]
    # Early versions of the schema kept rows among a grid's items.
    items += [at(each, "spec") for item in items for each in mappings(item.get("elements"))]
    items = [item for item in items if "element" in item]
    places = [{**item, "w": item.get("width"), "h": item.get("height")} for item in items]
    if layout.get("kind") == "AutoGridLayout":
        places = list(
            _flowed([GRID_WIDTH // (bounded_int(spec.get("maxColumnCount"), 10) or 3)] * len(items))
        )
    panels = [_panel(at(elements, trimmed(at(item, "element").get("name")), "spec")) for item in items]
    board.add_section(list(zip(panels, places, strict=True)), tab, own)


def _panel(spec: Json) -> Json:
    data, display = at(spec, "data", "spec"), at(spec, "vizConfig")
    return {
        **spec,
        **at(data, "queryOptions"),
        "type": display.get("group") or display.get("kind"),
        "targets": [_target(at(each, "spec")) for each in mappings(data.get("queries"))],
        "transformations": [
            {"id": each.get("group") or each.get("kind"), **at(each, "spec")}
            for each in mappings(data.get("transformations"))
        ],
    }


def _target(spec: Json) -> Json:
    query = at(spec, "query")
    source = json_object(spec.get("datasource")) or {
        "type": query.get("group") or query.get("kind"),
        "uid": at(query, "datasource").get("name"),
    }
    return {**at(query, "spec"), "refId": spec.get("refId"), "hide": spec.get("hidden"), "datasource": source}


def _variables(holder: Json) -> list[Json]:
    return [
        {
            "query": at(each, "spec").get("pluginId"),
            **at(each, "spec"),
            "type": trimmed(each.get("kind")).lower().removesuffix("variable"),
        }
        for each in mappings(holder.get("variables"))
    ]
