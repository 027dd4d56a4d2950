"""Errors that a change causes and that no SQL shows."""

from collections.abc import Collection, Iterator, Sequence

from graph.core.materialization import Materialization
from graph.diff.pairing import Pair, Refused
from graph.project.specs import NodeSpec, Refusal


def hidden_errors(pair: Pair, touched: Collection[str], refused: Sequence[Refused]) -> dict[str, Refusal]:
    """By the key of the node that raises."""
    return dict(_reading_ephemerals(pair, touched)) | dict(_in_files(pair, refused))


def _in_files(pair: Pair, refused: Sequence[Refused]) -> Iterator[tuple[str, Refusal]]:
    by_file = {each.file: each for each in reversed(refused)}
    for table in pair.after.project.tables.values() if refused else ():
        for step in table.steps:
            if fault := by_file.get(step.statement.file):
                yield table.key, Refusal(fault.message, step.held.id, fault.line - step.statement.line + 1)


def _reading_ephemerals(pair: Pair, touched: Collection[str]) -> Iterator[tuple[str, Refusal]]:
    """An ephemeral model is only there for the other models of its dbt project."""
    before, after = pair.before.nodes(touched), pair.after.nodes(touched)
    for key, spec in after.items():
        if not _is_ephemeral(spec) or key not in before or _is_ephemeral(before[key]):
            continue
        project = {each.source for each in spec.statements}
        for edge in pair.after.edges_out_of({key: None})[key]:
            reader = pair.after.nodes([edge.target])[edge.target]
            if edge.statement and project.isdisjoint(each.source for each in reader.statements):
                why = f"{spec.title} becomes ephemeral, so dbt no longer builds it"
                yield reader.tile or reader.key, Refusal(why, edge.statement, min(edge.lines, default=1))


def _is_ephemeral(spec: NodeSpec) -> bool:
    return spec.materialization is Materialization.EPHEMERAL
