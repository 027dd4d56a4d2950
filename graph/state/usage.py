"""When a node was last used, by query history."""

from collections.abc import Iterable
from datetime import datetime

from graph.core.chunks import chunks
from graph.core.names import Kind
from graph.models.usage import Use
from graph.project.specs import NodeSpec


def last_used(specs: Iterable[NodeSpec]) -> dict[str, datetime]:
    """By key: when a table was last read, or a tile, a dashboard or a consumer last ran a query."""
    names = {spec.key: _standing_for(spec) for spec in specs}
    times: dict[str, datetime] = {}
    for chunk in chunks({name for each in names.values() for name in each}):
        times.update(Use.objects.filter(node__in=chunk).values_list("node", "last_at"))
    found = {key: [times[name] for name in each if name in times] for key, each in names.items()}
    return {key: max(each) for key, each in found.items() if each}


def _standing_for(spec: NodeSpec) -> list[str]:
    if spec.kind == Kind.DASHBOARD:
        return [place.tile for place in spec.placements]
    return [spec.tile or spec.key, *spec.names]
