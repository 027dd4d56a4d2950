"""Adds to a table's lineage what its SQL means."""

import logging

from msgspec.structs import replace

from graph.core.sql_types import ANY, ROWS, Output, Role, Write
from graph.sql.faults import MACHINE_FAULTS, cause_of
from graph.sql.hazards.notes import hazards_in
from graph.sql.meaning.additivity import nonadditive
from graph.sql.meaning.contents import Contents
from graph.sql.meaning.counting import counted
from graph.sql.meaning.datatypes import type_of
from graph.sql.meaning.direction import DOWN, UP, row_signs, signs
from graph.sql.meaning.grain import key_names
from graph.sql.meaning.nulls import is_never_null, proven
from graph.sql.meaning.planner import Planner
from graph.sql.meaning.query_plan import plan_of
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.repeats import repeats_in
from graph.sql.meaning.row_logic import row_logic
from graph.sql.meaning.values import Stored, Value, digest
from graph.sql.statements.table import Table

logger = logging.getLogger(__name__)


def describe(write: Write, table: Table, planner: Planner) -> Write:
    """SQL that is too odd or too deep for this pass keeps its lineage, and says what is missing."""
    if not any(load.source for load in table.loads):
        return write
    try:
        contents = planner.contents(table, table.loads, list(table.columns.values()))
        columns = [
            _column(output, value, contents)
            for output, value in zip(write.columns, contents.values, strict=False)
        ]
        clauses = [each for load in table.loads for each in load.clauses]
        if clauses:
            columns = [replace(each, logic=_with_clauses(each.logic, each.name, clauses)) for each in columns]
        hazards, unanalysed = hazards_in(Reach(contents, table.name, planner.session.sql.dialect))
        return replace(
            write,
            columns=(*columns, *write.columns[len(columns) :]),
            keys=tuple(dict.fromkeys(write.keys + key_names(contents))),
            hazards=hazards,
            unanalysed=unanalysed,
            row_logic=_with_clauses(row_logic(contents), ROWS, clauses),
            subtracted=tuple(sorted(name for name, sign in row_signs(contents).items() if sign == DOWN)),
            plan=plan_of(contents, table),
        )
    except MACHINE_FAULTS:
        raise
    except Exception as error:
        logger.debug("Could not read the meaning of %s", table.name, exc_info=True)
        return replace(
            write, unanalysed=f"its grain and what it could corrupt are not known: {cause_of(error)}"
        )


def _with_clauses(logic: str, column: str, clauses: list[tuple[str, str]]) -> str:
    texts = [text for decided, text in clauses if decided == column]
    return digest(",".join([logic, *texts])) if texts else logic


def _column(output: Output, value: Value, contents: Contents) -> Output:
    if type(value) is Stored and value.name != ANY:
        return _copied(output, value, contents)
    moved = signs(value)
    read = dict.fromkeys([(each.table, each.column) for each in output.inputs])
    # Rows that were already there say nothing of these statements' nulls.
    never_null = contents.whole and output.name != ANY and is_never_null(value, contents)
    return replace(
        output,
        type=output.type or ("" if output.name == ANY else type_of(value)),
        not_null=output.not_null or never_null,
        nonadditive=nonadditive(value),
        raised_by=tuple([each for each in read if moved.get(each) == UP]),
        lowered_by=tuple([each for each in read if moved.get(each) == DOWN]),
        counts=tuple(sorted(counted(value)))
        if any(each.role is Role.AGGREGATED for each in output.inputs)
        else (),
        repeats=repeats_in(value, contents),
        logic=digest(value.logic),
    )


def _copied(output: Output, value: Stored, contents: Contents) -> Output:
    """Describes a column copied straight from a stored table: a quick path, as most in a wide table are."""
    source = value.column
    return replace(
        output,
        type=output.type or source.type,
        not_null=output.not_null or source.not_null or value in proven(contents),
        nonadditive=source.nonadditive,
        raised_by=((value.table.name, value.name),),
        repeats=repeats_in(value, contents),
        logic=digest(value.logic),
    )
