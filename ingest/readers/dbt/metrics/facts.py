"""Metrics as nodes between the models that they read and the exposures that show them."""

from functools import partial

from graph.core.facts import Declaration, DeclaredEdge
from graph.core.names import Kind, join_name, prefixed
from ingest.readers.dbt.declarations import owners_of, tier_of
from ingest.readers.dbt.metrics.definitions import layer_of
from ingest.readers.dbt.metrics.lowering import Lowering
from ingest.readers.dbt.metrics.rows import TIME
from ingest.readers.dbt.nodes import Definition, Project
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.files import InputFile
from ingest.readers.shared.loose_json import mapping, records, text, texts
from ingest.readers.shared.reading import Options, Reading
from ingest.readers.shared.tiles import declare, lowered, statement_of


def add_metrics(project: Project, reading: Reading) -> None:
    layer, dialect = layer_of(project), project.target.dialect
    nodes = {}
    for name, metric in sorted(layer.metrics.items()):
        lowering = Lowering(layer, dialect)
        sql, gap = lowered(partial(lowering.sql, name), "dbt")
        node = nodes[name] = _declaration(metric, lowering, project)
        tables = sorted({join_name(parts) for parts in lowering.tables if parts and gap})
        reading.facts += [node, statement_of(node, sql, dialect, gap=gap, depends_on=tables)]
        if gap:
            reading.problem(metric.file, metric.line, f"the metric {name} is not traced: {gap}")
    for exposure in project.exposures:
        target = prefixed(Kind.EXTERNAL, exposure.name)
        for name in exposure.metrics:
            if name in nodes:
                edge = DeclaredEdge(
                    file=exposure.file, line=exposure.line, source=nodes[name].name, target=target
                )
                reading.facts.append(edge)
            else:
                reading.problem(exposure.file, exposure.line, f"{exposure.name}: no metric is called {name}")


def _declaration(metric: Definition, lowering: Lowering, project: Project) -> Declaration:
    said, name = metric.said, text(metric.said["name"])
    config = mapping(said.get("config"))
    meta = mapping(said.get("meta")) | mapping(config.get("meta"))
    # A semantic manifest does not name its project, so a metric is known by where its first table is.
    place = next(
        (join_name(parts[:-1]) for parts in lowering.tables if parts[:-1]),
        project.target.place or project.name,
    )
    return declare(
        Kind.METRIC,
        "dbt",
        f"{place}/{name}",
        text(said.get("label")) or name,
        place=f"{place}/{name}" if text(said.get("label")).lower() not in ("", name) else place,
        file=metric.file,
        line=metric.line,
        handles=(f"metric.{metric.package}.{name}",) if metric.package else (),
        description=text(said.get("description")).strip(),
        owners=owners_of(meta, text(config.get("group") or said.get("group")), project),
        tier=tier_of(meta),
        tags=texts(said.get("tags"), config.get("tags")),
        formulas=tuple(dict.fromkeys(lowering.formulas)),
        unread=tuple(dict.fromkeys(lowering.unread)),
        approximate=lowering.approximate,
        period_column=TIME,
        properties={"type": text(said.get("type"))},
    )


def read_semantic_manifest(file: InputFile, options: Options) -> Reading:
    """For one that comes with no project and no manifest, which would say the same and more."""
    document = file.json()
    models = [Definition(said, file.path) for said in records(document.get("semantic_models"))]
    metrics = [Definition(said, file.path) for said in records(document.get("metrics"))]
    relations = [mapping(each.said.get("node_relation")) for each in models]
    place = min(
        (join_name(text(each.get(key)) for key in ("database", "schema_name")) for each in relations),
        default="",
    )
    backticks = any("`" in text(each.get("relation_name")) for each in relations)
    dialect = options.dialect or ("bigquery" if backticks else "")
    reading = Reading(
        "dbt semantic manifest", file.root, f"dbt-metrics:{place}", f"dbt metrics ({place})", files=1
    )
    add_metrics(
        Project("", Target("", dialect, "", "", place), semantic_models=models, metrics=metrics), reading
    )
    reading.notes.append(f"Metrics in {file.path}: {len(metrics) or 'none'}.")
    return reading
