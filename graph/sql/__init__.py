"""The SQL engine: text and known columns in; lineage, grain and hazards out. Pure: no Django.

Other packages import it from here alone. What it takes and returns is in `graph.core.sql_types`.
"""

from graph.sql.bind.calls import function_name
from graph.sql.bind.datatypes import type_name
from graph.sql.bind.files import file_name
from graph.sql.bind.relation import Field, LackingSchema
from graph.sql.bind.spans import extent, line_of
from graph.sql.bind.table_names import candidates
from graph.sql.dialect_traits import Coercion
from graph.sql.dialects import dialect_named, traits
from graph.sql.faults import MACHINE_FAULTS
from graph.sql.hazards import RULES
from graph.sql.hazards.names import ARRIVAL, DAY, IDENTIFIER, MOMENT, name_words
from graph.sql.hazards.notes import message_in_file, message_without_lines
from graph.sql.hazards.wording import quoted
from graph.sql.lowered import on_python_lines, python_line
from graph.sql.meaning import trees
from graph.sql.meaning.datatypes import NUMERIC, TEMPORAL, Family, parse_type, type_of
from graph.sql.meaning.joins import JoinKind, Link
from graph.sql.meaning.planner import Planner
from graph.sql.meaning.reach import Part, Reach
from graph.sql.meaning.rowsets import RenamedSchema, Rowset, SetOperation
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Carried, Computed, Declared, Opaque, Stacked, Stored, Value, origin
from graph.sql.report import direct_and_indirect
from graph.sql.resolving import resolve
from graph.sql.script import (
    Detection,
    departure,
    detect_dialect,
    fill_variables,
    functions_in,
    includes,
    parse_script,
    redact,
    redact_message,
)
from graph.sql.script.function_bodies import tables_read_by
from graph.sql.script.functions import tables_named_in
from graph.sql.script.limits import MAX_SCRIPT_CHARACTERS
from graph.sql.script.redaction import BLANK
from graph.sql.statements.run import run_statements
from graph.sql.statements.session import Session
from graph.sql.statements.table import Table
from graph.sql.statements.writes import to_write
from graph.sql.units import split_units
from graph.sql.unset_filters import ALWAYS_TRUE, is_unset_filter, unset_filter

__all__ = [
    "ALWAYS_TRUE",
    "ARRIVAL",
    "BLANK",
    "DAY",
    "IDENTIFIER",
    "MACHINE_FAULTS",
    "MAX_SCRIPT_CHARACTERS",
    "MOMENT",
    "NUMERIC",
    "RULES",
    "TEMPORAL",
    "Carried",
    "Coercion",
    "Computed",
    "Declared",
    "Detection",
    "Family",
    "Field",
    "JoinKind",
    "LackingSchema",
    "Link",
    "Opaque",
    "Part",
    "Planner",
    "Reach",
    "RenamedSchema",
    "Rowset",
    "Select",
    "Session",
    "SetOperation",
    "Stacked",
    "Stored",
    "Table",
    "Value",
    "candidates",
    "departure",
    "detect_dialect",
    "dialect_named",
    "direct_and_indirect",
    "extent",
    "file_name",
    "fill_variables",
    "function_name",
    "functions_in",
    "includes",
    "is_unset_filter",
    "line_of",
    "message_in_file",
    "message_without_lines",
    "name_words",
    "on_python_lines",
    "origin",
    "parse_script",
    "parse_type",
    "python_line",
    "quoted",
    "redact",
    "redact_message",
    "resolve",
    "run_statements",
    "split_units",
    "tables_named_in",
    "tables_read_by",
    "to_write",
    "traits",
    "trees",
    "type_name",
    "type_of",
    "unset_filter",
]
