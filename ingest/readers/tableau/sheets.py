"""What a worksheet shows, and what filters it."""

import re
from collections.abc import Iterator
from functools import cached_property
from xml.etree.ElementTree import Element

from ingest.readers.shared.tiles import CannotLower
from ingest.readers.tableau.documents import child
from ingest.readers.tableau.filters import Filter, Stage, filter_of, unset
from ingest.readers.tableau.sources import DataSource
from ingest.readers.tableau.terms import PARAMETERS, PATH, Field, Unread, field_at, value_of
from ingest.readers.tableau.workbooks import Workbook

_MEASURE_NAMES = ":Measure Names"
_MEASURE_VALUES = "Multiple Values"
_GENERATED = re.compile(r"(Latitude|Longitude|Geometry) \(generated\)|(\w+:)?Forecast Indicator(:nk)?")


class Sheet:
    def __init__(self, element: Element, workbook: Workbook) -> None:
        self.element = element
        self.name = element.get("name", "")
        self.workbook = workbook
        self.clicked: list[Field] = []
        """The fields by which a click on another sheet filters this one."""
        self._view = child(element, "table/view")

    @cached_property
    def source(self) -> DataSource:
        """The primary data source."""
        names = [each.get("name", "") for each in self._view.iterfind("datasources/datasource")]
        names = [name for name in (*names, *(each.source for each in self._placed)) if name != PARAMETERS]
        if not names:
            raise CannotLower("the sheet uses no data source")
        if names[0] not in self.workbook.sources:
            raise CannotLower(f"the workbook has no data source {names[0]!r}")
        return self.workbook.sources[names[0]]

    @property
    def is_blank(self) -> bool:
        return not self._placed

    @property
    def is_aggregated(self) -> bool:
        return self._view.find("aggregation[@value='false']") is None

    @property
    def mark(self) -> str:
        kinds = (each.get("class", "") for each in self.element.iterfind("table/panes/pane/mark"))
        return next((kind.lower() for kind in kinds if kind != "Automatic"), "")

    @cached_property
    def shown(self) -> list[Field]:
        found: list[Field] = []
        for field in self._placed:
            if field.name == _MEASURE_VALUES:
                found += self._measure_values(field.source)
            elif field.name != _MEASURE_NAMES and not _GENERATED.fullmatch(field.name):
                found.append(field)
        return list(dict.fromkeys(found))

    @cached_property
    def dimensions(self) -> tuple[Field, ...]:
        return tuple(each for each in self.shown if not self.workbook.is_aggregate(each, self.source))

    @property
    def linked(self) -> tuple[Field, ...]:
        columns = self.element.iterfind("table/join-lod-include-overrides/column")
        return tuple(field_at(each.text or "") for each in columns)

    @property
    def sorts(self) -> list[tuple[Field, bool]]:
        """The fields that it is sorted by, and whether in descending order."""
        found = (
            (each.get("using") or each.get("measure-to-sort-by"), each.get("direction"))
            for each in self._view.iter()
        )
        return [(field_at(path), direction == "DESC") for path, direction in found if path]

    def filters(self) -> list[Filter]:
        found = list(self.source.filters)
        for element in self._filter_elements:
            field = field_at(element.get("column", ""))
            if field.name != _MEASURE_NAMES:
                targets = (field_at(each.get("field", "")) for each in element.iterfind("target"))
                ours = (each for each in targets if each.source == self.source.name != field.source)
                found.append(filter_of(element, Stage.DIMENSION, next(ours, None)))
        clicked = (each for each in dict.fromkeys(self.clicked) if each.source == self.source.name)
        # An action can outlive its field, and then filters nothing.
        alive = (each for each in clicked if not isinstance(self.source.meaning(each.name), Unread))
        return found + [Filter(unset([each]), Stage.DIMENSION) for each in alive]

    @cached_property
    def _placed(self) -> list[Field]:
        shelves = ("table/rows", "table/cols", "table/pages/column")
        texts = [each.text or "" for shelf in shelves for each in self.element.iterfind(shelf)]
        texts += [each.get("column", "") for each in self.element.iterfind("table/panes/pane/encodings/*")]
        return [field_at(path) for text in texts for path in re.findall(PATH, text)]

    @cached_property
    def _filter_elements(self) -> list[Element]:
        """A filter for all sheets of a data source is written once, and each sheet lists it as a slice."""
        own = self._view.findall("filter")
        sliced = {each.text for each in self._view.iterfind("slices/column")} - {
            each.get("column") for each in own
        }
        shared = [
            each
            for each in self.workbook.top.iterfind("shared-views/shared-view/filter")
            if sliced & {each.get("column"), *(target.get("field") for target in each.iterfind("target"))}
        ]
        return own + shared

    def _measure_values(self, source: str) -> Iterator[Field]:
        """Those that the filter on Measure Names lists, or else every measure that the sheet declares."""
        groups = [
            group
            for each in self._filter_elements
            if field_at(each.get("column", "")).name == _MEASURE_NAMES
            for group in each.iterfind("groupfilter")
        ]
        members = (each.get("member") for group in groups for each in group.iter("groupfilter"))
        listed = [field_at(value_of(each).text) for each in members if each]
        if listed and not any(each.get("function") == "except" for each in groups):
            yield from listed
            return
        for holder in self._view.iterfind("datasource-dependencies"):
            for instance in holder.iterfind("column-instance"):
                field = Field(field_at(instance.get("name", "")).name, holder.get("datasource", source))
                is_number = instance.get("type") == "quantitative"
                if is_number and field not in listed and self.workbook.is_aggregate(field, self.source):
                    yield field
