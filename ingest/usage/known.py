"""The graph that the other sources give, as query history's names see it."""

from collections.abc import Collection, Iterable, Iterator

from graph.core.facts import Alias, Origin
from graph.core.materialization import Materialization
from graph.core.name_matching import Shorter, by_tail, is_contested, keys_meant, only, own_names
from graph.core.names import extends, kind_of, tail
from graph.project.engine import Task
from graph.project.resolving import Project
from graph.project.tables import Table
from ingest.usage.executed import Executed

_SYSTEM_MARKS = ("information_schema.", "snowflake.account_usage.", ".__tables__")

Pair = tuple[str, str]


class Known:
    """History names every copy of a table, dev and prod alike. It must not regroup what is there."""

    def __init__(self, project: Project, names: Collection[str]) -> None:
        self.project = project
        self.tables = {key: each for key, each in project.tables.items() if each.defined or each.referenced}
        self.doubtful: set[str] = set()
        """Names that may be a known table or a copy of it."""
        self._keys: dict[str, str] = {}
        known = by_tail(key for key in self.tables if not kind_of(key))
        asked = by_tail(names)
        for name in names:
            self._match(name, known[tail(name)], asked[tail(name)])

    def key(self, name: str) -> str:
        """A name that no node has stands for itself."""
        return self._keys.get(name, name)

    def table(self, name: str) -> Table | None:
        return self.tables[self._keys[name]] if name in self._keys else None

    def aliases(self, names: Iterable[str]) -> Iterator[Alias]:
        """Aliases that keep a node's key as it is, where history spells its name out further."""
        for name in names:
            if name in self._keys and self.project.grouping.key(name) != self._keys[name]:
                yield Alias(name=name, means=self._keys[name])

    def task(self, run: Executed) -> Task:
        tables = {name: self.table(name) for name in run.outline.needs}
        return Task(run.sql, {name: self.project.schema(table) for name, table in tables.items() if table})

    def parents(self, key: str) -> set[str]:
        """What the SQL that is written for a node reads."""
        steps = self.tables[key].steps if key in self.tables else ()
        written = (step for step in steps if step.statement.origin != Origin.EMITTED)
        return {table.key for step in written for table in self.project.reads[step].values()} - {key}

    def inlined(self, key: str) -> set[Pair]:
        """The edges into a node, and into those of its inputs that the warehouse never sees by name."""
        pairs: set[Pair] = set()
        reached = [key]
        for target in reached:
            for source in self.parents(target):
                pairs.add((source, target))
                if source not in reached and self.is_inlined(source):
                    reached.append(source)
        return pairs

    def is_inlined(self, key: str) -> bool:
        """An ephemeral model, or a query that lives in a BI tool."""
        table = self.tables.get(key)
        if table is None or not table.steps:
            return False
        return table.materializations[-1:] == [Materialization.EPHEMERAL] or table.is_bi_query

    def is_view(self, key: str) -> bool:
        table = self.tables.get(key)
        if table is None:
            return False
        declared = Materialization.VIEW in table.materializations
        return declared or any(write.view for each in table.writes.values() for write in each)

    def _match(self, name: str, keys: list[str], spellings: list[str]) -> None:
        meant = self.project.grouping.key(name)
        if meant in self.tables:
            self._keys[name] = meant
        elif key := only(keys_meant(meant, own_names(keys), shorter=Shorter.CLOSEST)):
            if extends(meant, key) and is_contested(key, name, spellings):
                self.doubtful.add(name)
            else:
                self._keys[name] = key
        elif any(extends(meant, spelled) for key in keys for spelled in self.tables[key].names):
            self.doubtful.add(name)


def is_system(name: str) -> bool:
    return any(mark in name for mark in _SYSTEM_MARKS)
