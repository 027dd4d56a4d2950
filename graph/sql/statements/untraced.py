"""Statements that cannot be traced: table-level inputs, and a blind spot that says why."""

from collections.abc import Iterable

from sqlglot import exp

from graph.core.names import kind_of, split_name
from graph.core.sql_types import ANY, ROWS, Action, Input, Problem, Role
from graph.sql.bind import flow as flows
from graph.sql.bind.relation import Field
from graph.sql.bind.table_names import name_parts
from graph.sql.statements.statement import BoundStatement
from graph.sql.statements.table import Table

Parts = tuple[str, ...]


def record(
    statement: BoundStatement,
    problem: Problem,
    creates: Iterable[Parts],
    modifies: Iterable[Parts],
    reads: Iterable[Parts],
    to_target: bool,
) -> None:
    """`to_target`: if the statement writes no table, it is taken for the script's bare SELECT."""
    session = statement.session
    lines = frozenset({problem.line})
    read = flows.merged(statement.table(parts, lines).rows for parts in reads)
    gap = flows.gap(problem.message, flows.tables_in(read), lines)
    tables = [statement.new_table(parts, Action.CREATE) for parts in creates]
    changed = [statement.existing(parts) for parts in modifies]
    if not tables and not changed and to_target:
        tables = [Table(session.sql.target, Action.CREATE, session.index)]
    for table in tables + changed:
        table.write(Field(ANY, gap))
        if table.temporary:
            for name in list(table.columns):
                table.write(Field(name, gap))
        unknown = {Input(name, ROWS, Role.UNKNOWN): lines for name in flows.tables_in(read)}
        table.rows = flows.merged([table.rows, unknown, flows.gap(problem.message, (), lines)])
    for table in tables:
        statement.create(table)
    if not tables and not changed:
        session.problems.append(problem)


def spelled(names: Iterable[str]) -> list[Parts]:
    return [parts for name in names if not kind_of(name) and (parts := split_name(name.lower()))]


def tables_of(tree: exp.Expr, dialect: str) -> tuple[list[Parts], list[Parts], list[Parts]]:
    """Those that a tree creates, modifies and reads."""
    into = tree.find(exp.Into)
    is_dml = isinstance(tree, (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Copy, exp.Alter))
    holder = tree.this if is_dml or isinstance(tree, exp.Create) else into and into.this
    target = holder.this if isinstance(holder, exp.Schema) else holder
    ctes = {(cte.alias.lower(),) for cte in tree.find_all(exp.CTE)}
    others = (name_parts(table, dialect) for table in tree.find_all(exp.Table) if table is not target)
    reads = [parts for parts in dict.fromkeys(others) if parts and parts not in ctes]
    written = [parts] if (parts := name_parts(target, dialect)) else []
    return ([], written, reads) if is_dml else (written, [], reads)
