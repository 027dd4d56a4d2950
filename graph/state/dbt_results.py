"""Which nodes dbt's results are about. Two targets, or two projects of one name, share their unique ids."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from graph import models
from graph.core.chunks import chunks
from graph.core.dbt_targets import Rank, ResultName, is_unique_id, place_of, rank
from graph.core.names import RELATIONS, in_either_form, may_be_one, tail
from graph.lookup.stored_graph import StoredGraph
from graph.project.specs import NodeSpec


def dbt_results_on(graph: StoredGraph, nodes: Mapping[str, NodeSpec]) -> dict[str, list[str]]:
    """By dataset, the keys of those among these nodes that it is about."""
    ids = {key: {*spec.handles, *(check.id for check in spec.checks)} for key, spec in nodes.items()}
    wanted = {id for each in ids.values() for id in each if is_unique_id(id)}
    names: dict[str, list[tuple[int, ResultName]]] = defaultdict(list)
    for chunk in chunks(in_either_form(set(map(tail, wanted)))):
        for number, dataset in models.Dataset.objects.filter(tail__in=chunk).values_list("id", "name"):
            if (name := ResultName.of(dataset)).id in wanted:
                names[name.id].append((number, name))
    candidates = _candidates(graph, [spec for key, spec in nodes.items() if not ids[key].isdisjoint(names)])
    found = defaultdict(list)
    for key, spec in nodes.items():
        own = [name for _, name in sorted(each for id in ids[key] for each in names.get(id, ()))]
        if spec.kind not in RELATIONS and own:
            # A loader's hop shows the freshness of the table that it fills.
            filled = graph.nodes({edge.target for edge in graph.edges_out_of({key: None})[key]})
            shown = dbt_results_on(graph, {k: each for k, each in filled.items() if each.kind in RELATIONS})
            own = [name for name in own if name.dataset in shown or name.id in spec.handles]
        else:
            own = _of_one_target(
                [name for name in own if _is_about(name, spec, candidates.get(key, [spec]))], spec
            )
        for name in own:
            found[name.dataset].append(key)
    return found


def _is_about(name: ResultName, spec: NodeSpec, candidates: list[NodeSpec]) -> bool:
    # Every target reads the same sources, and may build the same seeds and snapshots.
    is_shared = spec.built_in and place_of(spec.key) != name.place
    own, theirs = rank("", spec.built_in, name.place), rank("", name.place, spec.built_in)
    if is_shared and theirs < min(Rank.UNKNOWN, own):
        return False
    if tables := _tables(name, spec):
        return any(may_be_one(table, spec.key) or table in spec.names for table in tables)
    in_its_place = [each for each in candidates if each.built_in == name.place != ""]
    return (in_its_place or candidates)[0].key == spec.key


def _tables(name: ResultName, spec: NodeSpec) -> list[str]:
    """A test reads other tables too, and that of an ephemeral model reads only others."""
    endings = set(map(tail, spec.names))
    return [table for table in name.tables if tail(table) in endings or not name.id.startswith("test.")]


def _of_one_target(names: list[ResultName], spec: NodeSpec) -> list[ResultName]:
    """A node whose schema is not known fits the results of every target. `names` has the oldest first."""
    if any(rank(name.target) == Rank.PRODUCTION for name in names):
        names = [name for name in names if rank(name.target) != Rank.DEVELOPMENT]
    spelled = [(name, _tables(name, spec)) for name in names]
    ranked = [
        (rank(name.target, place_of(tables[0])), tables[0]) for name, tables in spelled if len(tables) == 1
    ]
    _, best = max(ranked, key=lambda pair: pair[0], default=(None, ""))
    return [
        name for name, tables in spelled if not (best and tables) or any(may_be_one(best, t) for t in tables)
    ]


def _candidates(graph: StoredGraph, specs: Iterable[NodeSpec]) -> dict[str, list[NodeSpec]]:
    """For a node whose unique id others have too, all of them: production's first, else the oldest."""
    handles = {handle.lower() for spec in specs for handle in spec.handles}
    sharing = defaultdict(set)
    for name, key in graph.named(map(tail, handles)):
        if name in handles:
            sharing[name].add(key)
    shared = [graph.nodes(keys).values() for keys in sharing.values() if len(keys) > 1]
    sources = dict(models.Source.objects.values_list("key", "id")) if shared else {}

    def precedence(spec: NodeSpec) -> tuple[bool, list[int], str]:
        own = (sources[key] for key in spec.sources if key.startswith(("dbt:", "name:")))
        return rank("", spec.built_in or place_of(spec.key)) < Rank.UNKNOWN, sorted(own), spec.key

    return {spec.key: sorted(specs, key=precedence) for specs in shared for spec in specs}
