"""Where a dashboard places its sheets, and which of them its actions filter."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from ingest.readers.shared.tiles import GRID_WIDTH, CannotLower
from ingest.readers.tableau.documents import child
from ingest.readers.tableau.sheets import Sheet
from ingest.readers.tableau.terms import PATH, Field, field_at

_WHOLE = 100_000
"""Zones are measured in these parts of the dashboard's width and height."""
_USUAL_SIZE = {"width": 1000, "height": 800}


class Zone(NamedTuple):
    sheet: str
    row: int = 0
    column: int = 0
    width: int = 0
    height: int = 0
    tab: str = ""


def zones_of(dashboard: Element, dashboards: Mapping[str, Element]) -> Iterator[Zone]:
    """Each point of a story is a tab."""
    yield from _zones(dashboard)
    for number, point in enumerate(dashboard.iter("story-point"), 1):
        shown, tab = point.get("captured-sheet", ""), point.get("caption") or f"Point {number}"
        zones = _zones(dashboards[shown]) if shown in dashboards else [Zone(shown)]
        yield from (each._replace(tab=tab) for each in zones)


def _zones(dashboard: Element) -> Iterator[Zone]:
    """Legends and filter controls name a sheet too, but have a type. Phone layouts are left out."""
    size = child(dashboard, "size")
    width, height = (_number(size, f"max{side}") or usual for side, usual in _USUAL_SIZE.items())
    rows = min(GRID_WIDTH * height / width, 1000)
    seen = set()
    for zone in dashboard.iterfind("zones//zone[@name]"):
        name = zone.attrib["name"]
        if zone.get("type-v2", zone.get("type", "worksheet")) == "worksheet" and name not in seen:
            seen.add(name)
            x, y, across, down = (min(_number(zone, key) / _WHOLE, 1) for key in "xywh")
            left, top = min(round(x * GRID_WIDTH), GRID_WIDTH - 1), round(y * rows)
            right, bottom = min(round((x + across) * GRID_WIDTH), GRID_WIDTH), round((y + down) * rows)
            yield Zone(name, top, left, max(right - left, 1), max(bottom - top, 1))


def _number(element: Element, key: str) -> int:
    text = element.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def add_actions(top: Element, sheets: Mapping[str, Sheet], dashboards: Mapping[str, Element]) -> None:
    """Tableau writes an action's filter into a sheet only once it has been used."""

    def sheets_in(name: str, excluded: set[str]) -> list[Sheet]:
        names = [each.sheet for each in _zones(dashboards[name])] if name in dashboards else [name]
        return [sheets[each] for each in names if each in sheets and each not in excluded]

    for action in top.iterfind("actions/action"):
        origin = action.find("source")
        if origin is None or action.find("command[@command='tsc:tsl-filter']") is None:
            continue
        settings = {each.get("name"): each.get("value", "") for each in action.iterfind("command/param")}
        idle = {each.get("name", "") for each in origin.iterfind("exclude-sheet")}
        origins = sheets_in(origin.get("worksheet") or origin.get("dashboard", ""), idle)
        link = child(action, "link").get("expression", "")
        chosen = [
            field_at(path)
            for each in re.findall(r"[?&]([^=&]*)=", link)
            for path in re.findall(PATH, unquote(each))
        ]
        for target in sheets_in(settings.get("target", ""), set(settings.get("exclude", "").split(","))):
            for clicked in origins:
                if clicked is not target:
                    target.clicked += chosen or _dimensions(clicked)


def _dimensions(sheet: Sheet) -> tuple[Field, ...]:
    try:
        return sheet.dimensions
    except CannotLower:
        return ()
