"""The database, schema and alias that dbt would give each node."""

from collections import defaultdict
from typing import Any

from ingest.readers.dbt.ephemeral import name_ephemerals
from ingest.readers.dbt.jinja.objects import NodeView
from ingest.readers.dbt.jinja_context import Run
from ingest.readers.dbt.nodes import SNAPSHOT, SOURCE, Node, Project
from ingest.readers.dbt.renderer import Renderer
from ingest.readers.shared.jinja.unknown import is_marked
from ingest.readers.shared.loose_json import text


def name_node(node: Node, project: Project, renderer: Renderer) -> None:
    """A part that cannot be known is left empty."""
    target, config = project.target, node.config
    custom = {part: config.get(part) for part in ("database", "schema", "alias")}
    schema = target.schema or renderer.context.sandbox.unknowns.make("the target's schema is not known")
    usual = {
        "database": custom["database"] or target.database,
        "schema": f"{schema}_{text(custom['schema']).strip()}" if custom["schema"] else schema,
        "alias": custom["alias"]
        or (f"{node.name}_v{node.version.replace('.', '_')}" if node.version else node.name),
    }
    database, schema, alias = (
        _generated(part, custom[part], node, project, renderer) or usual[part] for part in usual
    )
    if node.kind == SNAPSHOT:
        database, schema = config.get("target_database") or database, config.get("target_schema") or schema
    place(node, project, database, schema, alias)


def place(node: Node, project: Project, database: Any, schema: Any, identifier: Any) -> None:
    database, schema, identifier = (
        "" if is_marked(p) else text(p).strip() for p in (database, schema, identifier)
    )
    node.database = database if project.target.has_databases and database != "None" else ""
    node.schema, node.identifier = schema, identifier or node.name


def _generated(part: str, custom: Any, node: Node, project: Project, renderer: Renderer) -> str:
    """By the project's own `generate_schema_name` and its like."""
    macros, name = renderer.context.macros, f"generate_{part}_name"
    macro = macros.own(name, node.package) or macros.implementation(name, [project.name])
    if not macro:
        return ""
    result = renderer.call(lambda: macro(custom, NodeView(node)), Run(package=node.package))
    return str.strip(str(result)) if result is not None else ""


def settle_clashes(project: Project) -> None:
    """A bare name is later joined to a longer one that ends in it, so it must not fit the wrong node.

    One that could gets a schema of our choosing. Nothing is joined to its own input, so a model named
    after the source behind it can stay bare, and still meet the name that a dashboard has for it.
    """
    namesakes = defaultdict(list)
    for node in sorted(project.nodes.values(), key=lambda node: node.kind != SOURCE):
        namesakes[node.identifier.lower()].append(node)
    for same in (same for same in namesakes.values() if len(same) > 1):
        for node in [node for node in same if not node.schema]:
            upstream = _upstream(node, project)
            if any(other is not node and not (other.schema and other.id in upstream) for other in same):
                custom = text(node.config.get("schema")).strip()
                node.schema = node.source_name if node.kind == SOURCE else custom or node.package
    name_ephemerals(project)


def _upstream(node: Node, project: Project) -> set[str]:
    reached, waiting = set(), list(node.depends_on)
    while waiting:
        if (key := waiting.pop()) not in reached and key in project.nodes:
            reached.add(key)
            waiting += project.nodes[key].depends_on
    return reached
