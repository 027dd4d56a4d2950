"""A dbt project in one form, whether it came from a manifest or from the repo."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from graph.core.dbt_builds import SqlFrom
from graph.core.facts import Branch, DeclaredColumn, Seed
from graph.core.names import join_name, tail
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.loose_json import mapping, text

MODEL, SNAPSHOT, SEED, SOURCE = "model", "snapshot", "seed", "source"
FUNCTION = "function"


@dataclass(frozen=True)
class DataTest:
    name: str
    columns: tuple[str, ...] = ()
    filtered: bool = False
    """It has a `where`, so it says nothing of the whole table."""
    id: str = ""
    custom_name: str = ""
    sql: str = ""
    template: str = ""
    """The Jinja, or the arguments, that dbt compiles it from."""
    refers_to: str = ""
    """For a `relationships` test: `table.column`."""
    bounds: tuple[float | None, float | None] | None = None
    where: str = ""
    """The condition that makes it `filtered`, where that is plain SQL."""


@dataclass(frozen=True)
class Code:
    """A node's SELECT, as compiled or rendered."""

    text: str
    branch: Branch | None = None
    """Given where `is_incremental()` changes the SQL."""
    gap: str = ""
    compiled: bool = False
    """By dbt itself."""


@dataclass(frozen=True)
class YamlPlace:
    file: str
    line: int = 1
    name_lines: dict[str, int] = field(default_factory=dict)
    """The first line of the file that gives each name."""


@dataclass(eq=False)
class Node:
    """A model, snapshot, seed, source table or function."""

    id: str
    kind: str
    name: str
    package: str
    file: str
    line: int = 1
    fqn: tuple[str, ...] = ()
    version: str = ""
    latest: bool = True
    source_name: str = ""

    database: str = ""
    schema: str = ""
    identifier: str = ""
    relation_name: str = ""
    """As a manifest gives it, quoted where dbt quotes it."""
    location: str = ""
    """What dbt-duckdb puts after FROM for a source that is no table: a quoted path, or a call."""
    located_in: tuple[str, ...] = ()
    """The files or tables that `location` reads."""
    stub: bool = False
    """Another project builds it. A manifest only says where."""

    config: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, Any] = field(default_factory=dict)
    """Its entry in the YAML or the manifest: description, meta, tags, columns, constraints and so on."""
    yaml: YamlPlace | None = None
    """Where that entry is written."""
    yaml_unread: bool = False
    """It has no entry, but a YAML file that cannot be read may hold one."""
    tests: list[DataTest] = field(default_factory=list)
    real_columns: tuple[DeclaredColumn, ...] = ()
    """All its columns, from the catalog or a seed's header."""
    columns_at: datetime | None = None
    spelled_columns: tuple[str, ...] = ()
    """As the catalog spells them."""

    python: bool = False
    raw: str = ""
    checksum: str = ""
    seed: Seed | None = None
    codes: list[Code] = field(default_factory=list)
    sql_from: SqlFrom = SqlFrom.NOWHERE
    """Where those of its `codes` came from that dbt did not compile."""
    variables: dict[str, str] = field(default_factory=dict)
    """Those that rendering it from the repo asked for. One left at its default is empty."""
    guessed: bool = False
    reads_columns: bool = False
    verbatim: bool = False
    """Rendering guessed nothing, and used none of Walkback's own macros."""
    queries: list[str] = field(default_factory=list)
    """The SQL that its macros send to the warehouse while it is rendered."""
    depends_on: list[str] = field(default_factory=list)
    """Unique ids."""
    other_projects: list[str] = field(default_factory=list)
    """The models of other projects that it refers to, named as `graph.core.dbt_refs` says."""

    @property
    def parts(self) -> tuple[str, ...]:
        parts = (self.database, self.schema, self.identifier) if self.schema else (self.identifier,)
        return tuple(part for part in parts if part)

    @property
    def table(self) -> str:
        return self.located_in[0] if len(self.located_in) == 1 else join_name(self.parts)

    @property
    def materialized(self) -> str:
        default = {MODEL: "view", SNAPSHOT: SNAPSHOT, SEED: SEED}.get(self.kind, "")
        return text(self.config.get("materialized")) or default

    @property
    def has_code(self) -> bool:
        return self.kind in (MODEL, SNAPSHOT) and not self.stub

    @property
    def meta(self) -> dict[str, Any]:
        return (
            mapping(self.properties.get("source_meta"))
            | mapping(self.properties.get("meta"))
            | mapping(self.config.get("meta"))
        )


@dataclass(eq=False)
class Exposure:
    id: str
    name: str
    file: str
    properties: dict[str, Any]
    depends_on: list[str]
    line: int = 1
    metrics: tuple[str, ...] = ()
    other_projects: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Definition:
    """A semantic model or a metric, as its file has it."""

    said: dict[str, Any]
    file: str
    line: int = 1
    package: str = ""


@dataclass(frozen=True)
class MacroFile:
    package: str
    file: str
    text: str


@dataclass
class Project:
    name: str
    target: Target
    nodes: dict[str, Node] = field(default_factory=dict)
    functions: dict[str, Node] = field(default_factory=dict)
    exposures: list[Exposure] = field(default_factory=list)
    semantic_models: list[Definition] = field(default_factory=list)
    metrics: list[Definition] = field(default_factory=list)
    macros: list[MacroFile] = field(default_factory=list)
    group_owners: dict[str, Any] = field(default_factory=dict)
    # A manifest does not record these.
    profile: str = ""
    early_variables: set[str] = field(default_factory=set)
    """The names in vars.yml, which dbt_project.yml can use."""
    variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As each package sees them."""
    dispatch: dict[str, list[str]] = field(default_factory=dict)
    docs: dict[str, str] = field(default_factory=dict)
    absent_packages: bool = False
    packages: set[str] = field(default_factory=set)
    """Its own name, and those of its installed packages."""
    in_a_mesh: bool = False
    """It depends on other projects, so a `ref` that names no project may lead to one of them."""
    secret_tests: set[str] = field(default_factory=set)
    """Those that a manifest in the repo shows to read a secret, also through macros that the repo lacks."""

    @property
    def source(self) -> str:
        """A manifest does not name its target, so a target is known by where it builds."""
        return ":".join(filter(None, ("dbt", self.name, self.target.place)))

    @property
    def label(self) -> str:
        return f"{self.name} ({self.target.place})" if self.target.place else self.name

    def functions_of(self, node: Node) -> list[Node]:
        """Those that it calls, directly or through another."""
        reached = [node]
        for each in reached:
            called = (self.functions[key] for key in each.depends_on if key in self.functions)
            reached += [function for function in called if function not in reached]
        return reached[1:]

    def parent_tables(self, node: Node) -> set[str]:
        """All that dbt has it read, also through functions."""
        readers = [node, *self.functions_of(node)]
        parents = [self.nodes[key] for each in readers for key in each.depends_on if key in self.nodes]
        tables = {table for parent in parents for table in parent.located_in or [parent.table]}
        return tables.union(*(each.other_projects for each in readers))

    def named(self, table: str) -> list[Node]:
        """The nodes that a name in SQL can mean. Either may lack its database or schema."""
        return [
            node
            for node in self._by_identifier.get(tail(table), ())
            if f".{table}".endswith(f".{node.table}") or node.table.endswith(f".{table}")
        ]

    @cached_property
    def _by_identifier(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self.nodes.values():
            found.setdefault(node.identifier.lower(), []).append(node)
        return found

    @cached_property
    def built_tables(self) -> frozenset[str]:
        return frozenset(node.table for node in self.nodes.values() if node.has_code)
