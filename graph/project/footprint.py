"""What a new source does to a project, and which changes to the other sources could alter that.

Facts meet only through names. So the new source does the same at another moment if the nodes around its
own are the same then, and no other fact has come to name them or ceased to. Whatever `Project` learns to
pass between nodes in another way must be added here; `tests/ingest/store/test_incremental.py` checks it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from graph.core.facts import (
    Alias,
    Code,
    Declaration,
    DeclaredCheck,
    DeclaredEdge,
    Fact,
    Placement,
    Seed,
    Statement,
)
from graph.core.sql_types import Outline
from graph.core.wildcards import is_wildcard
from graph.project.engine import Engine
from graph.project.grouping import bucket_of
from graph.project.held import Held, ProjectStatement, outlines
from graph.project.nodes import Draft, drafts
from graph.project.resolving import Project
from graph.project.tables import Table


class Footprint:
    def __init__(self, facts: Sequence[Held], sources: Collection[str], engine: Engine) -> None:
        """`sources` are the new ones, and `facts` include theirs."""
        self._engine = engine
        before = Project([held for held in facts if held.source not in sources], engine)
        self.project = after = Project(facts, engine)
        was = {draft.key: draft.fingerprint for draft in drafts(before)}
        self.drafts: list[Draft] = list(drafts(after))
        self.changed = [draft for draft in self.drafts if was.pop(draft.key, None) != draft.fingerprint]
        self.ended = set(was)

        added = [held for held in facts if held.source in sources]
        own = {name for held, outline in self._outlined(added) for name in self._names(held.fact, outline)}
        altered = self.ended | {draft.key for draft in self.changed}
        around = {*map(after.grouping.key, own), *_around(altered, before, after)}
        tables = [table for project in (before, after) for table in project.tables.values()]
        names = own.union(around, *(table.names for table in tables if table.key in around))
        self._buckets = set(map(bucket_of, names))
        self.watched = around | {
            table.key for table in tables if not self._buckets.isdisjoint(map(bucket_of, table.names))
        }
        """The keys of the nodes whose versions must be the same."""
        self._is_local = not any(map(is_wildcard, names)) and _joins_nothing(added, sources, before, after)

    def is_moved_by(self, gone: Sequence[Held], come: Sequence[Held]) -> bool:
        """Whether putting some facts in place of others may alter it, though the watched nodes stay."""
        balance: Counter[Hashable] = Counter()
        for facts, sign in ((gone, -1), (come, 1)):
            for held, outline in self._outlined(facts):
                names = tuple(self._names(held.fact, outline))
                if _reaches_far(held.fact) or (not outline and self._is_near(names)):
                    return True
                balance[names, held.source, _use_of_names(held.fact, outline)] += sign
        renamed = [use[0] for use, change in balance.items() if change]  # type: ignore[index]
        return any(
            not self._is_local or self._is_near(names) or any(map(is_wildcard, names)) for names in renamed
        )

    def _is_near(self, names: Iterable[str]) -> bool:
        key = self.project.grouping.key
        return any(bucket_of(each) in self._buckets for name in names for each in (name, key(name)))

    def _outlined(self, facts: Sequence[Held]) -> Iterator[tuple[Held, Outline | None]]:
        found = iter(
            outlines([held.fact for held in facts if isinstance(held.fact, Statement)], self._engine)
        )
        return ((held, next(found) if isinstance(held.fact, Statement) else None) for held in facts)

    def _names(self, fact: Fact, outline: Outline | None) -> Iterator[str]:
        match fact:
            case Statement() if outline:
                yield from (*outline.creates, *outline.modifies, *outline.needs, *fact.depends_on)
                yield from filter(None, [fact.sql.target])
                for tables in self.project.functions.unfollowed(fact.sql).values():
                    yield from tables
            case Declaration(name=name) | Code(target=name) | Seed(target=name) | DeclaredCheck(dataset=name):
                yield from filter(None, [name])
            case (
                DeclaredEdge(source=one, target=other)
                | Placement(dashboard=one, tile=other)
                | Alias(name=one, means=other)
            ):
                yield from (one, other)


def is_function(fact: Fact) -> bool:
    """Any SQL may come to call it without naming another table, so a source that has one has no footprint."""
    return isinstance(fact, Code) and not fact.target


def _reaches_far(fact: Fact) -> bool:
    return isinstance(fact, Alias) or is_function(fact)


def _use_of_names(fact: Fact, outline: Outline | None) -> Hashable:
    """All that grouping reads of a fact, apart from its names."""
    if isinstance(fact, Statement):
        return outline, fact.sql.dialect, fact.sql.defaults, fact.sql.target, fact.origin
    if isinstance(fact, Declaration):
        return fact.defines, fact.handles, dict(fact.properties).get("latest_version")
    return type(fact)


def _joins_nothing(added: list[Held], sources: Collection[str], before: Project, after: Project) -> bool:
    """The new facts neither change what the others' names mean, nor can close a cycle among them."""
    said = (held.fact for held in added)
    if any(isinstance(fact, Alias) or (isinstance(fact, Declaration) and fact.handles) for fact in said):
        return False
    names = [name for table in before.tables.values() for name in table.names]
    if any(before.grouping.key(name) != after.grouping.key(name) for name in names):
        return False
    steps = (step for step in after.steps if not step.sources.isdisjoint(sources))
    filled = {bucket_of(name) for step in steps if step.outline.needs for name in step.writes}
    return not filled or filled.isdisjoint(map(bucket_of, names))


def _around(altered: set[str], before: Project, after: Project) -> set[str]:
    """These nodes, and those that have a say in them."""
    # Where a node's SQL means what it did, its own version shows all that its inputs do to it.
    analysed = {
        key for key in altered if _analyses(before.tables.get(key)) != _analyses(after.tables.get(key))
    }
    # A wildcard has no SQL, and takes its columns from its shards.
    analysed.update(key for key in altered if key in after.tables and after.tables[key].edges)
    # What a statement reads is noted on its inputs, where another reader can hide that it has ceased to.
    shaken = altered.union(*(_inputs(before.tables[key], before) for key in analysed & before.tables.keys()))
    found = set(shaken)
    for project in (before, after):
        inputs = {key: _inputs(table, project) for key, table in project.tables.items()}
        readers = defaultdict(set)
        for key, keys in inputs.items():
            for each in keys:
                readers[each].add(key)
        for start, neighbours in ((analysed, inputs), (shaken, readers)):
            reached = {each for key in start for each in neighbours.get(key, ())}
            waiting = list(reached)
            # A tile's gaps are found through its tool's own queries, however many there are.
            for key in waiting:
                if key in project.tables and project.tables[key].is_bi_query:
                    waiting += (further := neighbours.get(key, set()) - reached)
                    reached |= further
            found |= reached
    return found


def _steps(table: Table) -> list[ProjectStatement]:
    return [*table.steps, *(step for step, _ in table.reported_writes)]


def _analyses(table: Table | None) -> list[str]:
    return [step.key for step in _steps(table)] if table else []


def _inputs(table: Table, project: Project) -> set[str]:
    names = [name for step in _steps(table) for name in (*step.outline.needs, *project.reads[step])]
    names += [held.fact.source for held in table.edges] + [each.dashboard for each in table.placements]
    return set(map(project.grouping.key, names))
