"""Traces one SQL file against a given schema, with no database."""

from pathlib import Path

import msgspec
from msgspec import Struct

from graph.core.name_matching import Shorter, keys_meant, only, own_names
from graph.core.names import composed, join_name, normalize
from graph.core.sql_types import ANY, Action, ColumnDef, Problem, Resolution, Sql, TableSchema
from graph.project.column_gaps import column_problems
from graph.sql import detect_dialect, direct_and_indirect, redact, resolve, split_units
from ingest.common.errors import UnusableInput
from ingest.readers.shared.files import BadInput, InputFile, Root
from ingest.readers.shared.reading import InputProblem

PYTHON = "python"
"""In place of a dialect."""


class FileHazard(Struct):
    rule: str
    line: int
    message: str
    quiet: bool
    """True, but so ordinary that a walk folds it away."""


class FileReport(Struct):
    dialect: str
    direct: dict[str, list[str]]
    indirect: dict[str, list[str]]
    hazards: list[FileHazard]
    problems: list[InputProblem]


def trace_file(path: Path, dialect: str | None, schema: object) -> FileReport:
    """A bare SELECT is named after the file."""
    file = InputFile(Root("", ""), path.name, path.stat().st_size, path.read_bytes)
    try:
        if file.suffix in (".py", ".ipynb"):
            return _trace_python(file, path.parent, dialect or "", _tables(schema))
        text = redact(file.text())
    except BadInput as error:
        raise UnusableInput(f"{path}, line {error.line}: {error.message}") from error
    if dialect is None:
        dialect = detect_dialect([text], [path.name]).dialect
    sql = Sql(text, dialect, target=join_name([path.stem]))
    return _report(path.name, dialect, resolve(sql, _catalog(sql, _tables(schema))))


def _trace_python(file: InputFile, folder: Path, dialect: str, tables: dict[str, TableSchema]) -> FileReport:
    """Each write in turn, so that a later one knows the columns of what an earlier one made."""
    from lineage_web.management.python_file import lowered  # SQL files start faster without it.

    statements, problems = lowered(file, folder, dialect)
    whole = FileReport(PYTHON, {}, {}, [], problems)
    for sql in statements:
        resolution = resolve(sql, _catalog(sql, tables))
        for write in resolution.writes:
            names = [each.name for each in write.columns]
            if write.action is not Action.MODIFY and ANY not in names:
                tables[write.table] = TableSchema(tuple(map(ColumnDef, names)))
        part = _report(file.path, PYTHON, resolution)
        for known, found in ((whole.direct, part.direct), (whole.indirect, part.indirect)):
            known |= {name: sorted({*known.get(name, ()), *inputs}) for name, inputs in found.items()}
        whole.hazards += [each for each in part.hazards if each not in whole.hazards]
        whole.problems += [each for each in part.problems if each not in whole.problems]
    whole.hazards.sort(key=lambda each: each.line)
    return whole


def _report(file: str, dialect: str, resolution: Resolution) -> FileReport:
    direct, indirect = direct_and_indirect(resolution, with_files=dialect == PYTHON)
    problems = [InputProblem(file, each.line, redact(each.message)) for each in _problems(resolution)]
    hazards = [
        FileHazard(h.rule, h.line, h.message, h.quiet) for write in resolution.writes for h in write.hazards
    ]
    return FileReport(dialect, direct, indirect, sorted(hazards, key=lambda each: each.line), problems)


def _tables(schema: object) -> dict[str, TableSchema]:
    try:
        tables = msgspec.convert(schema, dict[str, dict[str, str | None] | list[str]])
    except msgspec.ValidationError as error:
        raise UnusableInput(f'--schema must look like {{"shop.orders": {{"id": "int"}}}}: {error}') from error
    return {
        normalize(name): TableSchema(
            tuple(
                ColumnDef(composed(c).lower(), (columns[c] or "") if isinstance(columns, dict) else "")
                for c in columns
            ),
            complete=bool(columns),
        )
        for name, columns in tables.items()
    }


def _catalog(sql: Sql, tables: dict[str, TableSchema]) -> dict[str, TableSchema]:
    """The schema may spell a name more or less fully than the SQL does."""
    catalog = dict(tables)
    outlines = [unit.outline for unit in split_units(sql)]
    created = {name for outline in outlines for name in outline.creates}
    for name in {name for outline in outlines for name in outline.needs} - tables.keys() - created:
        if key := only(keys_meant(name, own_names(tables), shorter=Shorter.EQUAL)):
            catalog[name] = tables[key]
    return catalog


def _problems(resolution: Resolution) -> list[Problem]:
    found = list(resolution.problems)
    for write in resolution.writes:
        found += write.blind_spots or column_problems(write, columns_known=False)
        found += [Problem(1, write.unanalysed)] if write.unanalysed else []
    return sorted(set(found), key=lambda each: (each.line, each.message))
