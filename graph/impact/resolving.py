"""Resolves one node's SQL again, against other columns than it was stored with."""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from graph.core.facts import Origin, Statement
from graph.core.materialization import KEEPS_ROWS
from graph.core.sql_types import Action, ColumnDef, Outline, Sql, TableSchema
from graph.lookup.graph_view import GraphView
from graph.project.edges import edges_of
from graph.project.held import Held, ProjectStatement
from graph.project.nodes import Derived, refusals
from graph.project.specs import ColumnSpec, EdgeSpec, NodeSpec, passes_by_name
from graph.project.tables import Table
from graph.sql import LackingSchema, Session, on_python_lines, parse_script, run_statements, to_write


def resolved_again(
    node: Derived,
    statements: Mapping[str, Statement],
    inputs: Mapping[str, NodeSpec],
    gone: Collection[str] = (),
) -> Derived:
    """`gone` holds the names that some input has lost."""
    spec = node.spec
    keys = dict(spec.reads)
    table = Table(spec.key)
    edges: list[EdgeSpec] = []
    for id, statement in statements.items():
        catalog = catalog_for(spec, inputs, gone)
        # An incremental run finds the table as the last run left it; other statements, as just made.
        if (made := table.schema(table.creators)).complete and not keeps_history(spec):
            catalog |= {name: made for name, key in spec.reads if key == spec.key}
        step = ProjectStatement(Held(id, statement, ""), Outline(), set())
        written = bound(statement.sql, catalog).lasting.values()
        writes = table.writes[step] = [
            on_python_lines(to_write(each), statement.sql) for each in written if each.name in spec.names
        ]
        (table.modifiers if all(each.action is Action.MODIFY for each in writes) else table.creators).append(
            step
        )
        for write in writes:
            edges += edges_of(write, spec.key, id, lambda name: keys.get(name, name))
    edges += [edge for edge in node.edges if edge.origin == Origin.DECLARED or not edge.statement]
    return Derived(replace(_with_columns(node, table, inputs), errors=refusals(table)), edges)


def bound(sql: Sql, catalog: Mapping[str, TableSchema]) -> Session:
    """Lineage alone, which is about half the work of a full resolution."""
    return run_statements(sql, parse_script(sql.text, sql.dialect, sql.defaults), catalog)


def catalog_for(
    spec: NodeSpec, inputs: Mapping[str, NodeSpec], gone: Collection[str] = ()
) -> dict[str, TableSchema]:
    schemas = ((name, schema_of(inputs[key], gone)) for name, key in spec.reads if key in inputs)
    return {name: schema for name, schema in schemas if schema}


def dialect_of(graph: GraphView, spec: NodeSpec) -> str:
    statements = graph.statements(each.id for each in spec.statements[:1]).values()
    return next((each.sql.dialect for each in statements), "")


def keeps_history(spec: NodeSpec) -> bool:
    return spec.materialization in KEEPS_ROWS


def schema_of(spec: NodeSpec, gone: Collection[str]) -> TableSchema | None:
    columns = tuple([ColumnDef(each.name, each.type) for each in spec.columns if not each.guessed])
    # Had a table with unknown columns held such a name too, the SQL would have been ambiguous.
    lacks = () if spec.complete else (*spec.lacks, *(name for name in sorted(gone) if not spec.column(name)))
    return (
        LackingSchema(columns, spec.complete, spec.keys, lacks=lacks)
        if columns or lacks or spec.defined
        else None
    )


def _with_columns(node: Derived, table: Table, inputs: Mapping[str, NodeSpec]) -> NodeSpec:
    spec = node.spec
    if not table.creators and spec.complete:
        return spec  # It is only inserted into, and keeps the columns that it was declared with.
    made = table.schema(table.shaped_by(None))
    known = {column.name: column for column in spec.columns if not column.guessed}
    columns = {each.name: known.get(each.name) or ColumnSpec(each.name, each.type) for each in made.columns}
    if made.complete:
        return replace(spec, columns=tuple(columns.values()), complete=True)
    # A star over columns that are not all known passes on whatever it did, less what its inputs lost.
    lost = {edge.target_column for edge in node.edges if edge.statement} & known.keys()
    lost = lost.union(_lost_by_star(node.edges, inputs)) - columns.keys()
    columns = {each.name: each for each in spec.columns if each.name not in lost} | columns
    return replace(spec, columns=tuple(columns.values()), lacks=tuple(sorted(lost)))


def _lost_by_star(edges: list[EdgeSpec], inputs: Mapping[str, NodeSpec]) -> Iterator[str]:
    for edge in edges:
        if edge.statement and passes_by_name(edge) and edge.source in inputs:
            yield from (name for name in inputs[edge.source].lacks if name not in edge.skips)
