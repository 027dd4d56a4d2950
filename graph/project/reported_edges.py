"""Lays what runs reported over what is written. An edge known both ways is there once for each origin."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from graph.core.facts import Origin
from graph.core.sql_types import ANY, ROWS, Role
from graph.project.specs import EdgeSpec


def with_reported(known: list[EdgeSpec], reported: Iterable[EdgeSpec]) -> Iterator[EdgeSpec]:
    """A reported edge that SQL explains takes that edge's role and lines, so the walk stays as exact."""
    reported = list(reported)
    explained = defaultdict(list)
    for edge in known:
        if edge.statement:
            explained[_ends(edge)].append(edge)
    in_sql = {edge.source for edge in known if edge.statement and not _is_vague(edge)}
    by_column = in_sql | {
        edge.source for edge in (*known, *reported) if edge.target_column != ROWS and not _is_vague(edge)
    }
    yield from known
    for edge in reported:
        if _is_vague(edge):
            if edge.source not in (by_column if edge.target_column == ANY else in_sql):
                yield edge
        elif same := explained.get(_ends(edge)):
            yield from (replace(each, origin=Origin.EMITTED) for each in same)
        else:
            yield replace(edge, role=Role.COMPUTED) if edge.role == Role.UNKNOWN else edge


def _ends(edge: EdgeSpec) -> tuple[str, str, str]:
    return edge.source, edge.source_column, edge.target_column


def _is_vague(edge: EdgeSpec) -> bool:
    return edge.source_column == ANY and edge.role == Role.UNKNOWN
