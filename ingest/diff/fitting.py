"""Fits facts from outside the two versions around them, so that none hides a change or is counted twice."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from graph.core.facts import Code, Declaration, DeclaredEdge, Fact, Origin, Placement, Seed, Statement
from graph.core.name_matching import Shorter, by_tail, keys_meant, own_names
from graph.core.names import kind_of, may_be_one, tail
from graph.diff.pairing import MATCHING, hold
from graph.diff.targets import aliases_for, builds_in, project_of
from graph.project.engine import Engine
from graph.project.held import Held, outlines


class _Names:
    """Holds a name however fully it is spelled."""

    def __init__(self, names: set[str]) -> None:
        self.count = len(names)
        self._by_tail = by_tail(names)

    def __contains__(self, name: str) -> bool:
        return bool(keys_meant(name, own_names(self._by_tail.get(tail(name), ())), shorter=Shorter.EQUAL))


class Compared:
    """What the two versions define between them."""

    def __init__(self, facts: Sequence[Held], engine: Engine) -> None:
        self._engine = engine
        self._built = _Names(_tables(_creates(facts, engine)))
        self._by_id = _by_id(facts)
        self._declared = {held.fact.name for held in facts if isinstance(held.fact, Declaration)}
        self._consumers = {name for held in facts if (name := _consumer(held.fact)) and _defines(held.fact)}
        self._files = {held.fact.file for held in facts}
        self._sources = {held.source for held in facts}
        self._projects = set(filter(None, map(project_of, self._sources)))

    def around(self, outside: Sequence[Held]) -> tuple[list[Held], list[str]]:
        """The outside facts that the project does not supersede, and the sources that are its copies."""
        by_source = defaultdict(list)
        for held in outside:
            by_source[held.source].append(held)
        kept, copies = [], []
        for source, facts in by_source.items():
            namesakes = {there: self._by_id[id] for id, there in _by_id(facts).items() if id in self._by_id}
            # Another team's project may have this one's name, and none of its models.
            is_same_project = bool(namesakes) and project_of(source) in self._projects
            creates = {} if is_same_project else _creates(facts, self._engine)
            if is_same_project or self._is_copy(source, _tables(creates), namesakes):
                copies.append(source)
                # A copy's consumers read the tables under the names that the copy built.
                moved = {there: here for there, here in namesakes.items() if not may_be_one(there, here)}
                kept += [hold(alias, MATCHING) for alias in aliases_for(moved, self._declared)]
                facts = [] if is_same_project else [held for held in facts if self._outlives_copy(held.fact)]
            standing = (held for held in facts if not self._supersedes(held.fact, creates.get(held.id, ())))
            kept += map(self._fitted, standing)
        return kept, copies

    def _is_copy(self, source: str, tables: set[str], namesakes: dict[str, str]) -> bool:
        """Whether a source is a copy of the project. Sharing dbt packages does not make it one."""
        shared = sum(name in self._built or name in namesakes for name in tables)
        mostly_shared = shared > 0 and 2 * shared >= min(len(tables), self._built.count)
        return not project_of(source) and (source in self._sources or mostly_shared)

    def _outlives_copy(self, fact: Fact) -> bool:
        """Tiles and declarations that were ingested along with the project still count."""
        by_dbt = isinstance(fact, Declaration) and bool(fact.handles)
        of_project = by_dbt or isinstance(fact, (Statement, Code, Seed))
        return fact.file not in self._files and (bool(_consumer(fact)) or not of_project)

    def _supersedes(self, fact: Fact, creates: Iterable[str]) -> bool:
        same_consumer = _consumer(fact) in self._consumers and _defines(fact)
        # Lineage from past runs describes BASE, and would keep alive an input that HEAD drops.
        ran = [fact.target] if isinstance(fact, DeclaredEdge) and fact.origin == Origin.EMITTED else []
        return same_consumer or any(name in self._built for name in (*creates, *ran))

    def _fitted(self, held: Held) -> Held:
        """Keeps only a column list's tags: it describes BASE, and would keep alive what HEAD drops."""
        fact = held.fact
        if not isinstance(fact, Declaration) or fact.name not in self._built:
            return held
        columns = tuple(replace(column, type="") for column in fact.columns if column.tags or column.masks)
        return hold(replace(fact, defines=False, complete=False, columns=columns), held.source)


def _by_id(facts: Sequence[Held]) -> dict[str, str]:
    """The tables that dbt builds, by unique id."""
    tables = (pair for build in builds_in(facts).values() for pair in build.tables.items())
    return {id: name for id, name in tables if not id.startswith("source.")}


def _creates(facts: Sequence[Held], engine: Engine) -> dict[str, tuple[str, ...]]:
    statements = {held.id: held.fact for held in facts if isinstance(held.fact, Statement)}
    found = outlines(list(statements.values()), engine)
    return {id: outline.creates for id, outline in zip(statements, found, strict=True)}


def _tables(creates: dict[str, tuple[str, ...]]) -> set[str]:
    return {name for names in creates.values() for name in names if not kind_of(name)}


def _consumer(fact: Fact) -> str:
    """The tile, dashboard or other node beyond the warehouse that a fact is about."""
    match fact:
        case Statement():
            name = fact.sql.target
        case Declaration():
            name = fact.name
        case Placement():
            name = fact.tile
        case DeclaredEdge():
            name = fact.target
        case _:
            name = ""
    return name if kind_of(name) else ""


def _defines(fact: Fact) -> bool:
    return not isinstance(fact, Declaration) or fact.defines
