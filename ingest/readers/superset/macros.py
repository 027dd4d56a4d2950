"""What Superset gives a template: the chart's filters, its time range, and who is looking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from ingest.readers.shared.jinja.unknown import Unknown, Unknowns
from ingest.readers.superset.conditional_filters import STAND_IN
from ingest.readers.superset.filters import TEMPORAL_RANGE, Filter
from ingest.readers.superset.time_ranges import restricts, time_range

_VIEWER = ("current_username", "current_user_id", "current_user_email", "current_user_roles")


@dataclass
class Macros:
    unknowns: Unknowns
    dialect: str
    filters: Sequence[Filter] = ()
    offered: Sequence[str] = ()
    time_range: str = ""
    offering: bool = False
    """Whether filters that are only offered have a stand-in value."""
    asked: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    """Columns whose filters the template has taken over from the outer query."""
    time_removed: bool = False

    def names(self) -> dict[str, Any]:
        timed = restricts(self.time_range)
        return {name: self._viewer(name) for name in _VIEWER} | {
            "filter_values": self.filter_values,
            "get_filters": self.get_filters,
            "get_time_filter": self.get_time_filter,
            "url_param": self.url_param,
            "cache_key_wrapper": lambda value: value,
            "from_dttm": self._value("the time range's start") if timed else None,
            "to_dttm": self._value("the time range's end") if timed else None,
        }

    def get_filters(self, column: str, remove_filter: bool = False) -> list[dict[str, Any]]:
        self.asked.add(column)
        if remove_filter:
            self.removed.add(column)
        found = [each for each in self.filters if each.column == column and each.operator != TEMPORAL_RANGE]
        if not found and self.offering and column in self.offered:
            found = [Filter(column, "IN", [STAND_IN])]
        return [
            {
                "col": column,
                "op": each.operator,
                "val": list(each.values) if "IN" in each.operator else each.value,
            }
            for each in found
            if each.value is not None
        ]

    def filter_values(self, column: str, default: Any = None, remove_filter: bool = False) -> list[Any]:
        given = [each["val"] for each in self.get_filters(column, remove_filter)]
        values = [value for each in given for value in (each if isinstance(each, list) else [each])]
        return values or ([default] if default else [])

    def get_time_filter(
        self,
        column: str | None = None,
        default: str | None = None,
        target_type: str | None = None,
        strftime: str | None = None,
        remove_filter: bool = False,
    ) -> SimpleNamespace:
        self.time_removed |= remove_filter
        written = self.time_range if restricts(self.time_range) else default or "No filter"
        bounds = time_range(written, self.dialect)
        since, until = (
            (self._value("the time range") if strftime else bound) if bound else None
            for bound in (bounds.since, bounds.until)
        )
        return SimpleNamespace(from_expr=since, to_expr=until, time_range=written)

    def url_param(self, param: str, default: Any = None, *_: Any, **__: Any) -> Any:
        return self._value(f"the URL's parameter {param}") if default is None else default

    def _viewer(self, name: str) -> Callable[..., Unknown]:
        return lambda *_, **__: self._value(f"{name}()")

    def _value(self, what: str) -> Unknown:
        return self.unknowns.make(f"{what} is only known when the chart is shown", like="NULL")
