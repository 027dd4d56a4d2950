import json
from datetime import date

import pytest
import yaml

from graph.core.facts import Statement
from graph.questions.walk import walk
from graph.sql.resolving import resolve
from tests.ingest.readers.bi_facts import damaged
from tests.ingest.readers.looker.support import DDL, found, lineage, readings, rows
from tests.stored import edges, ingest, nodes
from tests.support import sample

MODELS = yaml.safe_load("""
- name: sailings
  model: ref('sailings')
  defaults: {agg_time_dimension: left_at}
  entities: [{name: sailing, type: primary, expr: id}, {name: route, type: foreign, expr: route_id}]
  dimensions: [{name: left_at, type: time}, {name: state, type: categorical}]
  measures:
  - {name: fuel, agg: sum, create_metric: true}
  - {name: trips, agg: sum, expr: 1, create_metric: true}
  - {name: routes_sailed, agg: count_distinct, expr: route_id}
  - {name: last_fuel, agg: sum, expr: fuel, non_additive_dimension: {name: left_at, window_choice: max}}
- name: routes
  model: ref('routes')
  entities: [{name: route, type: primary, expr: id}]
  dimensions: [{name: is_long, type: categorical, expr: miles > 20}]
""")
DAYS = date(2024, 3, 1), date(2024, 3, 2), date(2024, 4, 10)
LONG = "{{ Dimension('route__is_long') }}"


def project(**schema):
    return {
        "dbt_project.yml": "name: ferries\nmodels: {ferries: {+schema: port}}",
        "macros/name.sql": "{% macro generate_schema_name(name, node) %}{{ name }}{% endmacro %}",
        "models/sailings.sql": "select id, route_id, state, left_at, fuel from raw.sailings",
        "models/routes.sql": "select id, miles from raw.routes",
        "models/schema.yml": yaml.safe_dump(schema),
    }


def with_metric(type, filter=None, **parameters):
    metric = {"name": "it", "label": "It", "type": type, "filter": filter, "type_params": parameters}
    return project(semantic_models=MODELS, metrics=[metric])


def by_day(files):
    values = dict(rows(files))
    return [values.get(day) for day in DAYS]


EARLIER = {"name": "fuel", "alias": "earlier"}


@pytest.mark.parametrize(
    ("type", "said", "values"),
    [
        ("simple", {"measure": "fuel"}, [5, 5, 9]),
        ("simple", {"measure": "last_fuel"}, [5, 0, 9]),
        ("simple", {"measure": "trips", "filter": LONG}, [None, 1, 1]),
        (
            "simple",
            {"measure": {"name": "trips", "filter": "{{ Dimension('sailing__state') }} = 'done'"}},
            [1, 1, None],
        ),
        (
            "simple",
            {"measure": "trips", "filter": "{{ TimeDimension('metric_time', 'month') }} = '2024-03-01'"},
            [1, 2, None],
        ),
        (
            "simple",
            {"measure": "trips", "filter": "{{ Metric('fuel', group_by=['route']) }} > 9"},
            [1, 1, None],
        ),
        ("ratio", {"numerator": "fuel", "denominator": "trips"}, [5, 2.5, 9]),
        ("ratio", {"numerator": {"name": "trips", "filter": LONG}, "denominator": "trips"}, [None, 0.5, 1]),
        ("derived", {"expr": "fuel - trips", "metrics": ["fuel", "trips"], "filter": LONG}, [None, -1, 8]),
        (
            "derived",
            {"expr": "trips + earlier", "metrics": [EARLIER | {"offset_window": "1 day"}, "trips"]},
            [None, 7, None],
        ),
        ("derived", {"expr": "earlier", "metrics": [EARLIER | {"offset_to_grain": "month"}]}, [5, 5, None]),
        ("cumulative", {"measure": "fuel"}, [5, 10, 19]),
        ("cumulative", {"measure": "fuel", "cumulative_type_params": {"grain_to_date": "month"}}, [5, 10, 9]),
        ("cumulative", {"measure": "routes_sailed", "window": "2 days"}, [1, 2, 1]),
    ],
)
def test_a_metric_gives_its_value_for_each_day(type, said, values):
    assert by_day(with_metric(type, **said)) == values


def test_a_metric_reads_only_its_own_columns():
    values, deciding = lineage(found(with_metric("simple", LONG, measure="fuel"))[1])
    assert values == {"sailings.fuel", "sailings.left_at"}
    assert deciding == {"sailings.left_at", "sailings.route_id", "routes.id", "routes.miles"}


def test_a_conversion_names_its_entity_and_is_marked():
    said = {"entity": "route", "base_measure": "trips", "conversion_measure": "fuel", "window": "7 days"}
    node, statement = found(with_metric("conversion", conversion_type_params=said))
    assert node.unread
    assert "sailings.route_id" in lineage(statement)[1]


def test_metrics_written_inside_a_model():
    model = yaml.safe_load("""
    name: sailings
    semantic_model: {enabled: true}
    agg_time_dimension: left
    columns:
    - {name: id, entity: {type: primary, name: sailing}}
    - {name: left_at, dimension: {type: time, name: left}}
    - {name: state, dimension: categorical}
    metrics:
    - {name: burnt, type: simple, agg: sum, expr: fuel, filter: "{{ Dimension('sailing__state') }} = 'done'"}
    - {name: it, label: It, type: cumulative, input_metric: burnt}
    """)
    assert by_day(project(models=[model])) == [5, 10, None]


def test_metrics_from_before_semantic_models():
    tests = [{"field": "state", "operator": "=", "value": "'done'"}]
    burnt = {"name": "burnt", "model": "ref('sailings')", "calculation_method": "sum", "expression": "fuel"}
    twice = {
        "name": "it",
        "label": "It",
        "calculation_method": "derived",
        "expression": "{{ metric('burnt') }} * 2",
    }
    assert by_day(project(metrics=[burnt | {"timestamp": "left_at", "filters": tests}, twice])) == [
        10,
        10,
        None,
    ]


@pytest.mark.parametrize(
    ("type", "said", "reason"),
    [
        ("simple", {"measure": "nope"}, "no semantic model has the measure nope"),
        ("simple", {"measure": "fuel", "filter": "{{ Dimension('crew__size') }}"}, "has crew__size"),
        ("derived", {"expr": "it", "metrics": ["it"]}, "by way of itself"),
        ("cumulative", {"measure": "fuel", "window": "soon"}, "not in a form"),
    ],
)
def test_a_metric_that_does_not_resolve_says_why_and_spares_the_rest(type, said, reason):
    files = with_metric(type, **said)
    assert reason in found(files)[1].gap
    assert [each.file for reading in readings(files) for each in reading.problems] == ["models/schema.yml"]
    assert rows(files, "fuel")


@pytest.mark.django_db
def test_an_exposure_walks_back_through_its_metric():
    exposure = {"name": "board", "type": "dashboard", "depends_on": ["metric('fuel')"]}
    ingest(project(semantic_models=MODELS, exposures=[exposure]), dialect="duckdb")
    assert "port.sailings.fuel -> metric:dbt/port/fuel.fuel" in edges()
    assert any(each.startswith("metric:dbt/port/fuel.") and "-> external:board" in each for each in edges())
    assert nodes()["metric:dbt/port/fuel"].traced


@pytest.mark.django_db
@pytest.mark.parametrize("order", [1, -1])
def test_a_semantic_manifest_alone_joins_the_warehouse(order):
    models = [each | {"node_relation": {"schema_name": "port", "alias": each["name"]}} for each in MODELS]
    document = json.dumps({"semantic_models": models, "metrics": [], "project_configuration": {}})
    for source, files in [("metrics", {"m.json": document}), ("port", {"port.sql": DDL})][::order]:
        ingest(files, source)
    assert "port.sailings.fuel -> metric:dbt/port/fuel.fuel" in edges()


def real_metrics(path):
    facts = [fact for reading in readings({"m.json": sample(path).read_bytes()}) for fact in reading.facts]
    statements = [
        fact for fact in facts if isinstance(fact, Statement) and fact.sql.target.startswith("metric:")
    ]
    return {each.sql.target.rpartition("/")[2]: each for each in statements}


def test_a_real_semantic_manifest_gives_the_labelled_columns():
    metrics = real_metrics("bi/dbt-semantic/pbi-osi-converter/semantic_manifest.json")
    labels = {
        "finishers": {"is_finisher"},
        "review_flag_rate": {"any_review_flag", "is_valid_sbr_finisher"},
        "result_rows": set(),
    }
    for name, columns in labels.items():
        (write,) = resolve(metrics[name].sql, {}).writes
        assert {each.column for each in write.columns[-1].inputs if each.column} == columns


@pytest.mark.parametrize(
    "path",
    [
        "pipeline/dbt-semantic/metricflow/SIMPLE_MODEL.json",
        "pipeline/dbt-semantic/metricflow/SCD_MODEL.json",
        "pipeline/dbt/artifacts-parser/manifest/v12/jaffle_shop/manifest_1.12.json",
    ],
)
def test_every_real_metric_resolves(path):
    metrics = real_metrics(path)
    assert metrics
    assert {name: each.gap for name, each in metrics.items() if each.gap} == {}
    assert all(lineage(each)[0] for each in metrics.values())


def test_odd_values_never_sink_the_other_metrics():
    models = [each | {"node_relation": {"alias": each["name"]}} for each in MODELS]
    inputs = [EARLIER | {"offset_window": "1 day", "filter": LONG}]
    metric = {"name": "it", "type": "derived", "type_params": {"expr": "earlier", "metrics": inputs}}
    for document in damaged({"semantic_models": models, "metrics": [metric]}, 150):
        (reading,) = readings({"m.json": json.dumps(document | {"project_configuration": {}})})
        assert reading.format == "dbt semantic manifest"


@pytest.mark.django_db
def test_a_bare_name_means_the_table_and_not_the_metric_named_after_it():
    metric = {"name": "legs", "type": "simple", "type_params": {"measure": "trips"}}
    ingest(project(semantic_models=MODELS, metrics=[metric]) | {"models/legs.sql": "select 1 as id"})
    assert walk("legs").hops[0].node == "port.legs"
    assert walk("metric:legs").hops[0].kind == "metric"
