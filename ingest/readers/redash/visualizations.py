"""Narrows a query to the columns that one visualization shows."""

import re

from graph.sql import unset_filter
from ingest.readers.shared.loose_json import Json, at, mappings, non_blank, trimmed
from ingest.readers.shared.sql_text import name_sql, output_names
from ingest.readers.shared.sql_trees import without_terminator

_COLUMN_OPTIONS = {
    "COUNTER": ("counterColName", "targetColName"),
    "MAP": ("latColName", "lonColName", "classify"),
    "CHOROPLETH": ("keyColumn", "countryCodeColumn", "valueColumn"),
    "WORD_CLOUD": ("column", "frequenciesColumn"),
    "COHORT": ("dateColumn", "stageColumn", "totalColumn", "valueColumn"),
    "PIVOT": ("rows", "cols", "vals"),
}
_FILTER_COLUMN = re.compile(r"(?:::|__)(?:multi-?)?filter$")


def narrowed(sql: str, visualization: Json, dialect: str) -> str:
    """The whole query where its result is shown whole, or where a chosen column cannot be found in it."""
    options = at(visualization, "options")
    counts_rows = visualization.get("type") == "COUNTER" and options.get("countRow")
    shown = {name.lower(): name for name in _columns(trimmed(visualization.get("type")), options)}
    names = output_names(sql, dialect) if shown or counts_rows else None
    if names is None:
        return sql
    if not counts_rows and (shown.keys() == set(names) or not ("*" in names or shown.keys() <= set(names))):
        return sql
    items = ["COUNT(*) AS row_count"] if counts_rows else [name_sql(each, dialect) for each in shown.values()]
    offers = [
        unset_filter(f"{name_sql(each, dialect)} IS NULL") for each in names if _FILTER_COLUMN.search(each)
    ]
    where = f"\nWHERE {' AND '.join(offers)}" if offers else ""
    return f"SELECT {', '.join(items)}\nFROM {subquery(sql, dialect)} query_result{where}"


def subquery(sql: str, dialect: str) -> str:
    return f"(\n{without_terminator(sql, dialect).strip()}\n)"


def _columns(kind: str, options: Json) -> list[str]:
    if kind == "CHART":
        # A custom chart's code can read any column.
        roles = {} if options.get("globalSeriesType") == "custom" else at(options, "columnMapping")
        return [name for name, role in roles.items() if role and role != "unused"]
    if kind in ("TABLE", "DETAILS"):
        columns = mappings(options.get("columns"))
        visible = [trimmed(each.get("name")) for each in columns if each.get("visible", True)]
        return visible if len(visible) < len(columns) else []
    if kind == "FUNNEL":
        return non_blank(
            [trimmed(at(options, key).get("colName")) for key in ("stepCol", "valueCol", "sortKeyCol")]
        )
    return non_blank(
        [trimmed(each) for key in _COLUMN_OPTIONS.get(kind, ()) for each in non_blank(options.get(key))]
    )
