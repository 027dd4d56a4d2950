"""Which of a chart's settings hold its columns and metrics. That depends on its type."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.shared.loose_json import Json, bounded_int, json_object, mappings, non_blank, trimmed
from ingest.readers.superset.filters import Filter, chart_filters, simple_filters

TIME = "time"
"""Among a type's columns: the x axis, or in older charts the time column."""

# The types, then the settings that hold their columns, then those that hold their metrics.
_FAMILIES = (
    ("big_number_total pop_kpi bullet", "", "metric"),
    ("big_number time_pivot", TIME, "metric"),
    (
        "echarts_timeseries echarts_timeseries_bar echarts_timeseries_line echarts_timeseries_scatter "
        "echarts_timeseries_smooth echarts_timeseries_step echarts_area mixed_timeseries line area bar "
        "compare rose horizon time_table paired_ttest",
        f"{TIME} groupby",
        "metrics",
    ),
    ("dual_line cal_heatmap", TIME, "metric metric_2 metrics"),
    ("waterfall heatmap_v2", f"{TIME} groupby", "metric"),
    ("pie funnel gauge_chart treemap_v2 sankey directed_force", "groupby", "metric"),
    ("table ag-grid-table handlebars", "groupby", "metrics percent_metrics"),
    ("radar treemap partition", "groupby", "metrics"),
    ("dist_bar box_plot pivot_table", "groupby columns", "metrics"),
    ("pivot_table_v2", "groupbyRows groupbyColumns", "metrics"),
    ("sunburst", "groupby", "metric secondary_metric"),
    ("sunburst_v2", "columns", "metric secondary_metric"),
    ("bubble bubble_v2", "entity series", "x y size"),
    ("histogram_v2", "column groupby", ""),
    ("histogram", "all_columns_x groupby", ""),
    ("heatmap", "all_columns_x all_columns_y", "metric"),
    ("word_cloud para", "series", "metric metrics secondary_metric"),
    ("world_map country_map", "entity", "metric secondary_metric"),
    ("chord", "groupby columns", "metric"),
    ("sankey_v2 graph_chart", "source target source_category target_category", "metric"),
    ("tree_chart", "id parent name", "metric"),
    ("gantt_chart", "start_time end_time y_axis series tooltip_columns", "tooltip_metrics"),
    ("mapbox", "all_columns_x all_columns_y groupby", ""),
    (
        "deck_scatter deck_grid deck_hex deck_screengrid deck_heatmap deck_contour deck_arc deck_path "
        "deck_polygon deck_geojson",
        "spatial start_spatial end_spatial line_column geojson dimension js_columns tooltip_contents",
        "size metric point_radius_fixed",
    ),
)
_CONTROLS = {kind: (columns, metrics) for kinds, columns, metrics in _FAMILIES for kind in kinds.split()}
_USUAL_CONTROLS = ("x_axis groupby columns all_columns series entity", "metric metrics secondary_metric")
_TABLES = ("table", "ag-grid-table", "handlebars")
_SPATIAL = {"latlong": ("lonCol", "latCol"), "delimited": ("lonlatCol",), "geohash": ("geohashCol",)}
_AFTERWARDS = {
    "rolling_type": "a rolling window",
    "resample_rule": "resampling",
    "contributionMode": "shares of a total",
    "contribution": "shares of a total",
    "percent_metrics": "shares of a total",
    "time_compare": "a comparison with an earlier period",
    "forecastEnabled": "a forecast",
    "bins": "binning",
    "js_data_mutator": "JavaScript",
}


@dataclass
class Query:
    """Columns and metrics are names of the dataset's, or ad hoc objects."""

    columns: list[Any]
    metrics: list[Any]
    filters: list[Filter]
    label: str = ""
    axis: Any = None
    """The column that the time grain applies to, if it holds times."""
    time_column: str = ""
    time_range: str = ""
    time_grain: str = ""
    grouped: bool = False
    """Also without metrics."""
    sort_metrics: list[tuple[Any, bool]] = field(default_factory=list)
    sort_names: list[tuple[str, bool]] = field(default_factory=list)
    """Each with whether it ascends."""
    row_limit: int = 0
    unread: list[str] = field(default_factory=list)
    gap: str = ""


def queries_of(chart: Json) -> list[Query]:
    kind, params = trimmed(chart.get("viz_type")), json_object(chart.get("params"))
    if kind == "mixed_timeseries" and params.get("metrics_b"):
        return [_query(kind, params, "", "query A"), _query(kind, params, "_b", "query B")]
    if kind in _CONTROLS:
        return [_query(kind, params)]
    if saved := mappings(json_object(chart.get("query_context")).get("queries")):
        return [_saved_query(each, f"query {n}" if saved[1:] else "") for n, each in enumerate(saved, 1)]
    query = _query(kind, params)
    query.gap = f"the chart type {kind} is not known, so it may read further columns"
    return [query]


def _query(kind: str, params: Json, suffix: str = "", label: str = "") -> Query:
    def own(key: str) -> Any:
        return params.get(key + suffix)

    column_keys, metric_keys = (keys.split() for keys in _CONTROLS.get(kind, _USUAL_CONTROLS))
    mode = params.get("query_mode") or ("raw" if params.get("all_columns") else "aggregate")
    raw = kind in _TABLES and mode == "raw"
    if raw:
        column_keys, metric_keys = ["all_columns"], []
    query = Query(
        columns=[each for key in column_keys if key != TIME for each in _columns(own(key))],
        metrics=[each for key in metric_keys for each in _metrics(own(key))],
        filters=list(chart_filters(params, suffix)),
        label=label,
        time_column=trimmed(params.get("granularity_sqla")),
        time_range=trimmed(params.get("time_range")),
        time_grain=trimmed(params.get("time_grain_sqla")),
        grouped=kind in _TABLES and not raw,
        row_limit=bounded_int(own("row_limit"), 10**9),
    )
    if TIME in column_keys or (query.grouped and params.get("include_time")):
        query.axis = params.get("x_axis") or query.time_column
        query.columns[:0] = non_blank(query.axis)
    elif query.grouped or kind == "pivot_table_v2":
        times = json_object(params.get("temporal_columns_lookup"))
        query.axis = next((each for each in query.columns if times.get(trimmed(each))), None)
    if raw:
        query.sort_names = list(_raw_order(params))
    else:
        chosen = non_blank(own("series_limit_metric") or own("timeseries_limit_metric"))
        ascending = bool(chosen) and own("order_desc") is False
        query.sort_metrics = [(each, ascending) for each in (chosen or query.metrics)[:1]]
        steps = {words: None for key, words in _AFTERWARDS.items() if own(key) and own(key) != "None"}
        query.unread = [f"Superset then applies {words} to the query's result." for words in steps]
    if TIME in column_keys and own("groupby") and (most := bounded_int(own("series_limit") or own("limit"))):
        query.unread.append(f"Superset keeps only the top {most} series.")
    return query


def _saved_query(saved: Json, label: str) -> Query:
    """As the chart's plugin built it when the chart was last saved."""
    extras = json_object(saved.get("extras"))
    return Query(
        columns=non_blank(saved.get("columns") or saved.get("groupby")),
        metrics=non_blank(saved.get("metrics")),
        filters=[*simple_filters(saved.get("filters")), *chart_filters(extras)],
        label=label,
        time_column=trimmed(saved.get("granularity")),
        time_range=trimmed(saved.get("time_range")),
        unread=["The chart's type is not known, so its last saved query is read, without order or limit."],
    )


def _columns(value: Any) -> Iterator[Any]:
    for each in non_blank(value):
        if not isinstance(each, dict) or "sqlExpression" in each:
            yield each
        else:
            yield from non_blank(
                [each.get(key) for key in _SPATIAL.get(trimmed(each.get("type")), ["column_name"])]
            )


def _metrics(value: Any) -> Iterator[Any]:
    for each in non_blank(value):
        if not isinstance(each, dict) or "type" not in each or "expressionType" in each:
            yield each
        elif each["type"] == "metric":
            yield from non_blank(each.get("value"))


def _raw_order(params: Json) -> Iterator[tuple[str, bool]]:
    for each in non_blank(params.get("order_by_cols")):
        pair = json_object(f'{{"pair": {each}}}').get("pair") if isinstance(each, str) else each
        if isinstance(pair, list) and len(pair) == 2:
            yield trimmed(pair[0]), bool(pair[1])
