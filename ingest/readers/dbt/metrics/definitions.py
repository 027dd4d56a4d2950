"""Semantic models and metrics in one form, from any version of dbt's YAML or artifacts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.dbt.nodes import Definition, Node, Project
from ingest.readers.dbt.references import References, references_in
from ingest.readers.shared.loose_json import Json, listed, mapping, records, text, texts, truthy

_OLD_AGGREGATES = ("count", "count_distinct", "sum", "average", "min", "max", "median")


@dataclass(eq=False)
class SemanticModel:
    name: str
    table: tuple[str, ...]
    """The parts of its relation's name; empty where its model is not known."""
    time_dimension: str = ""
    elements: dict[str, str] = field(default_factory=dict)
    """The SQL of each dimension and entity."""
    entities: dict[str, str] = field(default_factory=dict)
    """The type of each."""
    validity: tuple[str, str] = ("", "")
    """For a slowly changing dimension: the SQL for when a row begins and ends."""


@dataclass
class Measure:
    model: SemanticModel
    said: Json


@dataclass
class Layer:
    models: dict[str, SemanticModel] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    metrics: dict[str, Definition] = field(default_factory=dict)
    """With `type_params` lifted to the top, as the newest YAML has them."""


def layer_of(project: Project) -> Layer:
    layer, references = Layer(), References(project)

    def table_of(said: Json) -> tuple[str, ...]:
        nodes = [references.find(each) for each in references_in(text(said.get("model")))]
        nodes += [project.nodes.get(key) for key in texts(mapping(said.get("depends_on")).get("nodes"))]
        relation = mapping(said.get("node_relation"))
        parts = [text(relation.get(key)) for key in ("database", "schema_name", "alias")]
        return next((node.parts for node in nodes if node), tuple(filter(None, parts)))

    for each in filter(_enabled, project.semantic_models):
        _add_model(layer, each, table_of(each.said))
    for node in project.nodes.values():
        _add_inline(layer, node)
    for each in filter(_enabled, project.metrics):
        said = _lifted(each.said)
        if said.get("calculation_method") or said.get("type") in (*_OLD_AGGREGATES, "expression"):
            said = _modernised(layer, said, table_of(said))
        layer.metrics[text(said.get("name"))] = Definition(said, each.file, each.line, each.package)
    return layer


def _enabled(definition: Definition) -> bool:
    said = definition.said
    return bool(text(said.get("name"))) and truthy(mapping(said.get("config")).get("enabled", True))


def _add_model(layer: Layer, definition: Definition, table: tuple[str, ...]) -> None:
    said = definition.said
    time = text(mapping(said.get("defaults")).get("agg_time_dimension"))
    model = layer.models[text(said["name"])] = SemanticModel(text(said["name"]), table, time)
    for each in (*records(said.get("dimensions")), *records(said.get("entities"))):
        model.elements[text(each.get("name"))] = expression_of(each)
    model.entities = {text(e.get("name")): text(e.get("type")).lower() for e in records(said.get("entities"))}
    if primary := text(said.get("primary_entity")):
        model.entities.setdefault(primary, "primary")
    model.validity = _validity(said)
    for measure in records(said.get("measures")):
        name = text(measure.get("name"))
        layer.measures[name] = Measure(model, measure)
        if truthy(measure.get("create_metric")):
            about = {key: measure.get(key) for key in ("name", "label", "description")}
            metric = about | {"type": "simple", "measure": name}
            layer.metrics[name] = Definition(metric, definition.file, definition.line, definition.package)


def expression_of(said: Json) -> str:
    """With none, the column of the same name."""
    return text(said.get("expr")).strip() or text(said.get("name"))


def _validity(said: Json) -> tuple[str, str]:
    whole = mapping(said.get("validity_params"))
    ends = {"is_start": text(whole.get("is_valid_from")), "is_end": text(whole.get("is_valid_to"))}
    for each in records(said.get("dimensions")):
        marks = mapping((mapping(each.get("type_params")) or each).get("validity_params"))
        ends |= {end: expression_of(each) for end in ends if marks.get(end)}
    return ends["is_start"], ends["is_end"]


def _add_inline(layer: Layer, node: Node) -> None:
    """Since dbt 1.12, a model's own YAML can hold its semantic model and its metrics."""
    said = node.properties
    settings = mapping(said.get("semantic_model"))
    if not said.get("semantic_model") or not truthy(settings.get("enabled", True)) or not node.latest:
        return
    name, derived = text(settings.get("name")) or node.name, mapping(said.get("derived_semantics"))
    model = {
        "name": name,
        "defaults": {"agg_time_dimension": said.get("agg_time_dimension")},
        "primary_entity": said.get("primary_entity"),
        "entities": [*_on_columns(said, "entity"), *records(derived.get("entities"))],
        "dimensions": [*_on_columns(said, "dimension"), *records(derived.get("dimensions"))],
    }
    _add_model(layer, Definition(model, node.file), node.parts)
    for each in records(said.get("metrics")):
        metric = Definition({"type": "simple", "semantic_model": name} | each, node.file, 1, node.package)
        if _enabled(metric):
            layer.metrics[text(each["name"])] = metric


def _on_columns(said: Json, key: str) -> Iterator[Json]:
    for column in records(said.get("columns")):
        if part := column.get(key):
            name = column.get("name")
            yield {"name": name, "expr": name} | (mapping(part) or {"type": part})


def _lifted(said: Json) -> Json:
    parameters = mapping(said.get("type_params"))
    nested = ("cumulative_type_params", "conversion_type_params", "metric_aggregation_params")
    lifted: Json = {}
    for part in (said, parameters, *(mapping(parameters.get(key)) for key in nested)):
        lifted |= {key: value for key, value in part.items() if value is not None}
    return lifted


def _modernised(layer: Layer, said: Json, table: tuple[str, ...]) -> Json:
    """Before dbt 1.6, a metric named its own model, and its filters named columns."""
    method = text(said.get("calculation_method") or said.get("type"))
    expression = text(said.get("expression") or said.get("sql"))
    if method in ("derived", "expression"):
        call = re.compile(r"""\{\{\s*metric\(\s*['"](\w+)['"]\s*\)\s*\}\}""")
        inputs = texts(*listed(said.get("metrics")), call.findall(expression))
        return said | {"type": "derived", "expr": call.sub(r"\1", expression), "metrics": list(inputs)}
    name, time = f"{text(said.get('name'))}_rows", text(said.get("timestamp"))
    layer.models[name] = SemanticModel(name, table, time, {time: time})
    tests = [
        " ".join(text(f.get(key)) for key in ("field", "operator", "value"))
        for f in records(said.get("filters"))
    ]
    kind = "cumulative" if said.get("window") else "simple"
    return said | {"type": kind, "semantic_model": name, "agg": method, "expr": expression, "filter": tests}


def filters_of(said: Json) -> tuple[str, ...]:
    """A string, a list of them, or the artifacts' `where_filters`."""
    given: Any = said.get("filter")
    items = listed(mapping(given).get("where_filters", given))
    found = texts(*(each.get("where_sql_template") if isinstance(each, dict) else each for each in items))
    return tuple(each.strip() for each in found if each.strip())


def input_of(said: Any) -> Json:
    """A metric or a measure that another uses: its name alone, or with a filter, alias or offset."""
    return said if isinstance(said, dict) else {"name": text(said)}
