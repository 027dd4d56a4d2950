import pytest
import yaml

from graph.core.facts import Placement
from ingest.readers import lightdash
from ingest.readers.shared.reading import Options
from tests.ingest.readers.bi_facts import damaged
from tests.ingest.readers.looker.support import found, lineage, readings, rows
from tests.support import file_set, sample

MODELS = """
models:
- name: sailings
  config:
    meta:
      sql_from: port.sailings
      primary_key: id
      joins: [{join: routes, alias: line, sql_on: '${line.id} = ${sailings.route_id}', relationship: many-to-one}]
      metrics: {spare: {type: number, sql: '${burnt} - ${not_cancelled}'}}
  columns:
  - name: route_id
  - name: left_at
  - name: state
    meta: {metrics: {known: {type: count}}}
  - name: fuel
    meta:
      metrics:
        burnt: {type: sum}
        not_cancelled: {type: count, filters: [{state: '!cancelled'}]}
"""
ROUTES = "type: model\nname: routes\nsql_from: port.routes\ndimensions: [{name: id}, {name: name}]"


def project(**query):
    chart = {"name": "It", "slug": "it", "metricQuery": {"exploreName": "sailings"} | query}
    return {
        "models/schema.yml": MODELS,
        "lightdash/routes.yml": ROUTES,
        "charts/it.yml": yaml.safe_dump(chart),
    }


def rule(field, operator, *values, **more):
    return {"target": {"fieldId": field}, "operator": operator, "values": list(values), **more}


def test_metrics_over_an_aliased_join():
    files = project(dimensions=["line_name"], metrics=["sailings_known", "sailings_spare"])
    assert rows(files) == [("North", 2, 8), ("South", 1, 8)]


def test_nested_filters_and_a_charts_own_fields():
    either = {"or": [rule("sailings_state", "isNull"), rule("sailings_state", "startsWith", "Do")]}
    files = project(
        dimensions=["is_big"],
        metrics=["sailings_peak"],
        filters={"dimensions": {"and": [either, rule("sailings_fuel", "equals", disabled=True)]}},
        customDimensions=[{"id": "is_big", "table": "sailings", "sql": "${sailings.fuel} > 5"}],
        additionalMetrics=[{"name": "peak", "table": "sailings", "type": "max", "sql": "${TABLE}.fuel"}],
        tableCalculations=[{"name": "twice", "sql": "${sailings.peak} * 2"}],
    )
    assert rows(files) == [(False, 5, 10), (True, 9, 18)]


@pytest.mark.parametrize(("targets", "burnt"), [({}, 10), ({"it": False}, 19)])
def test_a_dashboard_filters_and_places_its_charts(targets, burnt):
    tiles = [{"x": 18, "y": 2, "w": 9, "h": 4, "properties": {"chartSlug": slug}} for slug in ("it", "gone")]
    filters = {
        "dimensions": [rule("line_name", "equals", "North", tileTargets=targets), rule("other_x", "isNull")]
    }
    board = {"name": "Fleet", "slug": "fleet", "spaceSlug": "all", "tiles": tiles, "filters": filters}
    files = project(metrics=["sailings_burnt"]) | {"dashboards/fleet.yml": yaml.safe_dump(board)}
    assert rows(files) == [(burnt,)]
    assert "was not given" in found(files, "gone")[1].gap
    place = next(fact for fact in readings(files)[0].facts if isinstance(fact, Placement))
    assert (place.column, place.width) == (12, 6)


def test_a_sql_chart_is_read_as_written():
    assert rows({"it.sql.yml": "name: It\nspaceSlug: all\nsql: select count(*) from port.routes"}) == [(2,)]


def test_a_chart_without_its_model_or_field_says_so():
    files = project(metrics=["sailings_nope"])
    assert "no field sailings_nope" in found(files)[1].gap
    assert "ingest the dbt project" in found({"it.yml": files["charts/it.yml"]})[1].gap


@pytest.mark.parametrize("name", ["custom-sql-dimension", "sql-table-calculation"])
def test_real_charts_give_the_labelled_columns(name):
    chart = sample(f"bi/lightdash/lightdash-examples/pre-aggregate-{name}.yml").read_text()
    amount = {"name": "amount", "meta": {"metrics": {"total_order_amount": {"type": "sum"}}}}
    orders = {"name": "orders", "columns": [amount, {"name": "order_date"}, {"name": "status"}]}
    files = {"chart.yml": chart, "orders.yml": yaml.safe_dump({"models": [orders]})}
    values, deciding = lineage(found(files, yaml.safe_load(chart)["name"])[1])
    assert (values - deciding, deciding) == ({"orders.amount"}, {"orders.order_date", "orders.status"})


def test_odd_values_never_sink_the_dashboard():
    tiles = [{"x": 1, "w": 9, "properties": {"chartSlug": "it"}}]
    board = {
        "slug": "fleet",
        "tiles": tiles,
        "filters": {"dimensions": [rule("line_name", "equals", "North")]},
    }
    files = project(dimensions=["line_name"], metrics=["sailings_spare"])
    for said in damaged(
        {"board": board, "models": yaml.safe_load(MODELS), "chart": yaml.safe_load(files["charts/it.yml"])},
        60,
    ):
        texts = {f"{name}.yml": yaml.safe_dump(each) for name, each in said.items()}
        texts["board.yml"] += "spaceSlug: all"
        (reading,) = lightdash.read(file_set(texts | {"routes.yml": ROUTES}), Options())
        assert reading.facts or reading.problems
