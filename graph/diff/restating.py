"""Resolves a node's SQL again in terms that both versions share.

A consumer that follows a rename, or a CTE that became a model of its own, computes what it did before.
To show that, each table that the SQL reads is hidden behind a temporary one that restores the old names,
and a model that only one version has is put in as a temporary table too. Logic is blind to those.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from graph.core.digests import digest
from graph.core.names import kind_of, split_name
from graph.core.sql_types import Action, ColumnDef, Sql, TableSchema
from graph.diff.meanings import Meaning, meaning_of
from graph.project.engine import Engine, Task
from graph.project.held import ProjectStatement
from graph.project.resolving import Project
from graph.project.tables import Table

MAX_INLINED = 30
_HEADER = re.compile(r"\s*create\s[^(;']*?\bas\b", re.IGNORECASE)


@dataclass
class Renames:
    """New names to old."""

    tables: dict[str, str] = field(default_factory=dict)
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the new key of their table."""


class Terms(NamedTuple):
    renames: Renames
    inlined: Collection[str]
    """The models that only this version has."""
    hints: Mapping[str, Collection[str]]
    """By key, columns that a table surely has. They settle a name that only one version qualifies."""


def restated(table: Table, project: Project, terms: Terms, engine: Engine) -> Meaning:
    tasks = [_Script(step, project, terms).task() for step in table.steps]
    return _meaning(table, project, tasks, engine)


def over_other_inputs(table: Table, project: Project, other: Project, engine: Engine) -> Meaning:
    """What this version's SQL would compute from the other version's tables."""
    tasks = [Task(step.statement.sql, _catalog(step.outline.needs, other)) for step in table.steps]
    return _meaning(table, project, tasks, engine)


def _catalog(names: Collection[str], project: Project) -> dict[str, TableSchema]:
    tables = {name: project.tables.get(project.grouping.key(name)) for name in names}
    known = {name: table for name, table in tables.items() if table and (table.declarations or table.defined)}
    return {name: project.schema(table) for name, table in known.items()}


def _meaning(table: Table, project: Project, tasks: list[Task], engine: Engine) -> Meaning:
    writes = [write for each in engine.resolve(tasks) for write in each.resolution.writes]
    own = [write for write in writes if project.grouping.key(write.table) == table.key]
    return meaning_of(own, whole=len(own) >= len(tasks))


class _Script:
    def __init__(self, step: ProjectStatement, project: Project, terms: Terms) -> None:
        self._step, self._project = step, project
        self._renames, self._inlined, self._hints = terms
        self._sql = step.statement.sql
        self._written = {project.grouping.key(name) for name in step.writes}
        self._catalog = _catalog(step.writes, project)
        self._hidden: set[str] = set()
        self._room = MAX_INLINED

    def task(self) -> Task:
        text = "\n;\n".join([*self._preamble(self._step), self._sql.text])
        return Task(replace(self._sql, text=text), self._catalog)

    def _preamble(self, step: ProjectStatement) -> Iterator[str]:
        for name, table in self._project.reads[step].items():
            if name in self._hidden or table.key in self._written or kind_of(name):
                continue
            self._hidden.add(name)
            query = self._query(table) if table.key in self._inlined and self._room else None
            if query:
                self._room -= 1
                yield from self._preamble(table.steps[0])
            yield f"create temporary table {self._spelled(name)} as {query or self._under_old_names(table)}"

    def _query(self, table: Table) -> str | None:
        """The one query that makes a model, where it can stand in this script as it is."""
        if len(table.steps) != 1 or len((step := table.steps[0]).writes) != 1:
            return None
        sql = step.statement.sql
        if Sql("", sql.dialect, sql.defaults) != Sql("", self._sql.dialect, self._sql.defaults):
            return None
        if [write.action for write in table.writes.get(step, ())] != [Action.CREATE]:
            return None
        header = _HEADER.match(sql.text)
        return sql.text if sql.target else sql.text[header.end() :] if header else None

    def _under_old_names(self, table: Table) -> str:
        source = f"shared.shared.t{digest(self._renames.tables.get(table.key, table.key))}"
        schema = self._project.schema(table)
        old = self._renames.columns.get(table.key, {})
        if schema.complete and old:
            names = [column.name for column in schema.columns]
            columns, star = [replace(each, name=old.get(each.name, each.name)) for each in schema.columns], []
        else:
            names, columns, star = list(old), [each for each in schema.columns if each.name not in old], ["*"]
        if not schema.complete:
            unlisted = set(self._hints.get(table.key, ())) - {
                *old,
                *old.values(),
                *(each.name for each in columns),
            }
            columns += map(ColumnDef, sorted(unlisted))
        self._catalog[source] = TableSchema(tuple(columns), schema.complete)
        items = [f"{self._quoted(old.get(name, name))} as {self._quoted(name)}" for name in names]
        return f"select {', '.join(star + items)} from {source}"

    def _spelled(self, name: str) -> str:
        return ".".join(map(self._quoted, split_name(name)))

    def _quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self._sql.dialect)
