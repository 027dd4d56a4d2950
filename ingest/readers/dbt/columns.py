"""The columns of upstream nodes, worked out only when a macro asks for them."""

from collections import defaultdict
from functools import cached_property

from graph.core.sql_types import ANY, ColumnDef, Sql, TableSchema
from graph.sql import resolve
from ingest.readers.dbt.data_tests import column_name
from ingest.readers.dbt.facts import statements_of
from ingest.readers.dbt.nodes import SEED, Node, Project
from ingest.readers.shared.loose_json import mapping, records, text, truthy
from ingest.readers.shared.memo import remembered

_UNKNOWN = TableSchema(complete=False)


class Columns:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[Node, TableSchema] = {}

    @cached_property
    def _by_table(self) -> dict[str, Node]:
        """A source can be a table that the project builds, and the builder knows more."""
        nodes = defaultdict(list)
        for node in self._project.nodes.values():
            nodes[node.table].append(node)
        return {table: max(same, key=lambda n: (n.has_code, n.kind == SEED)) for table, same in nodes.items()}

    def of_table(self, table: str) -> TableSchema:
        node = self._by_table.get(table)
        return self.of_node(node) if node else _UNKNOWN

    def of_node(self, wanted: Node) -> TableSchema:
        # Chains of models can be deeper than Python's stack.
        waiting, opened = [wanted], set()
        while waiting:
            node = waiting[-1]
            if node not in self._known and node not in opened and node.codes:
                opened.add(node)
                waiting += [parent for parent in self.parents(node) if parent not in opened]
                continue
            waiting.pop()
            if node not in self._known and (node.codes or not node.has_code):
                self._known[node] = self._infer(node)
        return self._known.get(wanted) or _stated(wanted)

    def parents(self, node: Node) -> list[Node]:
        nodes = self._project.nodes
        return [self._by_table[nodes[key].table] for key in node.depends_on if key in nodes]

    def _infer(self, node: Node) -> TableSchema:
        stated = _stated(node)
        if not node.codes or not node.codes[0].text:
            return stated
        catalog = {parent.table: self._known.get(parent) or _stated(parent) for parent in self.parents(node)}
        made = _made_by(next(statements_of(node, self._project)).sql, catalog)
        if made.complete:
            return made
        return stated if stated.complete else TableSchema(made.columns or stated.columns, complete=False)


@remembered
def _made_by(sql: Sql, catalog: dict[str, TableSchema]) -> TableSchema:
    writes = resolve(sql, catalog).writes
    outputs = writes[0].columns if writes else ()
    columns = tuple(ColumnDef(output.name, output.type) for output in outputs if output.name != ANY)
    return TableSchema(columns, complete=bool(outputs) and len(columns) == len(outputs))


def _stated(node: Node) -> TableSchema:
    if node.real_columns:
        return TableSchema(tuple(ColumnDef(column.name, column.type) for column in node.real_columns))
    documented = {column_name(c.get("name")): c for c in records(node.properties.get("columns"))}
    columns = [ColumnDef(name, text(c.get("data_type"))) for name, c in documented.items() if "." not in name]
    contracted = truthy(mapping(node.config.get("contract")).get("enforced"))
    return TableSchema(tuple(columns), complete=contracted and bool(columns))
