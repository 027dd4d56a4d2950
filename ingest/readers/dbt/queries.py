"""What a model reads outside its own SQL, in a query that a macro runs."""

import re
from collections.abc import Iterator

from graph.core.facts import DeclaredEdge, Link
from graph.core.sql_types import ANY, Defaults, Role, Sql
from graph.sql import resolve
from ingest.readers.dbt.nodes import Node, Project

QUERIES = re.compile(r"run_query|load_result|get_single_value|get_column_values|get_query_results")


def query_edges(node: Node, project: Project) -> Iterator[DeclaredEdge]:
    """Compiled SQL shows only a query's result, so any of the model may follow what the query read."""
    defaults = Defaults(database=project.target.database.lower() if project.target.has_databases else "")
    columns: dict[str, set[str]] = {}
    for query in node.queries:
        sql = Sql(query, project.target.dialect, defaults, "queried")
        for write in resolve(sql, {}, lineage_only=True).writes:
            for each in (*write.rows, *(source for column in write.columns for source in column.inputs)):
                columns.setdefault(each.table, set()).add(each.column)
    for table, names in sorted(columns.items()):
        links = tuple(Link(name, ANY, Role.UNKNOWN) for name in sorted(names))
        for parent in sorted({each.table for each in project.named(table)} - {node.table}):
            yield DeclaredEdge(file=node.file, line=node.line, source=parent, target=node.table, links=links)
