"""Which columns' values a probe must not show: tagged ones, and all that hold the same data."""

from collections import defaultdict
from collections.abc import Iterator

from graph.core.sql_types import ANY
from graph.lookup.renames import predecessors
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec
from graph.tags.spread import Carrying, Tagged, by_tag, flow, masks, with_inputs
from graph.tags.stored import all_tagged


class Masking:
    """Today's tags count in a walk of last month too, since the rows are read today."""

    def __init__(self, graph: StoredGraph) -> None:
        self._tags: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """By node and column."""
        today = StoredGraph(build=graph.build)
        tagged = with_inputs(today, all_tagged(today))
        tagged = with_inputs(graph, [*tagged, *_as_called_then(tagged, today, graph), *all_tagged(graph)])
        for tag, starts in by_tag(tagged).items():
            for each in (graph, today):
                for key, visits in flow(Carrying(each, tag), starts).visits.items():
                    for visit in visits:
                        self._tags[key][visit.column].add(tag)

    def hides(self, spec: NodeSpec, column: str) -> bool:
        tags = self._tags[spec.key]
        return column in tags or not all(masks(spec, column, tag) for tag in tags.get(ANY, ()))

    def columns(self, spec: NodeSpec) -> set[str]:
        """It holds ANY where tagged data comes in by a way whose columns are not known."""
        return set(self._tags[spec.key])


def _as_called_then(tagged: set[Tagged], today: StoredGraph, then: StoredGraph) -> Iterator[Tagged]:
    """Where a tagged column had another name, each column of that time that is gone today may be it."""
    now = today.nodes({each.key for each in tagged})
    earlier = then.nodes(now)
    for key in now.keys() - earlier.keys():
        former = (then.node(spec.key) for spec, _ in predecessors(today, now[key]))
        if found := next(filter(None, former), None):
            earlier[key] = found
    for each in tagged:
        if spec := earlier.get(each.key):
            gone = [column.name for column in spec.columns if not now[each.key].column(column.name)]
            for name in [each.column] if spec.column(each.column) else [each.column, *gone]:
                yield each._replace(key=spec.key, column=name)
