"""Says which hops a walk left out, and why."""

from collections import defaultdict

from graph.core.results import LeftOut, Omission
from graph.lookup.needs.demand import Needs
from graph.lookup.paths import LineagePath

_WHY = {
    Omission.UNIQUE_JOIN: "behind a left join that finds one row at most, and gives no column that is used",
    Omission.REPEATS_IGNORED: "behind a left join that can only repeat rows, where repeats do not count",
    Omission.EXCLUDED_BRANCH: "in a branch that a constant filter excludes",
    Omission.OTHER_COLUMNS: "read only for other columns",
}


def left_out(whole: LineagePath, path: LineagePath, needs: Needs) -> list[LeftOut]:
    """Each hop has the reason of the nearest place where the walk turned away from it."""
    sources = defaultdict(set)
    for crossing in whole.crossings:
        if crossing.edge.source not in path.nodes:
            sources[crossing.edge.target].add(crossing.edge.source)
    reasons: dict[str, Omission] = {}
    queue = sorted(path.nodes)
    for reader in queue:
        for source in sorted(sources[reader] - reasons.keys()):
            own = needs.passed_over.get((reader, source), Omission.OTHER_COLUMNS)
            reasons[source] = reasons.get(reader, own)
            queue.append(source)
    return [
        LeftOut(reason, why, nodes)
        for reason, why in _WHY.items()
        if (nodes := sorted(whole.nodes[key].ref for key in reasons if reasons[key] is reason))
    ]
