"""A source's `loader` as a connector hop before its table."""

from collections.abc import Iterator

from graph.core.facts import Declaration, DeclaredCheck, DeclaredEdge, Fact, Layer
from graph.core.names import Kind, prefixed
from ingest.readers.dbt.nodes import SOURCE, Node


def loader_hop(node: Node, table: Declaration) -> Iterator[Fact]:
    """Each table gets a hop of its own, so that columns of the same name stay apart."""
    loader = dict(table.properties).get("loader", "").strip()
    if node.kind != SOURCE or table.layer != Layer.RAW or not loader:
        return
    # A slash would make the end of the label a reference of its own.
    name = prefixed(Kind.CONNECTOR, f"{loader} ({node.source_name}.{node.name})".replace("/", " "))
    yield Declaration(
        file=node.file,
        line=node.line,
        name=name,
        kind=Kind.CONNECTOR,
        owners=table.owners,
        fresh_within_seconds=table.fresh_within_seconds,
        properties=(("loader", loader),),
    )
    yield DeclaredEdge(file=node.file, line=node.line, source=name, target=table.name, by_name=True)
    if table.fresh_within_seconds:
        # Stale data is the loader's doing, so a result of `dbt source freshness` shows on both.
        for dataset in (table.name, name):
            yield DeclaredCheck(
                file=node.file, line=node.line, id=node.id, dataset=dataset, check="freshness"
            )
