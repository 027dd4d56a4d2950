"""Groups names into nodes, one per real thing. The result does not depend on the order of the names.

A shorter name joins a longer one that ends in it, where only one can be meant. It never does where
one source creates both, where each is defined in a database of another kind, or where the join would
make a table an input of itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import networkx as nx

from graph.core.dbt_refs import project_ref
from graph.core.facts import Alias
from graph.core.file_stores import usual_address
from graph.core.name_matching import keys_meant, only, own_names
from graph.core.names import extends, kind_of, schema_of, split_name
from graph.core.wildcards import is_wildcard
from graph.project.held import ProjectStatement
from graph.sql import traits


class Aliases:
    def __init__(self, aliases: Iterable[Alias]) -> None:
        pairs = sorted(
            {(alias.name, alias.means) for alias in aliases}, key=lambda pair: (-len(pair[0]), pair)
        )
        self._exact = {name: means for name, means in pairs if not name.endswith(".*")}
        self._prefixes = [(name[:-1], means[:-1]) for name, means in pairs if name.endswith(".*")]
        self._spellings = defaultdict(list)
        for name, means in self._exact.items():
            self._spellings[split_name(means)[-1]].append(name)

    def meaning(self, name: str) -> str:
        seen: list[str] = []
        while name not in seen and len(seen) < 8:
            seen.append(name)
            name = self._once(name)
        # Aliases that name each other still have to agree on one spelling.
        return min(seen[seen.index(name) :]) if name in seen else name

    def spellings(self, name: str) -> list[str]:
        """Aliases that may lead to this name, so that checks and links can use them too."""
        by_prefix = [old + name.removeprefix(new) for old, new in self._prefixes if name.startswith(new)]
        return by_prefix + self._spellings.get(split_name(name)[-1], [])

    def _once(self, name: str) -> str:
        if name in self._exact:
            return self._exact[name]
        for old, new in self._prefixes:
            if name.startswith(old):
                return new + name.removeprefix(old)
        return name


@dataclass
class _Usage:
    creators: set[str] = field(default_factory=set)
    default_schemas: set[str] = field(default_factory=set)
    apart: set[str] = field(default_factory=set)
    declared: bool = False
    created_in: set[str] = field(default_factory=set)
    read_in: set[str] = field(default_factory=set)
    """Kinds of database, by the SQL's dialect. Empty text stands for generic SQL, which may be any."""

    def is_elsewhere(self, others: list["_Usage"]) -> bool:
        """Whether one database creates and reads it, and only another kind knows what the others define."""
        theirs = {kind for other in others for kind in other.created_in | other.read_in}
        if not (theirs and self.created_in & self.read_in) or "" in theirs | self.created_in:
            return False
        defined = any(other.declared or other.creators for other in others)
        return defined and theirs.isdisjoint(self.created_in | self.read_in)


class Grouping:
    def __init__(
        self,
        steps: Sequence[ProjectStatement],
        declared: Iterable[str],
        aliases: Aliases,
        distinct: Iterable[tuple[str, str]] = (),
    ) -> None:
        """`distinct` are pairs of names that only an alias may join."""
        self._aliases = aliases
        self._usage: dict[str, _Usage] = defaultdict(_Usage)
        self._buckets: dict[str, set[str]] = defaultdict(set)
        self._keys: dict[str, str] = {}
        self._by_spelling: dict[str, str] = {}
        self._collect(steps, declared)
        for one, other in distinct:
            self._keep_apart(one, other)
        self._group()
        while self._separate_cycles(steps):
            self._group()

    def key(self, name: str) -> str:
        if name not in self._by_spelling:
            meant = self._aliases.meaning(name)
            self._by_spelling[name] = self._keys.get(meant, meant)
        return self._by_spelling[name]

    def alias_spellings(self, key: str) -> list[str]:
        return [name for name in self._aliases.spellings(key) if self.key(name) == key]

    def wildcards(self) -> list[str]:
        return sorted({key for key in self._keys.values() if is_wildcard(key)})

    def _collect(self, steps: Sequence[ProjectStatement], declared: Iterable[str]) -> None:
        for name in declared:
            self._add(name).declared = True
        for step in steps:
            for name in step.outline.creates:
                usage = self._add(name, step)
                usage.creators.add(step.held.source)
                usage.created_in.add(_kind_of_database(step))
            for name in step.outline.modifies:
                self._add(name, step)
        # Each entry of a search path is a guess; only those that something defines are names.
        reads = [(name, step) for step in steps for name in self._likely_reads(step)]
        for name, step in reads:
            self._add(name, step).read_in.add(_kind_of_database(step))
            for created in step.outline.creates:
                self._keep_apart(name, created)

    def _likely_reads(self, step: ProjectStatement) -> list[str]:
        path = step.statement.sql.defaults.schemas
        names = [*step.outline.needs, *step.statement.depends_on, *step.read_by_functions]
        if len(path) < 2:
            return names
        return [name for name in names if schema_of(name) not in path or self._is_known(name)]

    def _is_known(self, name: str) -> bool:
        name = self._aliases.meaning(name)
        return bool(keys_meant(name, own_names(self._buckets.get(split_name(name)[-1], ()))))

    def _add(self, name: str, step: ProjectStatement | None = None) -> _Usage:
        name = self._aliases.meaning(name)
        self._buckets[bucket_of(name)].add(name)
        usage = self._usage[name]
        if step and (schema := traits(step.statement.sql.dialect).default_schema):
            usage.default_schemas.add(schema)
        return usage

    def _keep_apart(self, one: str, other: str) -> bool:
        one, other = self._aliases.meaning(one), self._aliases.meaning(other)
        shorter, longer = sorted((one, other), key=len)
        if not extends(longer, shorter) or longer in self._usage[shorter].apart:
            return False
        self._usage[shorter].apart.add(longer)
        return True

    def _group(self) -> None:
        self._keys.clear()
        self._by_spelling.clear()
        for ending, names in self._buckets.items():
            if kind_of(ending):
                self._keys |= dict.fromkeys(names, ending if ending in names else min(names))
                continue
            groups: dict[str, list[str]] = {}
            for name in sorted(names, key=lambda name: (-len(split_name(name)), name)):
                # A ref into a dbt project that is not known yet must not be taken for a namesake.
                if project_ref(name):
                    continue
                key = self._choose(name, groups) or name
                groups.setdefault(key, []).append(name)
                self._keys[name] = key

    def _choose(self, name: str, groups: dict[str, list[str]]) -> str | None:
        if not groups:
            return None
        usage = self._usage[name]

        def possible(key: str) -> bool:
            members = [self._usage[member] for member in groups[key]]
            created_twice = any(usage.creators & member.creators for member in members)
            return not created_twice and not usage.is_elsewhere(members)

        known = own_names(key for key in groups if usage.apart.isdisjoint(groups[key]))
        return only(keys_meant(name, known, default_schemas=usage.default_schemas, possible=possible))

    def _separate_cycles(self, steps: Sequence[ProjectStatement]) -> bool:
        """Undo the least likely join in each cycle: `customers.sql` built on `raw.customers` is not it."""
        spelled_created = defaultdict(set)
        for step in steps:
            for name in step.outline.creates:
                spelled_created[self.key(name)].add(name)
        reads = [
            (name, self.key(created))
            for step in steps
            for name in step.outline.needs
            for created in step.outline.creates
        ]
        inexact = [(name, key) for name, key in reads if spelled_created.get(self.key(name), {name}) - {name}]
        if not inexact:
            return False
        flows: nx.DiGraph[str] = nx.DiGraph((self.key(name), key) for name, key in reads)
        cycle_of = {key: n for n, keys in enumerate(nx.strongly_connected_components(flows)) for key in keys}
        doubtful = defaultdict(set)
        for name, key in inexact:
            if cycle_of[self.key(name)] == cycle_of[key]:
                doubtful[cycle_of[key]].add(name)

        # A schema whose other tables are built here is likelier to be the one that we build into.
        # Only the cycle's own sources are asked, so that adding a dashboard cannot turn it round.
        @cache
        def counts(sources: frozenset[str]) -> tuple[Counter[str], Counter[str]]:
            own = [step.outline for step in steps if step.outline.creates and step.held.source in sources]
            made = {self.key(name) for outline in own for name in outline.creates}
            read = {name for outline in own for name in outline.needs}
            return Counter(map(schema_of, read)), Counter(schema_of(n) for n in read if self.key(n) in made)

        sources_of = defaultdict(set)
        for step in steps if doubtful else ():
            for name in step.outline.creates if step.outline.needs else ():
                sources_of[cycle_of[self.key(name)]].add(step.held.source)
        changed = False
        for cycle, names in doubtful.items():
            total, built = counts(frozenset(sources_of[cycle]))
            share = {name: built[schema_of(name)] / max(total[schema_of(name)], 1) for name in names}
            for name in names:
                if share[name] == min(share.values()):
                    for created in spelled_created[self.key(name)]:
                        changed |= self._keep_apart(name, created)
        return changed


def bucket_of(name: str) -> str:
    """Without an alias, only names that share this can be one node's."""
    return split_name(usual_address(name))[-1]


def _kind_of_database(step: ProjectStatement) -> str:
    dialect = step.statement.sql.dialect
    return traits(dialect).mistaken_for or dialect
