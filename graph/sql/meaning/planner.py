"""Turns the relations that the binder made into rowsets, each once."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from sqlglot import exp

from graph.core.sql_types import ANY, ColumnDef, TableSchema
from graph.sql.bind.relation import Field, Relation
from graph.sql.bind.scope import Scope, Source
from graph.sql.bind.set_operations import continues, cuts
from graph.sql.meaning.additivity import nonadditive
from graph.sql.meaning.contents import Contents, planned_load
from graph.sql.meaning.datatypes import type_of
from graph.sql.meaning.grain import key_names
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.row_logic import row_logic
from graph.sql.meaning.rowsets import Renamed, Rowset, SetOperation, StoredTable, Unseen
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Value
from graph.sql.statements.loads import How, Load
from graph.sql.statements.session import Session
from graph.sql.statements.table import Table

_NO_SCHEMA = TableSchema(complete=False)


class Planner:
    row_logic = staticmethod(row_logic)
    """For expressions, whose logic holds that of their subqueries' rows."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._rowsets: dict[Relation, Rowset] = {}
        self._selects: dict[Scope, Select] = {}
        self._trees: set[int] = set()
        self._schemas: dict[tuple[Table, int], TableSchema] = {}

    def contents(self, table: Table, loads: Sequence[Load], fields: Sequence[Field]) -> Contents:
        steps = [planned_load(each, self.rowset(each.source) if each.source else Rowset()) for each in loads]
        defined = [
            ColumnDef(
                field.name, field.type if field.name in table.typed else "", field.name in table.not_null
            )
            for field in fields
            if field.name in table.typed or field.name in table.not_null
        ]
        whole = not table.elsewhere or any(each.how is How.REPLACE for each in loads)
        return Contents(steps, fields, TableSchema(tuple(defined), keys=tuple(table.keys)), whole)

    def rowset(self, relation: Relation) -> Rowset:
        if relation not in self._rowsets:
            self._rowsets[relation] = self._plan(relation)
        return self._rowsets[relation]

    def source(self, source: Source, select: Select) -> Rowset:
        """A table function's arguments are expressions of the query that it is in."""
        relation = source.relation
        call = relation.tree or (relation.branches[0].tree if len(relation.branches) == 1 else None)
        if call is None or isinstance(call, (exp.Query, exp.DML)):
            return self.rowset(relation)
        made = relation if relation.tree else relation.branches[0]
        if made not in self._rowsets:
            inputs = [self.rowset(each) for each in made.branches]
            self._rowsets[made] = Unseen(made, inputs, select.value(call))
        return self.rowset(relation)

    @staticmethod
    def arguments(rowset: Rowset) -> Sequence[Value]:
        return rowset.call.inputs if isinstance(rowset, Unseen) and rowset.call and not rowset.inputs else ()

    def outwards(self, select: Select) -> Iterator[Select]:
        yield select
        scope = select.scope.parent
        while scope:
            if scope in self._selects:
                yield self._selects[scope]
            scope = scope.parent

    def _plan(self, relation: Relation) -> Rowset:
        tree = relation.tree
        if relation.table or relation in self.session.read:
            return self._table(relation)
        if len(relation.branches) == 1 and not isinstance(tree, exp.Pivot):
            return self._wrapped(relation, self.rowset(relation.branches[0]))
        if tree and (relation.scope or isinstance(tree, exp.SetOperation)):
            if isinstance(tree, exp.Query) and id(tree) in self._trees:
                return Unseen(relation)  # An earlier round of a recursive CTE.
            self._trees.add(id(tree))
            rowset = (
                self._select(relation, relation.scope, tree) if relation.scope else self._combined(relation)
            )
            rowset.cuts = cuts(tree)
            return rowset
        return Unseen(relation, [self.rowset(each) for each in relation.branches])

    def _select(self, relation: Relation, scope: Scope, tree: exp.Expr) -> Select:
        select = self._selects[scope] = Select(self, relation, scope, tree)
        select.read()
        return select

    def _combined(self, relation: Relation) -> SetOperation:
        tree = relation.tree
        assert isinstance(tree, exp.SetOperation)
        first, later = relation, []
        while first is relation or continues(first, tree):
            first, right = first.branches
            later.append(right)
        return SetOperation(tree, relation, [self.rowset(each) for each in (first, *reversed(later))])

    @staticmethod
    def _wrapped(relation: Relation, inner: Rowset) -> Rowset:
        before = relation.branches[0].fields
        if relation.fields is before:
            return inner
        kept = len(before) == len(relation.fields) and all(
            old.flow is new.flow for old, new in zip(before, relation.fields, strict=True)
        )
        return Renamed(inner, relation) if kept else Unseen(relation, [inner])

    def _table(self, relation: Relation) -> Rowset:
        session = self.session
        name, schema = relation.table, session.catalog.get(relation.table) or _NO_SCHEMA
        if relation in session.read:
            table, loads = session.read[relation]
            if loads and not table.elsewhere and session.lasting.get(table.name) is not table:
                return self.contents(table, loads, relation.fields)
            if table.temporary:
                return Unseen(relation)
            name = table.name
            schema = _amended(schema, table) if table.elsewhere else self._made(table, loads, relation.fields)
        line = min((min(lines) for lines in relation.rows.values() if lines), default=1)
        return StoredTable(name, [field.name for field in relation.fields], schema, line)

    def _made(self, table: Table, loads: Sequence[Load], fields: Sequence[Field]) -> TableSchema:
        """A lasting table made earlier in the script, as a catalog would describe it."""
        if (table, len(loads)) not in self._schemas:
            # Declared and never loaded here, so its rows come from somewhere else.
            contents = self.contents(table, loads or [Load(How.UNKNOWN)], fields)
            columns = tuple(
                ColumnDef(
                    each.name, each.type or type_of(value), is_never_null(value, contents), nonadditive(value)
                )
                for each, value in zip(fields, contents.values, strict=True)
                if each.name != ANY
            )
            self._schemas[table, len(loads)] = TableSchema(columns, not contents.is_open, key_names(contents))
        return self._schemas[table, len(loads)]


def _amended(schema: TableSchema, table: Table) -> TableSchema:
    """A table's schema, with the constraints that the script adds."""
    columns = tuple(
        replace(each, not_null=True) if each.name in table.not_null else each for each in schema.columns
    )
    return replace(schema, columns=columns, keys=(*schema.keys, *table.keys))
