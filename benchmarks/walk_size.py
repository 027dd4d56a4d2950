"""The JSON of the largest walks in what is ingested, against the outline that the page first loads.

WALKBACK_HOME=FOLDER python -m benchmarks.walk_size

It walks the nodes that have most upstream of them. Nothing is compressed.
"""

import os

import django
import msgspec
import networkx as nx

WALKS = 6


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "lineage_web.settings"
    django.setup()
    from graph import models
    from graph.core.results import Symptom
    from graph.lookup.stored_graph import StoredGraph
    from graph.questions.outline import outline
    from graph.questions.walk import walk

    graph = StoredGraph()
    edges = models.Edge.objects.filter(**graph.live("version__spans__"))
    flows = nx.DiGraph(list(edges.values_list("source__key", "version__node__key").distinct()))
    deepest = sorted(flows, key=lambda key: (-len(nx.ancestors(flows, key)), key))[:WALKS]
    for spec in graph.nodes(deepest).values():
        whole = walk(spec.ref, symptom=Symptom.TOO_HIGH)
        size, short = (len(msgspec.json.encode(each)) / 1000 for each in (whole, outline(whole)))
        print(f"{len(whole.hops):4} hops {size:6.0f} kB {short:5.0f} kB {short / size:5.2f}  {spec.title}")


if __name__ == "__main__":
    main()
