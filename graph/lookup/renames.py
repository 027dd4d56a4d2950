"""Which node or column took a removed one's place, where that can be known. It never picks between equals."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from graph import models
from graph.core.names import kind_of
from graph.core.sql_types import ROWS
from graph.lookup.stored_graph import StoredGraph, decode_spec
from graph.project.specs import NodeSpec

INSTANT = timedelta(microseconds=1)
MOST_RENAMES = 10


def successor(graph: StoredGraph, spec: NodeSpec, removed_at: datetime) -> NodeSpec | None:
    return _counterpart(spec, removed_at, graph.at(removed_at - INSTANT), graph.at(removed_at))


def predecessors(graph: StoredGraph, spec: NodeSpec) -> Iterator[tuple[NodeSpec, datetime]]:
    """What it was before each rename, with the time of that, the latest first."""
    for _ in range(MOST_RENAMES):
        spans = models.Span.objects.filter(node__key=spec.key, **graph.live(at_any_time=True))
        first = spans.order_by("valid_from").values_list("valid_from", "version__spec").first()
        if first is None or first[0] == models.BEGINNING:
            return
        born = first[0]
        earlier = _counterpart(decode_spec(first[1]), born, graph.at(born), graph.at(born - INSTANT))
        if earlier is None:
            return
        yield earlier, born
        spec = earlier


def newcomers(graph: StoredGraph, at: datetime) -> list[NodeSpec]:
    """The nodes that first appear at a moment."""
    return _only_in(graph.at(at), graph.at(at - INSTANT), at)


def column_successors(
    column: str, old: NodeSpec, new: NodeSpec, before: StoredGraph, after: StoredGraph
) -> dict[str, bool]:
    """The columns of `new` that hold what `column` held in `old`, each with whether that is certain."""
    was, still = old.column(column), new.column(column)
    found = {column: True} if still or not new.complete else {}
    if was is None:
        return found
    if was.logic and (still is None or still.logic != was.logic):
        alike = [each.name for each in new.columns if each.logic == was.logic]
        if alike:
            return found | dict.fromkeys(alike, True)
    come = [each.name for each in new.columns if not old.column(each.name)]
    if not come or (still and new.complete):
        return found
    if not new.complete:
        # A declaration keeps the old name listed, so the only sign of a rename is that its readers left it.
        left = not still or (_is_read(before, old, column) and not _is_read(after, new, column))
        return found | dict.fromkeys(come if left else (), False)
    taker = new.column(_in_its_place(column, old, new))
    if (
        taker
        and taker.name in come
        and taker.type == was.type
        and _inputs_are_gone(column, old, before, after)
    ):
        return {taker.name: True}
    return dict.fromkeys(come, False)


def _in_its_place(column: str, old: NodeSpec, new: NodeSpec) -> str:
    """The one column that stands between the same neighbours, or empty text."""
    were, are = ([each.name for each in spec.columns] for spec in (old, new))
    for _, start, end, new_start, new_end in SequenceMatcher(None, were, are, False).get_opcodes():
        if old.complete and were[start:end] == [column] and new_end - new_start == 1:
            return are[new_start]
    return ""


def _inputs_are_gone(column: str, old: NodeSpec, before: StoredGraph, after: StoredGraph) -> bool:
    """A column that reads something else while its old input is still there was replaced, not renamed."""
    edges = [edge for edge in before.edges_into([old.key]).get(old.key, ()) if edge.target_column == column]
    sources = after.nodes({edge.source for edge in edges} - {old.key})
    return not any(
        edge.source in sources
        and edge.source_column != ROWS
        and sources[edge.source].may_have(edge.source_column)
        for edge in edges
    )


def _is_read(graph: StoredGraph, spec: NodeSpec, column: str) -> bool:
    return any(edge.source_column == column for edge in graph.edges_out_of({spec.key: [column]})[spec.key])


def _only_in(graph: StoredGraph, other: StoredGraph, at: datetime) -> list[NodeSpec]:
    side = "valid_from" if graph.moment == at else "valid_to"
    spans = models.Span.objects.filter(**{side: at}, **graph.live()).exclude(
        node__in=models.Span.objects.filter(**other.live()).values("node")
    )
    return list(map(decode_spec, spans.values_list("version__spec", flat=True)))


def _counterpart(spec: NodeSpec, at: datetime, own: StoredGraph, other: StoredGraph) -> NodeSpec | None:
    """`own` and `other` are the graphs on the two sides of the moment."""
    candidates = [
        each
        for each in _only_in(other, own, at)
        if kind_of(each.key) == kind_of(spec.key) and not set(each.sources).isdisjoint(spec.sources)
    ]
    if not candidates:
        return None
    columns = {column.name for column in spec.columns}
    readers = _readers(own, spec)

    def has_its_columns(each: NodeSpec) -> bool:
        return bool(columns) and 2 * len(columns & {column.name for column in each.columns}) > len(columns)

    signs: list[Callable[[NodeSpec], bool]] = [
        lambda each: not set(each.handles).isdisjoint(spec.handles),
        lambda each: bool(spec.statements) and _logic(each) == _logic(spec),
        lambda each: each.title == spec.title and has_its_columns(each),
        lambda each: bool(readers) and has_its_columns(each) and _readers(other, each) == readers,
    ]
    for sign in signs:
        if len(alike := [each for each in candidates if sign(each)]) == 1:
            return alike[0]
    return None


def _logic(spec: NodeSpec) -> tuple[object, ...]:
    return (
        spec.row_logic,
        {key for _, key in spec.reads} - {spec.key},
        {(c.name, c.logic) for c in spec.columns},
    )


def _readers(graph: StoredGraph, spec: NodeSpec) -> set[str]:
    return {edge.target for edge in graph.edges_out_of({spec.key: None})[spec.key]} - {spec.key}
