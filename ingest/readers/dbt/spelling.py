"""The letter case of a node's names in the warehouse, where it is not the warehouse's default."""

from graph.core.names import split_name
from ingest.readers.dbt.nodes import Node
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.loose_json import mapping

_IGNORE_CASE = ("duckdb", "databricks", "spark", "trino", "athena", "redshift", "tsql", "fabric")


def spelled_name(node: Node, target: Target) -> tuple[str, ...]:
    if target.dialect in _IGNORE_CASE or node.location:
        return ()
    written = node.relation_name or target.spell(node.parts)
    parts = split_name(written)
    quoting = {} if node.relation_name else mapping(node.properties.get("quoting"))
    kinds = ("database", "schema", "identifier")[-len(parts) :]
    exact = tuple(
        part if target.dialect == "bigquery" or target.quote(part) in written or quoting.get(kind) else ""
        for part, kind in zip(parts, kinds, strict=False)
    )
    return exact if any(part != target.fold(part.lower()) for part in exact) else ()


def spelled_columns(node: Node, target: Target) -> tuple[str, ...]:
    if target.dialect in (*_IGNORE_CASE, "bigquery"):
        return ()
    return tuple(name for name in node.spelled_columns if name != target.fold(name.lower()))
