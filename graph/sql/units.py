"""Cuts a script into the runs of statements that resolve alone."""

from collections.abc import Sequence

from msgspec.structs import replace

from graph.core.collector import without_collections
from graph.core.sql_types import Action, Outline, Problem, Sql, Unit
from graph.sql.bind.table_names import candidates
from graph.sql.inlining.definitions import definitions_of
from graph.sql.lowered import on_python_lines
from graph.sql.parsed import Parsed
from graph.sql.plain_query import tables_read
from graph.sql.script import parse_script
from graph.sql.statements.run import run_statements
from graph.sql.statements.session import Session


@without_collections()
def split_units(sql: Sql) -> list[Unit]:
    units = _units(sql)
    return [_in_python(unit, sql) for unit in units] if sql.python_lines else units


def _in_python(unit: Unit, whole: Sql) -> Unit:
    """Its lines are the whole Python file's, so it begins on the first."""
    sql = replace(unit.sql, python_lines=whole.python_lines[unit.line - 1 :] or whole.python_lines[-1:])
    return Unit(sql, 1, on_python_lines(unit.outline, sql))


def _units(sql: Sql) -> list[Unit]:
    statements = parse_script(sql.text, sql.dialect, sql.defaults)
    if not statements:
        return []
    definitions = definitions_of(sql)
    is_alone = len(statements) == 1 and not definitions.in_force(sql.text, 0)
    if is_alone and sql.target and (unit := _plain_query(sql, statements[0])):
        return [unit]
    # Other outlines come from resolving with no columns known, so they cannot disagree with `resolve`.
    whole = run_statements(sql, statements, {})
    runs = _runs(statements, whole.ties)
    units = []
    line, position = 1, 0
    for members in runs:
        session = whole if len(runs) == 1 else run_statements(sql, members, {})
        start, end = members[0].start, max(each.end for each in members)
        line += sql.text.count("\n", position, start)
        position = start
        outline = _outline(session, members, line)
        if outline.creates or outline.modifies or outline.error:
            target = sql.target if sql.target in session.lasting else ""
            text = sql.text[start:end]
            alone = Sql(text, sql.dialect, members[0].defaults, target, definitions.outside(text, start))
            units.append(Unit(alone, line, outline))
    return units


def _plain_query(sql: Sql, query: Parsed) -> Unit | None:
    """Most models are one bare query, which need not be traced just to learn its tables."""
    tables = tables_read(query.tree, sql.dialect)
    if tables is None:
        return None
    needs = dict.fromkeys(name for parts in tables for name in candidates(parts, query.defaults))
    alone = Sql(sql.text[query.start : query.end], sql.dialect, query.defaults, sql.target)
    return Unit(alone, 1 + sql.text.count("\n", 0, query.start), Outline((sql.target,), (), tuple(needs)))


def _runs(statements: Sequence[Parsed], ties: list[tuple[int, int]]) -> list[list[Parsed]]:
    reach = list(range(len(statements)))
    for first, last in ties:
        reach[first] = max(reach[first], last)
    runs: list[list[Parsed]] = []
    tied_until, covered = -1, 0
    for index, statement in enumerate(statements):
        if index > tied_until and (statement.start >= covered or not runs):
            runs.append([])
        runs[-1].append(statement)
        tied_until, covered = max(tied_until, reach[index]), max(covered, statement.end)
    return runs


def _outline(session: Session, statements: Sequence[Parsed], line: int) -> Outline:
    tables = session.lasting.values()
    errors = [
        Problem(max((each.error_line or each.line) - line + 1, 1), each.error)
        for each in statements
        if each.tree is None and not each.dynamic
    ]
    errors += [Problem(max(each.line - line + 1, 1), each.message) for each in session.problems]
    return Outline(
        tuple(table.name for table in tables if table.action is not Action.MODIFY),
        tuple(table.name for table in tables if table.action is Action.MODIFY),
        tuple(session.needs),
        errors[0] if errors else None,
    )
