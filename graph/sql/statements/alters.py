"""ALTER, DROP and TRUNCATE."""

from msgspec.structs import replace
from sqlglot import exp

from graph.core.sql_types import ANY, Action
from graph.sql.bind import flow as flows
from graph.sql.bind.datatypes import type_name
from graph.sql.bind.relation import Field, passed_on
from graph.sql.bind.scope import Scope
from graph.sql.bind.table_names import candidates, name_parts
from graph.sql.statements.creates import define, fill
from graph.sql.statements.loads import UNKNOWN_LOAD, with_column_renamed
from graph.sql.statements.migrations import restate
from graph.sql.statements.statement import BoundStatement
from graph.sql.statements.table import Table

_KINDS = ("TABLE", "VIEW", "MATERIALIZED VIEW")


def alter(statement: BoundStatement, tree: exp.Alter, scope: Scope) -> None:
    parts = name_parts(tree.this, statement.dialect)
    if tree.text("kind").upper() not in _KINDS or not parts:
        return
    for action in tree.args.get("actions") or ():
        if isinstance(action, exp.AlterRename):
            rename(statement, parts, _beside(statement, parts, statement.parts(action.this)))
        elif isinstance(action, exp.SwapTable):
            swap(statement, parts, statement.parts(action.this))
        elif isinstance(action, exp.Query):
            table = statement.new_table(parts, Action.CREATE)
            table.view = True
            fill(statement, table, statement.query(action, scope, ordered=False), [])
            statement.create(table)
        elif isinstance(action, (exp.ColumnDef, exp.Schema, exp.AddConstraint)):
            if action.find(exp.ColumnDef, exp.PrimaryKey, exp.UniqueColumnConstraint):
                added = action.expressions if isinstance(action, exp.Schema) else [action]
                define(statement, statement.existing(parts, Action.DEFINE), added, scope)
        elif _changes_a_column(action):
            table = _made_here(statement, parts) or statement.existing(parts, Action.DEFINE)
            _alter_column(statement, table, action)


def drop(statement: BoundStatement, tree: exp.Drop, scope: Scope) -> None:
    session = statement.session
    if tree.text("kind").upper() not in _KINDS:
        return
    for node in tree.args.get("tables") or [tree.this]:
        parts = name_parts(node, statement.dialect)
        table = _made_here(statement, parts) if parts else None
        if table is None or (statement.conditional and table.born != session.index and not table.temporary):
            continue
        if not table.temporary:
            session.retire(table)
        elif not statement.conditional:
            del session.temporary[table.name]


def truncate(statement: BoundStatement, tree: exp.Expr, scope: Scope) -> None:
    for node in tree.expressions:
        parts = name_parts(node, statement.dialect)
        table = statement.session.scratch(parts, statement.defaults) if parts else None
        if table and not statement.conditional:
            table.empty()


def rename(statement: BoundStatement, old: tuple[str, ...], new: tuple[str, ...]) -> None:
    session = statement.session
    table = _made_here(statement, old) or _as_it_stands(statement, old)
    name = candidates(new, statement.defaults)[0]
    if table.temporary:
        session.temporary[name] = session.temporary.pop(table.name)
        table.name = name
    elif table.name not in session.lasting or session.lasting[table.name] is not table:
        table.name = name
        statement.create(table)
    else:
        session.rename({table.name: name})


def swap(statement: BoundStatement, one: tuple[str, ...], other: tuple[str, ...]) -> None:
    session = statement.session
    names = [session.full_name(parts, statement.defaults) for parts in (one, other)]
    made = [_made_here(statement, parts) for parts in (one, other)]
    standing = [
        None if table else _as_it_stands(statement, parts)
        for table, parts in zip(made, (one, other), strict=True)
    ]
    swapped = dict(zip(names, reversed(names), strict=True))
    session.rename({table.name: swapped[table.name] for table in made if table and not table.temporary})
    for table in filter(None, standing):
        table.name = swapped[table.name]
        statement.create(table)


def _beside(statement: BoundStatement, old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    """A table that is renamed without a schema stays in its own."""
    return old[: -len(new)] + new if len(new) < len(old) and not statement.defaults.schemas[1:2] else new


def _made_here(statement: BoundStatement, parts: tuple[str, ...]) -> Table | None:
    session = statement.session
    if scratch := session.scratch(parts, statement.defaults):
        return scratch
    tables = (session.lasting.get(name) for name in candidates(parts, statement.defaults))
    return next((table for table in tables if table and not table.elsewhere), None)


def _as_it_stands(statement: BoundStatement, parts: tuple[str, ...]) -> Table:
    """A copy of a table made elsewhere, to be given another name."""
    lines = frozenset({statement.line})
    relation = statement.table(parts, lines)
    table = Table(relation.table, Action.CREATE, statement.session.index)
    if changed := statement.session.lasting.pop(relation.table, None):
        # A staging table that is loaded and then swapped in: what was loaded is what goes live.
        statement.session.tie_to(changed.born)
        if changed.columns:
            table.columns = {each.name: Field(each.name, {}, type=each.type) for each in relation.fields}
            table.columns.update(changed.columns)
            table.rows, table.notes, table.named = changed.rows, changed.notes, changed.named
            table.loads, table.typed = (UNKNOWN_LOAD, *changed.loads), set(table.columns)
            return table
    fill(statement, table, relation.with_fields(passed_on(relation.fields, lines)), [])
    table.moved_from = relation.table
    return table


def _changes_a_column(action: exp.Expr) -> bool:
    if isinstance(action, exp.AlterColumn):
        return bool(action.args.get("dtype")) or action.args.get("allow_null") is not None
    return isinstance(action, (exp.RenameColumn, exp.ModifyColumn)) or bool(_dropped(action))


def _dropped(action: exp.Expr) -> list[str]:
    if isinstance(action, exp.Drop) and action.text("kind").upper() in ("COLUMN", "COLUMNS"):
        named = action.args.get("tables") or [action.this]
        return [column.name.lower() for each in named for column in each.expressions or [each]]
    if isinstance(action, exp.Command) and action.name.lower() == "drop":
        # Oracle's DROP (a, b), which sqlglot leaves as text.
        listed = action.text("expression").strip()
        if listed.startswith("("):
            return [name.strip().strip('"').lower() for name in listed.strip("()").split(",")]
    return []


def _alter_column(statement: BoundStatement, table: Table, action: exp.Expr) -> None:
    if not table.elsewhere:
        statement.session.tie_to(table.born)
    for name in _dropped(action):
        _drop_column(statement, table, name)
    if isinstance(action, exp.RenameColumn):
        _rename_column(statement, table, action.this.name.lower(), action.args["to"].name.lower())
    elif isinstance(action, exp.ModifyColumn):
        name = action.this.name.lower()
        if old := action.args.get("rename_from"):
            _rename_column(statement, table, old.name.lower(), name)
        table.not_null.discard(name)
        define(statement, table, [action.this], statement.root())
        _retype(statement, table, name, action.this.args.get("kind"), name not in table.not_null)
    elif isinstance(action, exp.AlterColumn):
        _retype(
            statement, table, action.name.lower(), action.args.get("dtype"), action.args.get("allow_null")
        )
        if new := action.args.get("rename_to"):
            _rename_column(statement, table, action.name.lower(), new.name.lower())


def _retype(
    statement: BoundStatement, table: Table, name: str, to: exp.Expr | None, nullable: bool | None
) -> None:
    if kind := type_name(to, statement.dialect):
        restate(statement, table, name, type=kind)
        if column := table.columns.get(name):
            table.columns[name] = replace(column, type=kind)
            table.typed.add(name)
    if nullable is not None:
        restate(statement, table, name, not_null=not nullable)
        table.not_null = table.not_null - {name} if nullable else table.not_null | {name}


def _rename_column(statement: BoundStatement, table: Table, old: str, new: str) -> None:
    restate(statement, table, old, to=new)
    column = table.contents().find(old)
    if column is None:
        return
    if old not in table.columns:
        _drop_column(statement, table, old)
        table.columns[old] = column
    renamed = column.renamed(new, frozenset({statement.line}) if column.flow else flows.NO_LINES)
    table.columns = {
        each.name: each for each in (renamed if name == old else each for name, each in table.columns.items())
    }
    table.keys = [tuple(new if name == old else name for name in key) for key in table.keys]
    table.loads = with_column_renamed(table.loads, old, new)
    table.typed = {new if name == old else name for name in table.typed}
    table.not_null = {new if name == old else name for name in table.not_null}
    for reader in statement.session.tables():
        reader.rewrite(
            table.name,
            lambda source: {replace(source, column=new) if source.column == old else source: flows.NO_LINES},
        )


def _drop_column(statement: BoundStatement, table: Table, name: str) -> None:
    restate(statement, table, name, to="")
    # What stood behind the column is known only of a table made here.
    for reader in () if table.elsewhere else statement.session.tables():
        reader.rewrite(
            table.name,
            lambda source: table.behind(source) if source.column == name else {source: flows.NO_LINES},
        )
    if table.columns.pop(name, None) is None and (star := table.columns.get(ANY)):
        table.columns[ANY] = replace(star, flow=flows.skipping(star.flow, [name]))
    table.keys = [key for key in table.keys if name not in key]
    table.loads = with_column_renamed(table.loads, name, "")
