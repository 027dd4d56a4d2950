"""Of two targets of one project, which the graph holds. Two would make each table's name ambiguous."""

from collections.abc import Iterator
from enum import Enum, auto

from graph import models
from graph.core.chunks import chunks
from graph.core.dbt_targets import Rank, ResultName, place_of, rank
from graph.core.names import may_be_one, tail
from graph.lookup.stored_graph import StoredGraph
from ingest.dbt.builds import Build


class Outcome(Enum):
    """For the one that arrives."""

    JOINS = auto()
    DISPLACES = auto()
    NOT_PRODUCTION = auto()
    UNCLEAR = auto()


def contest(new: Build, old: Build, is_stored: bool, is_named: bool) -> Outcome:
    """`is_stored`: the graph has `new`'s target already. `is_named`: the user gave it a source's name."""
    ours, theirs = new.rank_beside(old), old.rank_beside(new)
    if ours < min(theirs, Rank.UNKNOWN) and not (is_stored and feeds_a_tile(new)):
        return Outcome.NOT_PRODUCTION
    wanted, old_wanted = feeds_a_tile(new), feeds_a_tile(old)
    if new.key == old.key and (ours >= theirs or wanted):
        # Production has moved, unless what the source held until now was only a stand-in.
        return Outcome.DISPLACES if ours > theirs < Rank.UNKNOWN and not old_wanted else Outcome.JOINS
    chosen = old.key.startswith("name:") and (theirs >= Rank.UNKNOWN or not old.is_all_of_its_source)
    if not old_wanted and (ours, wanted) > (theirs, False):
        return Outcome.JOINS if chosen else Outcome.DISPLACES
    if wanted or ours == Rank.PRODUCTION > theirs or (is_stored and ours >= theirs):
        return Outcome.JOINS
    if is_named and new.key != old.key:
        return Outcome.JOINS
    if ours == theirs == Rank.PRODUCTION and _are_deployments(new, old):
        return Outcome.JOINS
    return Outcome.NOT_PRODUCTION if ours < theirs or ours < Rank.UNKNOWN else Outcome.UNCLEAR


def _are_deployments(one: Build, other: Build) -> bool:
    """Such as `prod_eu` and `prod_us`."""
    names = {one.said.target, other.said.target} - {""}
    both_read = bool(one.source_tables and other.source_tables)
    return len(names) > 1 or (both_read and one.source_tables.isdisjoint(other.source_tables))


def feeds_a_tile(build: Build) -> bool:
    """Whether a tile names one of its models with the schema."""
    graph = StoredGraph()
    named = {name: key for name, key, table in _namesakes(build, graph) if may_be_one(name, table)}
    edges = graph.edges_out_of(dict.fromkeys(named.values()))
    readers = graph.nodes({edge.target for each in edges.values() for edge in each})
    tiles = graph.nodes({spec.tile for spec in readers.values() if spec.tile})
    return any(name in named for spec in tiles.values() for name, _ in spec.reads)


def is_a_trial_of(new: Build, last: Build) -> bool:
    """For two whose tables have the same names, or could have."""
    if rank(new.said.target) == Rank.DEVELOPMENT and rank(last.said.target) == Rank.PRODUCTION:
        return True
    return last.has_bare_names and not new.has_bare_names and _is_known_elsewhere(new, last)


def _is_known_elsewhere(build: Build, bare: Build) -> bool:
    """Whether tiles or results put a repo's bare names in a schema that is likelier production's."""
    graph, own = StoredGraph(), rank(build.said.target, build.said.place)
    spelled = [
        ResultName("", place=place_of(name), tables=(name,))
        for name, key, _ in _namesakes(bare, graph)
        if (spec := graph.node(key)) and bare.key in spec.sources and spec.is_model
    ]
    tables = {tail(node.table): node.table for node in build.models.values()}
    here, elsewhere = False, []
    for name in (*spelled, *results_of(bare)):
        if may_be_one(name.tables[0], tables.get(tail(name.tables[0]), "")):
            here = True
        elif tail(name.tables[0]) in tables:
            elsewhere.append(rank(name.target, name.place))
    wins_a_tie = here or own == Rank.PRODUCTION
    return any(each > own or (each == own and not wins_a_tie) for each in elsewhere)


def results_of(build: Build) -> Iterator[ResultName]:
    """The stored loads of its models that name a table, from any target."""
    for chunk in chunks(set(map(tail, build.models))):
        datasets = models.Dataset.objects.filter(tail__in=chunk).values_list("name", flat=True)
        yield from (name for name in map(ResultName.of, datasets) if name.id in build.models and name.tables)


def _namesakes(build: Build, graph: StoredGraph) -> Iterator[tuple[str, str, str]]:
    """A name with a schema in the graph, its node's key, and a model of the build that ends as it does."""
    tables = {tail(node.table): node.table for node in build.models.values()}
    for name, key in graph.named(tables):
        if place_of(name) and name not in build.nodes:
            yield name, key, tables[tail(name)]
