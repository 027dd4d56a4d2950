"""Each node's SQL at any moment of its history, ready to compose."""

from collections.abc import Hashable
from datetime import datetime
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from graph.compose.clock import reads_the_clock
from graph.compose.steps import NODE, StoredColumns
from graph.core.materialization import Materialization
from graph.core.names import RELATIONS
from graph.lookup.graph_view import ReplayGraph
from graph.lookup.renames import same_node
from graph.lookup.seeds import seed_query
from graph.lookup.statements import full_refresh_statement
from graph.lookup.stored_graph import StoredGraph
from graph.probes.masking import Masking
from graph.probes.relations import NoRelation, Relations, is_inlined, shorten_qualifiers
from graph.probes.timing import family_of
from graph.project.specs import NodeSpec
from graph.sql import TEMPORAL

MOST_SEED_CELLS = 10_000


class Model(NamedTuple):
    query: exp.Expr
    """Each table that it reads is marked with its node."""
    reads: dict[str, NodeSpec]
    version: Hashable
    """Equal for equal SQL."""
    is_whole: bool = True
    """False for an INSERT, since the table may hold other rows too."""


class Unreplayable(NamedTuple):
    why: str
    """A few words; empty for a source, which has no SQL to replay."""


class Versions:
    """None, for a moment, is the graph that is being diagnosed."""

    def __init__(self, graph: ReplayGraph, masking: Masking, dialect: str) -> None:
        self.relations = Relations(graph, dialect)
        self.temporal: dict[str, set[str]] = {}
        """By node: columns of no declared type that the warehouse has shown to hold dates or times."""
        self._masking, self._dialect = masking, dialect
        self._then: dict[datetime | None, Relations] = {None: self.relations}
        self._models: dict[Hashable, Model | Unreplayable] = {}
        self._counterparts: dict[tuple[str, datetime | None], NodeSpec | None] = {}
        self._read: dict[str, tuple[NodeSpec, Relations]] = {}

    def graph(self, moment: datetime | None) -> ReplayGraph:
        if moment not in self._then and moment:
            self._then[moment] = Relations(self.relations.graph.at(moment), self._dialect)
        return self._then[moment].graph

    def spec(self, key: str, moment: datetime | None = None) -> NodeSpec:
        """A node that did not exist then is as it is now, or as it was when something read it."""
        return self._node(key, moment) or self.graph(None).node(key) or self._read[key][0]

    def model(self, key: str, moment: datetime | None = None) -> Model | Unreplayable:
        moment = moment if self._node(key, moment) else None
        spec = self.spec(key, moment)
        if (version := version_of(spec)) not in self._models:
            self._models[version] = self._model(spec, self._then[moment])
        return self._models[version]

    def stored(self, key: str) -> exp.Table:
        table = self._relations_of(key).table(self.spec(key))
        table.meta[NODE] = key
        return table

    def columns(self, key: str) -> StoredColumns:
        spec = self.spec(key)
        names = tuple(each.name for each in spec.columns)
        typed = {each.name for each in spec.columns if each.type and family_of(spec, each.name) in TEMPORAL}
        return StoredColumns(names, spec.complete, frozenset(typed | self.temporal.get(key, set())))

    def column(self, key: str, name: str, alias: str = "") -> exp.Column:
        return self._relations_of(key).column(self.spec(key), name, alias)

    def _node(self, key: str, moment: datetime | None) -> NodeSpec | None:
        now = self.graph(None).node(key)
        return self._counterpart(now, moment) if now and moment else self.graph(moment).node(key)

    def _counterpart(self, spec: NodeSpec, moment: datetime | None) -> NodeSpec | None:
        """A model or a seed that was renamed is one node, whose stored table has today's name."""
        if (spec.key, moment) not in self._counterparts:
            graph = self.graph(moment)
            is_built = spec.is_model or spec.seed or spec.acts_on_reading
            self._counterparts[spec.key, moment] = (
                same_node(graph, spec)
                if is_built and isinstance(graph, StoredGraph)
                else graph.node(spec.key)
            )
        return self._counterparts[spec.key, moment]

    def _relations_of(self, key: str) -> Relations:
        return self.relations if self.graph(None).node(key) else self._read[key][1]

    def _model(self, spec: NodeSpec, relations: Relations) -> Model | Unreplayable:
        if spec.seed:
            return self._seed(spec, relations.graph)
        if spec.approximate:
            return Unreplayable("its SQL only approximates its tool's formulas")
        if any(each.python for each in relations.graph.statements(s.id for s in spec.statements).values()):
            return Unreplayable("it is made by Python, which is read but not run")
        statement = full_refresh_statement(relations.graph, spec)
        try:
            made = (
                (statement.id, relations.named(spec, statement.id))
                if statement
                else _inserted(spec, relations)
            )
            if not made:
                return Unreplayable(_why_no_statement(spec))
            query = made[1]
            tables = relations.tables_in(query, spec, made[0])
        except (NoRelation, SqlglotError):
            return Unreplayable("its SQL is not one query that can be run as it stands")
        tables = [(table, self._as_called_now(read)) for table, read in tables]
        for table, read in tables:
            if read.kind not in RELATIONS and not is_inlined(read):
                return Unreplayable(f"it reads a {read.kind.value}")
            shorten_qualifiers(table)
            table.meta[NODE] = read.key
            self._read.setdefault(read.key, (read, relations))
        return Model(
            query, {read.key: read for _, read in tables}, version_of(spec), is_whole=bool(statement)
        )

    def _as_called_now(self, read: NodeSpec) -> NodeSpec:
        now = self._counterpart(read, None)
        return now if now and now.key != read.key else read

    def _seed(self, spec: NodeSpec, graph: ReplayGraph) -> Model | Unreplayable:
        """Its rows become literals in a query, where tagged ones must not be."""
        shown = [each.name for each in spec.columns if not self._masking.hides(spec, each.name)]
        query = seed_query(graph, spec, shown)
        if query is None or sum(1 for _ in query.find_all(exp.Literal)) > MOST_SEED_CELLS:
            return Unreplayable("a seed whose rows are not kept, or are too many")
        return Model(query, {}, version_of(spec))


def version_of(spec: NodeSpec) -> Hashable:
    return spec.key, tuple(each.id for each in spec.statements), spec.seed, spec.reads


def _inserted(spec: NodeSpec, relations: Relations) -> tuple[str, exp.Query] | None:
    """An INSERT that reads the clock or its own table adds one run's rows, and says nothing of the rest."""
    made = (
        relations.inserted(spec) if spec.is_model and not (spec.materialization or spec.blind_spots) else None
    )
    if not made or reads_the_clock(made[1]):
        return None
    return (
        None if any(read.key == spec.key for _, read in relations.tables_in(made[1], spec, made[0])) else made
    )


def _why_no_statement(spec: NodeSpec) -> str:
    if spec.materialization is Materialization.SNAPSHOT:
        return "a snapshot"
    if any(not each.called for each in spec.code):
        return "it is made by code that is not SQL"
    if spec.out_of_date or spec.blind_spots:
        return "its SQL is not all known"
    return "no one query makes all of it" if spec.is_model or spec.acts_on_reading else ""
