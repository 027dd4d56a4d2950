"""Where a dashboard's charts lie, and which of its filters reach each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ingest.readers.shared.loose_json import Json, at, bounded_int, json_object, mappings, non_blank, trimmed
from ingest.readers.shared.tiles import GRID_WIDTH
from ingest.readers.superset.filters import Setting, simple_filters
from ingest.readers.superset.time_ranges import restricts

_ROOT = "ROOT_ID"
_COLUMNS = 12
_UNITS_PER_ROW = 6
"""Superset's heights are in units of 8 pixels."""
_MAX_DEPTH = 50


@dataclass(frozen=True)
class Spot:
    id: str
    meta: Json
    parents: tuple[str, ...]
    tab: str
    row: int
    column: int
    width: int
    height: int

    @property
    def uuid(self) -> str:
        return trimmed(self.meta.get("uuid")).lower()


class Layout:
    def __init__(self, dashboard: Json) -> None:
        self._nodes = json_object(dashboard.get("position"))
        self._seen: set[str] = set()
        self.spots: list[Spot] = []
        bottom = self._place(_ROOT, (), "", 0, 0)
        for id, node in self._nodes.items():
            if json_object(node).get("type") == "CHART":
                bottom += self._place(id, (_ROOT,), "", bottom, 0)

    def _place(self, id: str, parents: tuple[str, ...], tab: str, row: int, column: int) -> int:
        """Returns the height that the node takes."""
        if id in self._seen or len(parents) > _MAX_DEPTH:
            return 0
        self._seen.add(id)
        node = at(self._nodes, id)
        kind, meta = node.get("type"), json_object(node.get("meta"))
        height = -(-bounded_int(meta.get("height")) // _UNITS_PER_ROW)
        if kind == "CHART":
            width = self._width(id) or GRID_WIDTH
            column = min(column, GRID_WIDTH - width)
            self.spots.append(Spot(id, meta, parents, tab, row, column, width, height or 8))
            return height or 8
        if kind == "TAB":
            tab = " / ".join(filter(None, (tab, trimmed(meta.get("text")) or "Untitled tab")))
        height = 0 if node.get("children") else height
        for child in map(trimmed, non_blank(node.get("children"))):
            if kind in ("ROW", "TABS"):
                height = max(height, self._place(child, (*parents, id), tab, row, column))
                column += self._width(child) if kind == "ROW" else 0
            else:
                height += self._place(child, (*parents, id), tab, row + height, column)
        return height

    def _width(self, id: str) -> int:
        return bounded_int(at(self._nodes, id, "meta").get("width"), _COLUMNS) * GRID_WIDTH // _COLUMNS


def setting_at(dashboard: Json, spot: Spot) -> Setting:
    setting = Setting()
    for native in _filters_reaching(dashboard, spot):
        default = at(native, "defaultDataMask", "extraFormData")
        filters = simple_filters(default.get("filters"))
        setting.filters += filters
        columns = [trimmed(at(target, "column").get("name")) for target in mappings(native.get("targets"))]
        if not filters:
            setting.offered += filter(None, columns)
            if at(native, "controlValues").get("defaultToFirstItem"):
                name = trimmed(native.get("name"))
                setting.unread.append(f"The dashboard's filter {name} starts on its first value, not on all.")
        setting.time_offered |= native.get("filterType") == "filter_time"
        if restricts(trimmed(default.get("time_range"))):
            setting.time_range = trimmed(default["time_range"])
        setting.time_grain = trimmed(default.get("time_grain_sqla")) or setting.time_grain
        setting.time_column = trimmed(default.get("granularity_sqla")) or setting.time_column
    return setting


def agreed(settings: Sequence[Setting]) -> Setting:
    """A chart has one query, so a default on which its dashboards differ counts as only offered."""
    if not settings:
        return Setting()
    given = [each for setting in settings for each in setting.filters]
    shared = [each for each in settings[0].filters if all(each in other.filters for other in settings)]
    offered = [column for setting in settings for column in setting.offered]
    offered += [trimmed(each.column) for each in given if each not in shared]
    defaults = {(each.time_range, each.time_grain, each.time_column) for each in settings}
    time_range, grain, column = (
        parts[0] if len(set(parts)) == 1 else "" for parts in zip(*defaults, strict=True)
    )
    unread = [sentence for setting in settings for sentence in setting.unread]
    if len(defaults) > 1 or any(each not in shared for each in given):
        unread.append("Its dashboards give their filters different defaults, which are left out.")
    time_offered = any(each.time_offered for each in settings)
    return Setting(shared, sorted(set(offered) - {""}), time_range, time_offered, grain, column, unread)


def _filters_reaching(dashboard: Json, spot: Spot) -> Iterator[Json]:
    for native in mappings(at(dashboard, "metadata").get("native_filter_configuration")):
        scope = json_object(native.get("scope"))
        roots = non_blank(scope.get("rootPath", _ROOT))
        # Both ids belong to the exporting server, so they agree within one dashboard.
        excluded = trimmed(spot.meta.get("chartId")) in map(trimmed, non_blank(scope.get("excluded")))
        if not excluded and any(root in spot.parents for root in roots):
            yield native
