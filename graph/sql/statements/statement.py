"""One statement's view of the script's tables."""

from abc import ABC

from sqlglot import exp

from graph.core.sql_types import ANY, Action, Defaults
from graph.sql.bind import flow as flows
from graph.sql.bind.binder import Binder
from graph.sql.bind.files import file_name
from graph.sql.bind.flow import Lines
from graph.sql.bind.limits import UntraceableError
from graph.sql.bind.relation import Field, Relation, table_relation, unknown_relation
from graph.sql.bind.scope import Scope
from graph.sql.bind.table_names import candidates, is_scratch_name, name_parts
from graph.sql.parsed import Parsed
from graph.sql.statements.loads import UNKNOWN_LOAD, Load, followed_by
from graph.sql.statements.session import Session
from graph.sql.statements.table import Table


class BoundStatement(Binder, ABC):
    def __init__(self, session: Session, parsed: Parsed) -> None:
        super().__init__(session.sql.dialect, session.spans, parsed.line, parsed.variables)
        self.session = session
        self.is_python = bool(session.sql.python_lines)
        self.defaults = parsed.defaults
        self.conditional = parsed.conditional
        self.written: list[Table] = []
        self.looked_up: set[tuple[str, ...]] = set()
        self._changed: dict[Table, bool] = {}
        """The tables whose rows it changes, and whether a load says how."""

    def root(self, tree: exp.Expr | None = None) -> Scope:
        return Scope(self, None, tree)

    def table(self, parts: tuple[str, ...], lines: Lines, defaults: Defaults | None = None) -> Relation:
        self.looked_up.add(parts)
        defaults = defaults or self.defaults
        if scratch := self.session.scratch(parts, defaults):
            self.notes |= scratch.notes
            self.named |= scratch.named
            relation = Relation(list(scratch.columns.values()), flows.merged([scratch.rows], lines))
            self.session.read[relation] = (scratch, scratch.loads)
            return relation
        if is_scratch_name(parts):
            return unknown_relation(f"{parts[-1]} is filled somewhere else", (), lines)
        name = self.session.full_name(parts, defaults)
        relation = table_relation(name, self.session.schema(name), lines)
        if touched := self.session.lasting.get(name):
            self.session.read[relation] = (touched, touched.loads)
        return relation

    def file(self, location: str, lines: Lines, schema: bool = True) -> Relation:
        name = file_name(location)
        self.session.needs[name] = None
        return table_relation(name, self.session.schema(name) if schema else None, lines)

    def parts(self, node: exp.Expr | None) -> tuple[str, ...]:
        parts = name_parts(node, self.dialect)
        if not parts:
            raise UntraceableError("the table written is only known when the SQL runs")
        return parts

    def new_table(self, parts: tuple[str, ...], action: Action, temporary: bool = False) -> Table:
        """A table for `create` to put in place, once its contents are known."""
        temporary = temporary or is_scratch_name(parts)
        name = candidates(parts, self.defaults)[0]
        return Table(name, action, self.session.index, temporary)

    def create(self, table: Table) -> None:
        session = self.session
        tables = session.temporary if table.temporary else session.lasting
        old = tables.get(table.name)
        if old and (self.conditional or old.elsewhere) and old.action is not Action.DEFINE:
            if table.temporary:
                session.tie_to(old.born)
            for column in old.columns.values():
                if self.conditional or column.name in table.columns:
                    table.write(column)
            table.rows = flows.merged([table.rows, old.rows])
            table.loads = old.loads + table.loads if self.conditional else table.loads
            table.action = Action.CREATE
            table.notes |= old.notes
        elif old and not table.temporary and not old.elsewhere and old.action is not Action.DEFINE:
            session.retire(old, [table])
        tables[table.name] = table
        self.written.append(table)

    def existing(self, parts: tuple[str, ...], action: Action = Action.MODIFY) -> Table:
        """The table that a statement changes, wherever it was made."""
        session = self.session
        table = session.scratch(parts, self.defaults)
        if table is None and is_scratch_name(parts):
            table = self.new_table(parts, action)
            table.columns[ANY] = Field(ANY, {})
            session.temporary[table.name] = table
        if table is None:
            table = self.existing_named(session.full_name(parts, self.defaults), action)
        self.written.append(table)
        if action is Action.MODIFY:
            self._changed.setdefault(table, False)
            table.moved_from = ""
        return table

    def load(self, table: Table, load: Load) -> None:
        table.loads = followed_by(table.loads, load)
        # In a branch or a loop it may run any number of times.
        self._changed[table] = not self.conditional

    def existing_named(self, name: str, action: Action = Action.MODIFY) -> Table:
        table = self.session.lasting.setdefault(name, Table(name, action, self.session.index, elsewhere=True))
        if action is Action.MODIFY and table.action is Action.DEFINE:
            table.action = Action.MODIFY if table.elsewhere else Action.CREATE
        return table

    def column_names(self, table: Table) -> list[str] | None:
        """All of a table's columns in order, if they are known."""
        schema = table.schema() if table.temporary else self.session.schema(table.name)
        if not schema or not schema.complete or not schema.columns:
            return None
        if table.elsewhere and table.name not in self.session.catalog:
            return None
        return [column.name for column in schema.columns]

    def finish(self) -> None:
        for table, explained in self._changed.items():
            if not explained:
                table.loads = followed_by(table.loads, UNKNOWN_LOAD)
        for table in dict.fromkeys(self.written):
            table.notes |= self.notes
            table.named |= self.named
