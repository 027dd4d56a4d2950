"""A small Superset export of a shop."""

import yaml

from ingest.readers import superset
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import Read
from tests.support import file_set

DDL = "create table shop.orders (id int, amount int, cost int, region text, status text, placed_at timestamp)"
COLUMNS = [
    {"column_name": "id", "type": "INTEGER"},
    {"column_name": "amount", "type": "INTEGER"},
    {"column_name": "region", "type": "TEXT"},
    {"column_name": "status", "type": "TEXT"},
    {"column_name": "placed_at", "is_dttm": True},
    {"column_name": "margin", "expression": "amount - cost -- before tax", "type": "INTEGER"},
]


def database(uri="duckdb:///shop.db", **more):
    return {"database_name": "Shop", "sqlalchemy_uri": uri, "uuid": "db", **more}


def dataset(**more):
    metrics = [{"metric_name": "revenue", "expression": "SUM(amount)"}]
    base = {"table_name": "orders", "schema": "shop", "uuid": "ds", "database_uuid": "db", "sql": None}
    return {**base, "columns": COLUMNS, "metrics": metrics, **more}


def chart(kind="big_number_total", name="Chart", **params):
    params = params or {"metric": "revenue"}
    return {
        "slice_name": name,
        "viz_type": kind,
        "params": params,
        "uuid": name.lower(),
        "dataset_uuid": "ds",
    }


def where(column, operator, value=None):
    return {
        "expressionType": "SIMPLE",
        "clause": "WHERE",
        "subject": column,
        "operator": operator,
        "comparator": value,
    }


def native(column=None, default=None, **more):
    targets = [{"column": {"name": column}}] if column else [{}]
    kind = "filter_select" if column else "filter_time"
    return {
        "filterType": kind,
        "targets": targets,
        "defaultDataMask": {"extraFormData": default or {}},
        **more,
    }


def dashboard(*filters, title="Sales", charts=("Chart",)):
    position = {
        "ROOT_ID": {"type": "ROOT", "children": ["TABS"]},
        "TABS": {"type": "TABS", "children": ["TAB-1"]},
        "TAB-1": {"type": "TAB", "children": ["NOTE", "ROW"], "meta": {"text": "Today"}},
        "NOTE": {"type": "MARKDOWN", "meta": {"height": 12}},
        "ROW": {"type": "ROW", "children": [f"CHART-{name}" for name in charts]},
    }
    for number, name in enumerate(charts, 1):
        meta = {"uuid": name.lower(), "chartId": number, "width": 4, "height": 50, "sliceName": name}
        position[f"CHART-{name}"] = {"type": "CHART", "meta": meta}
    metadata = {"native_filter_configuration": list(filters)}
    slug = title.lower()
    return {"dashboard_title": title, "uuid": slug, "slug": slug, "position": position, "metadata": metadata}


def files(charts=None, data=None, boards=(), db=None, kind="assets", more=None):
    documents = {
        "metadata.yaml": {"version": "1.0.0", "type": kind},
        "databases/Shop.yaml": db or database(),
        "datasets/Shop/orders_7.yaml": data or dataset(),
        **{f"charts/chart_{n}.yaml": each for n, each in enumerate(charts or [chart()], 41)},
        **{f"dashboards/board_{n}.yaml": each for n, each in enumerate(boards, 5)},
    }
    return {path: yaml.safe_dump(each) for path, each in documents.items()} | (more or {})


def read(*args, variables=None, **kwargs):
    return Read(superset.read(file_set(files(*args, **kwargs)), Options(variables=variables or {})))
