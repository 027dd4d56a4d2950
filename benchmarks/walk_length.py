"""How many hops the largest walks have, with all that is upstream and with only what can move the number.

    WALKBACK_HOME=... python -m benchmarks.walk_length [--largest 20] [--columns 12]

Every column of a table has the same tables upstream, so the largest walks are taken one table at a time:
for each, the median over columns spread evenly through it. No checks, loads or edits are read.
"""

import argparse
import os
import time
from collections import Counter
from statistics import median

import django
import networkx as nx


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--largest", type=int, default=20, help="how many tables or tiles")
    parser.add_argument("--columns", type=int, default=12, help="the most columns to walk from in each")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lineage_web.settings")
    django.setup()
    from graph.lookup.graph_view import Target
    from graph.lookup.needs import left_out, needs_of
    from graph.lookup.paths import upstream
    from graph.lookup.stored_graph import StoredGraph

    graph = StoredGraph()
    specs = graph.nodes(list(graph.versions().values_list("node__key", flat=True)))
    reads: nx.DiGraph[str] = nx.DiGraph()
    reads.add_edges_from(
        (key, edge.source) for key, edges in graph.edges_into(specs).items() for edge in edges
    )
    starts = [specs[key] for key in sorted(reads) if specs[key].columns and not specs[key].tile]
    starts.sort(key=lambda spec: -len(nx.descendants(reads, spec.key)))

    print(f"{'':<64}{'upstream':>9}{'median':>8}{'least':>7}{'most':>6}")
    totals: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    following = pruning = 0.0
    for spec in starts[: options.largest]:
        kept = []
        for column in spec.columns[:: -(-len(spec.columns) // options.columns)]:
            target, began = Target(spec, column.name), time.process_time()
            whole, followed = upstream(graph, target), time.process_time()
            needs = needs_of(graph, target)
            path = upstream(graph, target, needs.includes)
            following, pruning = following + followed - began, pruning + time.process_time() - followed
            kept.append(len(path.nodes))
            reasons.update({each.reason: len(each.nodes) for each in left_out(whole, path, needs)})
        totals.update(upstream=len(whole.nodes), kept=round(median(kept)))
        print(f"{spec.title[:62]:<64}{len(whole.nodes):>9}{median(kept):>8.0f}{min(kept):>7}{max(kept):>6}")
    print(
        f"\n{totals['kept']} of {totals['upstream']} hops are kept: {totals['kept'] / totals['upstream']:.0%}"
    )
    for reason, count in reasons.most_common():
        print(f"  {count / reasons.total():4.0%} of those left out: {reason}")
    print(f"Pruning takes {pruning / following:.1f} times the CPU time of following the edges.")


if __name__ == "__main__":
    main()
