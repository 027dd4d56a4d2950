"""A dbt project in one target, stored or just read, and how two of them are related."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Max

from graph.core.dbt_builds import DbtNode, SqlFrom
from graph.core.dbt_targets import Rank, place_of, rank
from graph.core.digests import digest
from graph.core.facts import DbtBuild, Declaration, Fact, Statement
from graph.core.names import kind_of
from graph.diff.targets import project_of
from graph.models import Snapshot
from graph.project.engine import Engine
from ingest.store.facts import FactStore
from ingest.store.timeline import MAY_HOLD_DBT, Timeline


@dataclass(eq=False)
class Build:
    key: str
    label: str
    said: DbtBuild
    facts: list[Fact]
    """A stored one's are all that its source holds."""
    last_snapshot: int = 0
    """The id of its source's last snapshot, if it is stored."""

    @cached_property
    def nodes(self) -> dict[str, DbtNode]:
        return {node.id: node for node in self.said.nodes}

    @cached_property
    def models(self) -> dict[str, DbtNode]:
        """A project with no model goes by its other nodes."""
        return {id: node for id, node in self.nodes.items() if id.startswith("model.")} or self.nodes

    @cached_property
    def source_tables(self) -> set[str]:
        return {node.table for node in self.said.nodes if node.id.startswith("source.")}

    @property
    def has_bare_names(self) -> bool:
        return not all(place_of(node.table) for node in self.models.values())

    @property
    def is_all_of_its_source(self) -> bool:
        tables = {node.table for node in self.said.nodes}
        statements = (fact for fact in self.facts if isinstance(fact, Statement))
        return all(each.sql.target in tables or is_metric(each.sql.target) for each in statements)

    @property
    def described(self) -> str:
        target = f" (target {self.said.target})" if self.said.target else ""
        return f"{self.said.project} in {self.said.place or 'an unknown schema'}{target}"

    def rank_beside(self, other: "Build") -> Rank:
        return rank(self.said.target, self.said.place, other.said.place)

    def is_same_project(self, other: "Build") -> bool:
        """Two projects can share a name, and so their unique ids, but not most of their code."""
        shared = self.models.keys() & other.models.keys()
        if self.said.project != other.said.project or 2 * len(shared) < min(
            len(self.models), len(other.models)
        ):
            return False
        pairs = [(self.models[id].template, other.models[id].template) for id in shared]
        alike = sum(ours == theirs for ours, theirs in pairs if ours)
        if 2 * alike > len(shared):
            return True
        # A developer may have edited most of a small project.
        ranks = self.rank_beside(other), other.rank_beside(self)
        is_a_trial = min(ranks) < Rank.UNKNOWN and ranks[0] != ranks[1]
        reads_alike = self.source_tables & other.source_tables or not (
            self.source_tables or other.source_tables
        )
        return (is_a_trial or not all(map(all, pairs))) and bool(alike or reads_alike)

    def builds_the_same_tables(self, other: "Build") -> bool:
        shared = self.models.keys() & other.models.keys()
        return 2 * sum(self.models[id].table == other.models[id].table for id in shared) > len(shared)


def is_metric(name: str) -> bool:
    return name.startswith("metric:dbt/")


def stored_builds(at: datetime, engine: Engine) -> Iterator[Build]:
    store = FactStore()
    timeline = Timeline(store, engine)
    for snapshot in timeline.shown_at(at):
        source = snapshot.source
        if source.key.startswith(MAY_HOLD_DBT):
            facts = list(store.load(store.ids(snapshot.contents_id)).values())
            last = max(each.id for each in timeline.of(source.key))
            for said in [fact for fact in facts if isinstance(fact, DbtBuild)] or _inferred(
                source.key, facts
            ):
                yield Build(source.key, source.label, said, facts, last)


def _inferred(key: str, facts: list[Fact]) -> list[DbtBuild]:
    """For a snapshot that was stored without a record of its build."""
    nodes = [
        DbtNode(id=fact.handles[0], table=fact.name, sql_from=SqlFrom.REPO_JINJA)
        for fact in facts
        if isinstance(fact, Declaration) and fact.handles and ("tool", "dbt") in fact.properties
        if not kind_of(fact.name)
    ]
    models = [node for node in nodes if node.id.startswith("model.")]
    if not models:
        return []
    ((package, _),) = Counter(node.id.split(".")[1] for node in models).most_common(1)
    ((place, _),) = Counter(place_of(node.table) for node in models).most_common(1)
    return [DbtBuild(project=project_of(key).partition("#")[0] or package, place=place, nodes=tuple(nodes))]


def hidden_sources() -> set[str]:
    """The keys of the targets that stood in for production, and are not shown since it arrived."""
    speaking = Snapshot.objects.exclude(contents_id=digest([])).values_list("source__key")
    last = {key: id for key, id in speaking.annotate(Max("id")) if key.startswith(MAY_HOLD_DBT)}
    if len(last) < 2:
        return set()
    store = FactStore()
    contents = Snapshot.objects.filter(id__in=last.values()).values_list("contents_id", flat=True)
    facts = (fact for each in contents for fact in store.load(store.ids(each)).values())
    displaced = (pair for fact in facts if isinstance(fact, DbtBuild) for pair in fact.displaces)
    return {key for key, id in displaced if key in last and last[key] <= id}
