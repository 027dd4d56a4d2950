"""Names the columns that `select *` hands on, for exports that cannot follow a star as a walk does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from graph.core.sql_types import ANY, ROWS
from graph.project.specs import EdgeSpec, NodeSpec


def columns_through_stars(
    stars: Iterable[EdgeSpec], read: Iterable[tuple[str, str]], specs: Mapping[str, NodeSpec]
) -> list[tuple[EdgeSpec, str]]:
    """Each by-name edge with each column that is known above it, or that is `read` below it."""
    into, out_of = defaultdict(list), defaultdict(list)
    for edge in stars:
        into[edge.target].append((edge, edge.source))
        out_of[edge.source].append((edge, edge.target))
    listed = {(key, column.name) for key in {*into, *out_of} for column in specs[key].columns}
    found: dict[tuple[EdgeSpec, str], None] = {}
    for steps, starts in ((out_of, listed), (into, {*listed, *read})):
        waiting = sorted(each for each in starts if each[0] in steps and each[1] not in (ROWS, ANY))
        seen = set(waiting)
        for key, column in waiting:
            for edge, other in steps[key]:
                if column not in edge.skips and specs[other].may_have(column):
                    found[edge, column] = None
                    if (other, column) not in seen:
                        seen.add((other, column))
                        waiting.append((other, column))
    return list(found)
