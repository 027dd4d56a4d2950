"""How many notes the walks of an ingested project show by default.

    WALKBACK_HOME=... python -m benchmarks.notes_shown

It walks about 50 of the models that nothing reads, with no symptom. No hop is pruned, so that the figure
depends on the notes alone.
"""

import os
import statistics

import django

WALKS = 50


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lineage_web.settings")
    django.setup()
    from graph.lookup.graph_view import Target
    from graph.lookup.paths import upstream
    from graph.lookup.stored_graph import StoredGraph
    from graph.models import Node
    from graph.walk.notes import notes_on, say_once

    graph = StoredGraph(None)
    specs = graph.nodes(list(Node.objects.values_list("key", flat=True)))
    read = {key for spec in specs.values() for _, key in spec.reads if key != spec.key}
    leaves = sorted(key for key, spec in specs.items() if spec.is_model and key not in read)
    counts = []
    for leaf in leaves[:: max(1, len(leaves) // WALKS)]:
        path = upstream(graph, Target(specs[leaf]))
        notes = [note for key in path.nodes for note in notes_on(path, key, {}, None)]
        say_once(notes)
        shown = [note for note in notes if note.shown]
        counts.append((len(path.nodes), len(shown), sum(bool(note.statement) for note in shown)))
    print(f"{len(counts)} walks")
    for name, each in zip(
        ("hops", "notes shown", "of those, on SQL"), zip(*counts, strict=True), strict=True
    ):
        print(f"{name}: {sum(each):,} in all, median {statistics.median(each)}, most {max(each)}")


if __name__ == "__main__":
    main()
