"""Everything downstream of some nodes, whichever columns it reads."""

from collections import defaultdict
from collections.abc import Collection

from graph.lookup.memory_graph import MemoryGraph


def readers_beyond(graph: MemoryGraph, keys: Collection[str]) -> set[str]:
    readers = defaultdict(list)
    for draft in graph.drafts.values():
        for source in draft.sources():
            readers[source].append(draft.key)
    reached: set[str] = set()
    waiting = list(keys)
    while waiting:
        new = set(readers[waiting.pop()]) - reached
        reached |= new
        waiting += new
    return reached
