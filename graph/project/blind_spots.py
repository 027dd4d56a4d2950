"""Says what could not be traced of a node, and why."""

from typing import NamedTuple

from graph.core.gap_causes import GapCause
from graph.core.names import Kind, kind_of
from graph.core.sql_types import ANY, UNKNOWN_FUNCTION, Action, Problem, Role, Write
from graph.project.column_gaps import column_gaps, table_list
from graph.project.held import ProjectStatement
from graph.project.mismatches import may_read, mismatches, unresolved_refs
from graph.project.resolving import Project, inputs_of
from graph.project.specs import BlindSpot
from graph.project.tables import Table


class _Gap(NamedTuple):
    problem: Problem
    cause: GapCause
    tables: tuple[str, ...] = ()


def is_model(table: Table) -> bool:
    """Whether SQL computes its contents. DDL, literal rows and file loads alone do not."""
    if kind_of(table.key):
        return False
    for step in table.steps:
        writes = table.writes.get(step, [])
        if step.failure and not writes:
            return True
        for write in writes:
            if write.action == Action.CREATE:
                return True
            if write.action == Action.MODIFY and any(
                each.table != write.table and not kind_of(each.table) for each in inputs_of(write)
            ):
                return True
    return False


def blind_spots(table: Table, project: Project) -> tuple[BlindSpot, ...]:
    found = list(unresolved_refs(table, project))
    for step in table.steps:
        statement = step.statement
        gaps = _gaps(step, table, project)
        hidden = may_read(step, table) if gaps else ""
        found += [
            BlindSpot(each.message, statement.file, statement.line + each.line - 1, hidden, cause, tables)
            for each, cause, tables in gaps
        ]
    if kind_of(table.key) == Kind.TILE and not table.writes and not found:
        hidden = "" if table.edges else ANY
        found.append(BlindSpot("no query is known for this tile", may_read=hidden, cause=GapCause.NO_QUERY))
    found += mismatches(table, project)
    return tuple({spot.message: spot for spot in found}.values())


def _gaps(step: ProjectStatement, table: Table, project: Project) -> list[_Gap]:
    statement, writes = step.statement, table.writes.get(step, [])
    gaps = [_Gap(Problem(1, statement.gap), _left_out_by_reader(table))] if statement.gap else []
    for write in writes:
        gaps += [_engine_gap(each, write, step, table, project) for each in write.blind_spots]
        if not write.blind_spots:
            for problem, names in column_gaps(write, project.schema(table).complete):
                tables = _incomplete(names, project)
                gaps.append(_Gap(problem, GapCause.MISSING_COLUMNS if tables else _settled(names), tables))
    if not gaps and step.failure and not writes:
        gaps.append(_Gap(step.failure, GapCause.SYNTAX if step.outline.error else GapCause.NOT_FOLLOWED))
    if kind_of(table.key) == Kind.TILE:
        undefined = [_Gap(each, GapCause.UNDEFINED_TABLE) for each in _undefined_inputs(step, project)]
        # The columns of a table that nothing defines are not what a tile lacks first.
        if undefined and all(each.cause is GapCause.MISSING_COLUMNS for each in gaps):
            return [each._replace(cause=GapCause.UNDEFINED_TABLE) for each in gaps] or undefined
    return gaps


def _settled(names: set[str]) -> GapCause:
    """The cause of a column's gap where no input lacks its columns."""
    return GapCause.AMBIGUOUS if len(names) > 1 else GapCause.NOT_FOLLOWED


def _left_out_by_reader(table: Table) -> GapCause:
    if kind_of(table.key) or table.is_bi_query:
        return GapCause.BI_DEFINITION
    if table.code:
        return GapCause.CODE
    return GapCause.TEMPLATE if table.said("tool") == "dbt" else GapCause.NOT_FOLLOWED


def _engine_gap(
    problem: Problem, write: Write, step: ProjectStatement, table: Table, project: Project
) -> _Gap:
    if any(error.message == problem.message for error in write.errors):
        return _Gap(problem, GapCause.NO_SUCH_COLUMN)
    if step.statement.gap or UNKNOWN_FUNCTION in step.statement.sql.text:
        return _Gap(problem, _left_out_by_reader(table))
    if step.outline.error:
        return _Gap(problem, GapCause.SYNTAX)
    # Columns that are matched by position or by NATURAL are lost behind a star.
    names = {each.table for each in inputs_of(write) if each.column == ANY and each.role != Role.UNKNOWN}
    tables = () if problem.hides_tables else _incomplete(names, project)
    return _Gap(problem, GapCause.MISSING_COLUMNS if tables else GapCause.NOT_FOLLOWED, tables)


def _incomplete(names: set[str], project: Project) -> tuple[str, ...]:
    keys = {project.grouping.key(name) for name in names}
    tables = (project.tables[key] for key in keys if key in project.tables)
    return tuple(sorted(each.key for each in tables if not project.schema(each).complete))


def unanalysed(table: Table) -> tuple[BlindSpot, ...]:
    found = {
        write.unanalysed: BlindSpot(write.unanalysed, step.statement.file, step.statement.line)
        for step, writes in table.writes.items()
        for write in writes
        if write.unanalysed
    }
    return tuple(found.values())


def undefined_reads(step: ProjectStatement, project: Project) -> set[str]:
    """The undefined tables that a statement reads, directly or through a BI tool's own queries."""
    steps, missing = [step], set()
    for each in steps:
        for name, table in project.reads[each].items():
            if not table.defined:
                missing.add(name)
            elif table.is_bi_query:
                steps += [further for further in table.steps if further not in steps]
    return missing


def _undefined_inputs(step: ProjectStatement, project: Project) -> list[Problem]:
    missing = undefined_reads(step, project)
    return [Problem(1, f"it reads {table_list(missing)}, which no input defines")] if missing else []
