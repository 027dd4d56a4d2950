"""The dimensions that a table's columns refer to, by any model's join or by a `relationships` test."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import Columns
from graph.compose.joins import join_keys
from graph.compose.steps import Composition, branches
from graph.core.names import RELATIONS
from graph.core.sql_types import ANY, Role
from graph.probes.relations import is_inlined
from graph.project.specs import EdgeSpec, NodeSpec, passes_by_name
from graph.replay.versions import Model, Versions

_COPIES = (Role.COPIED, Role.RENAMED)
_LEVELS_DOWN = 4
_MOST_COPIES = 4000
_MOST_MODELS = 16

Place = tuple[str, str]
"""A node's key, and a column."""


class Lookup(NamedTuple):
    column: str
    dimension: NodeSpec
    key: str
    """The dimension's column that equals `column`."""


class Lookups:
    def __init__(self, versions: Versions, wanted: str) -> None:
        """`wanted` is the key of a table to read in preference to the copies of it that are joined."""
        self._versions, self._graph, self._wanted = versions, versions.graph(None), wanted
        self._joins: dict[str, list[tuple[Place, Place]]] = {}

    def of(self, spec: NodeSpec) -> list[Lookup]:
        """The nearest first."""
        copies, joiners = self._copies(spec)
        pairs = [pair for key in joiners[:_MOST_MODELS] for pair in self._joined_in(key)]
        tested = self._graph.nodes({key for key, _ in copies})
        pairs += [pair for key in sorted(tested) for pair in self._tested_in(tested[key])]
        found: dict[tuple[str, str], Lookup] = {}
        for own, theirs in ((own, theirs) for own, theirs in pairs if own in copies):
            origins = self._origins([theirs])
            for key, column in (*(each for each in origins if each[0] == self._wanted), theirs):
                dimension = self._graph.node(key)
                if dimension and key != spec.key and _is_dimension(dimension, column):
                    found.setdefault((copies[own], key), Lookup(copies[own], dimension, column))
        return sorted(found.values(), key=lambda each: each.dimension.key != self._wanted)

    def _origins(self, places: Collection[Place]) -> dict[Place, Place]:
        """Each column upstream of which one of these is a copy, with that one."""
        found, level = {each: each for each in places}, list(places)
        while level:
            edges, following = self._graph.edges_into({key for key, _ in level}), []
            for key, column in level:
                for edge in edges.get(key, ()):
                    is_copy = edge.role in _COPIES and edge.target_column == column
                    source = (edge.source, edge.source_column if is_copy else column)
                    if (is_copy or _passes(edge, column)) and source not in found:
                        found[source] = found[key, column]
                        following.append(source)
            level = following
        return found

    def _copies(self, spec: NodeSpec) -> tuple[dict[Place, str], list[str]]:
        """The columns that hold the same values as one of the table's, and the models that join on them."""
        origins = self._origins([(spec.key, each.name) for each in spec.columns])
        found = {place: column for place, (_, column) in origins.items()}
        level, joiners = list(found), dict[str, None]()
        for _ in range(_LEVELS_DOWN):
            wanted: dict[str, list[str]] = defaultdict(lambda: [ANY])
            for key, column in level:
                wanted[key].append(column)
            edges, following = self._graph.edges_out_of(wanted), []
            for key, column in level:
                for edge in edges.get(key, ()):
                    is_own = edge.source_column == column
                    if is_own and edge.role == Role.JOIN:
                        joiners[edge.target] = None
                    is_copy = is_own and edge.role in _COPIES
                    target = (edge.target, edge.target_column if is_copy else column)
                    if (is_copy or _passes(edge, column)) and target not in found:
                        found[target] = found[key, column]
                        following.append(target)
            level = following if len(found) < _MOST_COPIES else []
        return found, list(joiners)

    def _joined_in(self, key: str) -> list[tuple[Place, Place]]:
        if key not in self._joins:
            model = self._versions.model(key)
            self._joins[key] = list(self._pairs(key, model)) if isinstance(model, Model) else []
        return self._joins[key]

    def _pairs(self, key: str, model: Model) -> Iterator[tuple[Place, Place]]:
        composition = Composition(self._versions.columns)
        columns = Columns(composition, composition.add_model(key, "", model.query, {}))
        for select in (each for step in composition.steps.values() for each in branches(step.query)):
            for keys in (each for each in join_keys(columns, select) if len(each.pairs) == 1):
                earlier, joined = (
                    next(columns.origins(select, each), None)
                    for each in (keys.pairs[0].earlier, keys.pairs[0].joined)
                )
                if earlier and joined and all(isinstance(e.template, exp.Column) for e in (earlier, joined)):
                    one, other = (earlier.node, earlier.column), (joined.node, joined.column)
                    yield one, other
                    if (earlier.column,) in self._versions.spec(earlier.node).keys:
                        yield other, one

    def _tested_in(self, spec: NodeSpec) -> Iterator[tuple[Place, Place]]:
        for check in (each for each in spec.checks if each.refers_to):
            table, _, column = check.refers_to.rpartition(".")
            if len(keys := {key for _, key in self._graph.named([table])}) == 1:
                yield (spec.key, check.column), (keys.pop(), column)


def _passes(edge: EdgeSpec, column: str) -> bool:
    return passes_by_name(edge) and column not in edge.skips


def _is_dimension(spec: NodeSpec, key: str) -> bool:
    """Where no key is declared, a label counts only if all the rows of a key agree on it."""
    is_keyed = not spec.keys or (key,) in spec.keys or bool(spec.validity)
    return spec.kind in RELATIONS and not is_inlined(spec) and spec.may_have(key) and is_keyed
