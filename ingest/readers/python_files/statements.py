"""What one Python file writes, as statements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import PurePosixPath

from graph.core.facts import Branch, Code, Declaration, DeclaredEdge, Fact, Origin, Statement
from graph.core.names import Kind, join_name, prefixed, split_name
from graph.core.sql_types import UNKNOWN_FUNCTION, Defaults, Sql
from graph.sql import MACHINE_FAULTS, file_name, split_units
from ingest.readers.dataframes import DIALECT, Entry, Lowering, Written, lower_python, touches_data
from ingest.readers.dataframes.python.modules import Loader, parse
from ingest.readers.dataframes.sql.expressions import quoted
from ingest.readers.python_files.credentials import without_credentials
from ingest.readers.python_files.hosts import NOTEBOOK_NAMES, DbtModel, dbt_arguments
from ingest.readers.python_files.notebooks import MAX_CODE_BYTES, Source
from ingest.readers.python_files.unlowered import bare_code, settings_text
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.reading import InputProblem

_DBT_MODEL = re.compile(r"^def model\(\s*dbt\b", re.M)
_WRITES = re.compile(
    r"\.write[\s\\]*\.(?:mode|format|option|partitionBy|save|insertInto|parquet|csv|json|jdbc)"
    r"|\.writeTo\(|\.writeStream\b|\A# Databricks notebook source"
)
_WRITING_CALL = re.compile(
    rf"{_WRITES.pattern}|\.(?:to|write|sink)_(?:sql|parquet|csv|gbq|database|delta|pandas)"
)


def may_write(file: InputFile) -> bool:
    """Decided without parsing it."""
    if file.suffix == ".ipynb":
        return bool(file.head().strip())
    text = file.head(MAX_CODE_BYTES)
    return touches_data(text) or bool(_WRITES.search(text))


def seems_to_write(text: str) -> bool:
    return bool(_WRITING_CALL.search(text))


def storable(text: str) -> str:
    """Raises `BadInput` unless it is Python."""
    try:
        return without_credentials(text, parse(text))
    except RecursionError:
        raise BadInput("it is nested too deeply") from None


def facts_of(
    source: Source,
    path: str,
    dialect: str = "",
    modules: Loader | None = None,
    model: DbtModel | None = None,
    defaults: Defaults | None = None,
) -> tuple[list[Fact], list[InputProblem]]:
    """A dbt model that comes with no project is named after its file, and its parents as it spells them."""
    text = storable(source.text)
    if model is None and _DBT_MODEL.search(text):
        model = DbtModel(join_name([PurePosixPath(path).stem]), dialect)
    facts: list[Fact] = []
    bare = cache(partial(bare_code, text))
    left_out: dict[str, list[str]] = defaultdict(list)
    problems = [InputProblem(path, 1, each) for each in source.faults]
    try:
        lowerings = list(_lowerings(text, source, path, dialect, modules, model))
    except (BadInput, *MACHINE_FAULTS):
        raise
    except Exception as error:  # One odd file must not sink the others.
        raise BadInput(f"its Python could not be followed ({type(error).__name__})") from error
    for branch, lowering in lowerings:
        problems += [InputProblem(path, each.line, each.message) for each in lowering.problems]
        for sql, tables in _sql_of(lowering, path, defaults or Defaults()):
            is_the_model = model and sql.target == model.table
            label = branch.value if branch and is_the_model else ""
            facts.append(
                Statement(file=path, sql=sql, label=label, python=text, rendered=source.is_rearranged)
            )
            for target, settings in tables.items():
                # Where the SQL leaves code out, any edit may matter.
                left_out[target] += [settings, *([bare()] if UNKNOWN_FUNCTION in sql.text else [])]
        if lowering.unwritten and not model:
            facts += _consumer(lowering.unwritten, path)
    for target, texts in left_out.items():
        facts.append(Code(file=path, name="Python", text="\n".join(dict.fromkeys(texts)), target=target))
    return list(dict.fromkeys(facts)), list(dict.fromkeys(problems))


def _lowerings(
    text: str, source: Source, path: str, dialect: str, modules: Loader | None, model: DbtModel | None
) -> Iterator[tuple[Branch | None, Lowering]]:
    if model is None:
        given = NOTEBOOK_NAMES if source.is_notebook else None
        yield None, lower_python(text, path=path, modules=modules, given=given, dialect=dialect)
        return
    for branch in (Branch.FULL_REFRESH, Branch.INCREMENTAL) if model.is_incremental(text) else (None,):
        entry = Entry("model", dbt_arguments(model, text, branch is Branch.INCREMENTAL), model.table)
        yield branch, lower_python(text, path=path, entry=entry, dialect=dialect)


def _sql_of(lowering: Lowering, path: str, defaults: Defaults) -> Iterator[tuple[Sql, dict[str, str]]]:
    """Each with the tables that it writes, and their settings."""
    unnamed = [each for each in lowering.writes if not each.table]
    for each in lowering.writes:
        number = f" {unnamed.index(each) + 1}" if each in unnamed and len(unnamed) > 1 else ""
        target = _name_of(each) if each.table else file_name(f"output{number} of {path}")
        sql = Sql(each.sql, DIALECT, defaults, target, python_lines=each.lines)
        if each.appends and each.table and not each.is_file:
            into = ".".join(map(quoted, split_name(target)))
            text = f"INSERT INTO {into} {'' if each.by_position else 'BY NAME'}\n{each.sql}"
            sql = Sql(text, DIALECT, defaults, python_lines=(each.line, *each.lines))
        yield sql, {target: "appends\n" * each.appends + settings_text(lowering, each.table)}
    for script in lowering.scripts:
        lines = range(script.line, script.line + script.sql.count("\n") + 1)
        sql = Sql(script.sql, script.dialect, defaults, python_lines=tuple(lines))
        changed = (name for unit in split_units(sql) for name in unit.outline.modifies)
        yield sql, dict.fromkeys(changed, settings_text(lowering, ""))


def _consumer(read: Written, path: str) -> list[Fact]:
    """The file itself, as a reader of what may leave it in a way that is not followed."""
    name = prefixed(Kind.EXTERNAL, path)
    units = split_units(Sql(read.sql, DIALECT, target=name))
    tables = sorted({each for unit in units for each in unit.outline.needs})
    edges = [
        DeclaredEdge(file=path, line=read.line, source=each, target=name, origin=Origin.PARSED)
        for each in tables
    ]
    holds = "Python reads data here, and no write of it is found."
    return [Declaration(file=path, name=name, kind=Kind.EXTERNAL, holds=holds), *edges] if edges else []


def _name_of(write: Written) -> str:
    """A `*` in a path would make it stand for every file that fits."""
    return file_name(write.table.replace("*", "{}")) if write.is_file else join_name(split_name(write.table))
