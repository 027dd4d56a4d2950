"""Resolves a project's statements in dependency order, so that each finds its inputs' columns."""

from collections.abc import Iterable, Sequence
from typing import cast

import networkx as nx

from graph.core.digests import digest
from graph.core.facts import (
    Alias,
    Code,
    Declaration,
    DeclaredCheck,
    DeclaredEdge,
    Origin,
    Placement,
    Seed,
    Statement,
)
from graph.core.sql_types import ANY, ROWS, Input, Sql, TableSchema, Write
from graph.core.wildcards import schema_of_shards, shards_of
from graph.project.destinations import inferred_aliases
from graph.project.engine import Engine, Task
from graph.project.forwarding import forwarded_edges
from graph.project.functions import Functions
from graph.project.grouping import Aliases, Grouping
from graph.project.held import Held, ProjectStatement, outlines
from graph.project.mesh import mesh_aliases, namesakes
from graph.project.tables import Table

# Columns travel one statement round a cycle in each pass; real cycles are short.
MAX_CYCLE_PASSES = 6


class Project:
    """Every node's facts, grouped and resolved."""

    def __init__(self, facts: Sequence[Held], engine: Engine) -> None:
        self.tables: dict[str, Table] = {}
        self.steps = _steps(facts, engine)
        self.functions = Functions(
            held for held in facts if isinstance(held.fact, Code) and not held.fact.target
        )
        for step in self.steps:
            step.unfollowed = self.functions.unfollowed(step.statement.sql)
        stated = [held.fact for held in facts if isinstance(held.fact, Alias)]
        declarations = [held.fact for held in facts if isinstance(held.fact, Declaration)]
        self.mesh = mesh_aliases(self.steps, declarations, _declared_names(facts))
        stated += self.mesh
        defined = {each.name for each in declarations if each.handles}
        self.inferred = inferred_aliases(self.steps, defined | {alias.name for alias in stated})
        self.grouping = Grouping(
            self.steps, _declared_names(facts), Aliases(stated + self.inferred), namesakes(facts)
        )
        self._schemas: dict[str, TableSchema] = {}
        reported = self._set_reported_sql_aside()
        self._file(facts)
        self._join_shards()
        for wave, cyclic in self._waves():
            self._resolve(wave, engine)
            for _ in range(MAX_CYCLE_PASSES if cyclic else 0):
                if not self._resolve(cyclic, engine):
                    break
        self._resolve_reported_sql(reported, engine)
        for table in list(self.tables.values()):
            for held in forwarded_edges(table, self.table):
                self._file_edge(held)
        self.reads = {step: self._note_reads(step) for step in (*self.steps, *reported)}
        self.lookups = {step: self._note_lookups(step) for step in self.steps}
        for table in self.tables.values():
            self._note_idle_reads(table)

    def table(self, name: str) -> Table:
        key = self.grouping.key(name)
        table = self.tables.get(key) or self.tables.setdefault(key, Table(key))
        table.names.add(name)
        return table

    def schema(self, table: Table) -> TableSchema:
        if table.key not in self._schemas:
            self._schemas[table.key] = table.schema(table.shaped_by(None))
        if table.shards and not (own := self._schemas[table.key]).complete:
            covered = schema_of_shards(map(self.schema, table.shards))
            return covered if covered.complete else schema_of_shards([own, covered])
        return self._schemas[table.key]

    def _set_reported_sql_aside(self) -> list[ProjectStatement]:
        """A run's SQL does not define a table that written SQL fills: it would be a second definition."""
        if not any(step.emitted for step in self.steps):
            return []
        key = self.grouping.key
        written = {
            key(name)
            for step in self.steps
            if not step.emitted and (step.statement.sql.target or set(step.outline.needs) - set(step.writes))
            for name in step.writes
        }
        reported = {s: None for s in self.steps if s.emitted and not written.isdisjoint(map(key, s.writes))}
        self.steps = [step for step in self.steps if step not in reported]
        return list(reported)

    def _resolve_reported_sql(self, steps: list[ProjectStatement], engine: Engine) -> None:
        tasks = [Task(step.statement.sql, self._catalog(step)) for step in steps]
        for step, (key, resolution) in zip(steps, engine.resolve(tasks), strict=True):
            step.key, step.resolution = key, resolution
            for write in resolution.writes:
                table = self.table(write.table)
                table.reported_writes.append((step, write))
                table.referenced = True

    def _file(self, facts: Sequence[Held]) -> None:
        for held in facts:
            match held.fact:
                case Declaration(name=name):
                    self.table(name).declarations.append(held)
                case DeclaredEdge(second_hand=False, redirect=False):
                    self._file_edge(held)
                case Code(target=target) if target:
                    self.table(target).code.append(held)
                case Seed(target=target):
                    self.table(target).seed = held
                case DeclaredCheck(dataset=dataset):
                    self.table(dataset).checks.append(held)
                case Placement(dashboard=dashboard, tile=tile):
                    self.table(dashboard).placements.append(held.fact)
                    self.table(tile).placements.append(held.fact)
        for step in self.steps:
            needed = {self.grouping.key(name) for name in step.outline.needs}
            created = dict.fromkeys(map(self.table, step.outline.creates))
            for table in created:
                (table.amenders if table.key in needed else table.creators).append(step)
            for table in dict.fromkeys(map(self.table, step.outline.modifies)):
                if table not in created:
                    table.modifiers.append(step)
        for held in facts:
            if isinstance(edge := held.fact, DeclaredEdge) and edge.second_hand:
                table = self.table(edge.target)
                by_dbt = any(each.fact.defines and each.fact.handles for each in table.declarations)
                if not (table.steps or by_dbt):
                    self._file_edge(held)
            elif isinstance(edge, DeclaredEdge) and edge.redirect:
                self._file_redirect(held)

    def _file_redirect(self, held: Held[DeclaredEdge]) -> None:
        """What is read in place of a model has that model's columns, and breaks with it."""
        model, read = (
            self.tables.get(self.grouping.key(name)) for name in (held.fact.source, held.fact.target)
        )
        is_settled = read and (read.steps or read.seed or model in read.shards)
        if model and (model.steps or model.seed) and not is_settled:
            self._file_edge(held)
            self.table(held.fact.target).shards.append(model)

    def _file_edge(self, held: Held[DeclaredEdge]) -> None:
        edge = held.fact
        source, target = self.table(edge.source), self.table(edge.target)
        columns = [*edge.columns, *((link.source_column, link.target_column) for link in edge.links)]
        target.edges.append(held)
        target.read_columns |= {column for _, column in columns} - {ROWS, ANY}
        source.read_columns |= {column for column, _ in columns} - {ROWS, ANY}
        source.referenced = target.referenced = True

    def _join_shards(self) -> None:
        """A wildcard is a hop of its own, so that a model's edges do not grow with each day's shard."""
        wildcards = self.grouping.wildcards()
        known = [key for key, table in self.tables.items() if wildcards and (table.defined or table.edges)]
        for wildcard in wildcards:
            for shard in map(self.table, shards_of(wildcard, known)):
                edge = DeclaredEdge(source=shard.key, target=wildcard, by_name=True, origin=Origin.PARSED)
                said: list[Held] = [*shard.declarations, *(step.held for step in shard.steps), *shard.edges]
                self._file_edge(Held(digest(edge), edge, said[0].source))
                self.table(wildcard).shards.append(shard)

    def _needed(self, step: ProjectStatement) -> Iterable[tuple[str, Table]]:
        for name in step.outline.needs:
            table = self.tables.get(self.grouping.key(name))
            if table and (table.declarations or table.defined):
                yield name, table

    def _waves(self) -> Iterable[tuple[list[ProjectStatement], list[ProjectStatement]]]:
        """Statements that can resolve side by side, and those of them that lie on a cycle."""
        position = {step: index for index, step in enumerate(self.steps)}
        order: nx.DiGraph[int] = nx.DiGraph()
        order.add_nodes_from(position.values())
        order.add_edges_from(
            (position[earlier], position[step])
            for step in self.steps
            for _, table in self._needed(step)
            for each in (table, *table.shards)
            for earlier in each.shaped_by(step)
        )
        condensed = nx.condensation(order)
        for generation in nx.topological_generations(condensed):
            groups = [[self.steps[i] for i in sorted(condensed.nodes[n]["members"])] for n in generation]
            yield (
                [step for group in groups for step in group],
                [step for group in groups if len(group) > 1 for step in group],
            )

    def _resolve(self, steps: list[ProjectStatement], engine: Engine) -> bool:
        tasks = [Task(step.statement.sql, self._catalog(step)) for step in steps]
        changed = False
        for step, (key, resolution) in zip(steps, engine.resolve(tasks), strict=True):
            changed |= key != step.key
            step.key, step.resolution = key, resolution
            by_table: dict[Table, list[Write]] = {}
            for write in resolution.writes:
                by_table.setdefault(self.table(write.table), []).append(write)
            for table, writes in by_table.items():
                if step not in table.writes and step not in table.steps:
                    # A search path can settle on another table than the outline's first guess.
                    table.modifiers.append(step)
                table.writes[step] = writes
                self._schemas.pop(table.key, None)
        return changed

    def _catalog(self, step: ProjectStatement) -> dict[str, TableSchema]:
        catalog = {}
        for name, table in self._needed(step):
            if step in table.amenders or step in table.modifiers:
                catalog[name] = table.schema(table.shaped_by(step))
            else:
                catalog[name] = self.schema(table)
        return catalog

    def _note_reads(self, step: ProjectStatement) -> dict[str, Table]:
        """The tables that the statement turned out to read, by its own spelling."""
        inputs = [each for write in step.resolution.writes for each in inputs_of(write)]
        names = {each.table for each in inputs}.union(step.statement.depends_on, step.read_by_functions)
        reads = {name: self.table(name) for name in sorted(names)}
        for name, table in reads.items():
            table.referenced = True
            if not self.schema(table).complete:
                table.read_columns.update(each.column for each in inputs if each.table == name)
                table.read_columns -= {ROWS, ANY}
        return reads

    def _note_lookups(self, step: ProjectStatement) -> dict[str, str]:
        """The key behind each name that the statement needs, where a node has it."""
        keys = {name: self.grouping.key(name) for name in step.outline.needs}
        return {name: key for name, key in keys.items() if key in self.tables}

    def _note_idle_reads(self, reader: Table) -> None:
        named = {key for step in reader.steps for key in self.lookups[step].values()}
        named.update(table.key for step in reader.steps for table in self.reads[step].values())
        rows = (each for writes in reader.writes.values() for write in writes for each in write.rows)
        for key in named - {reader.key, *(self.grouping.key(each.table) for each in rows)}:
            # A script that fills several tables reads most of its inputs for only one of them.
            if all(len(step.writes) < 2 for step in reader.steps):
                self.tables[key].idle_readers.add(reader.key)


def inputs_of(write: Write) -> list[Input]:
    return [each for column in write.columns for each in column.inputs] + list(write.rows)


def _steps(facts: Sequence[Held], engine: Engine) -> list[ProjectStatement]:
    statements = [cast(Held[Statement], held) for held in facts if isinstance(held.fact, Statement)]
    statements.sort(key=lambda held: (held.source, held.fact.file, held.fact.line, held.fact.label, held.id))
    same: dict[tuple[Sql, Origin], list[Held[Statement]]] = {}
    for held in statements:
        same.setdefault((held.fact.sql, held.fact.origin), []).append(held)
    found = outlines([copies[0].fact for copies in same.values()], engine)
    return [
        ProjectStatement(copies[0], outline, {held.source for held in copies})
        for copies, outline in zip(same.values(), found, strict=True)
    ]


def _declared_names(facts: Sequence[Held]) -> Iterable[str]:
    for held in facts:
        match held.fact:
            case Declaration(name=name) | Alias(means=name) if not name.endswith(".*"):
                yield name
            case DeclaredEdge(source=source, target=target, redirect=False):
                yield from (source, target)
