"""A script or a notebook as plain Python. Outputs, prose and magics are left behind."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ingest.readers.shared.files import BadInput, InputFile

MAX_CODE_BYTES = 2**20
MAX_NOTEBOOK_BYTES = 64 * 2**20
SQL_CELL = "sql_cell"
"""The function that stands for a cell of SQL. It takes the SQL, and the dialect if the magic names one."""

_DATABRICKS = "# Databricks notebook source"
_DATABRICKS_CELL = re.compile(r"(?m)(?=^# COMMAND -+$)")
_MAGIC_MARK = re.compile(r"(?m)^# MAGIC ?")
_SQL_MAGICS = {"sql": "", "sparksql": "spark", "bigquery": "bigquery"}
_PYTHON_MAGICS = {"python", "pyspark", "spark", "time", "timeit", "capture", "prun"}
_CELL_MAGIC = re.compile(r"(?P<before>(?:[ \t]*(?:#.*)?\n)*?)[ \t]*(?P<mark>%%?)(?P<name>[\w-]+)(?P<rest>.*)")
_DATABRICKS_LANGUAGES = {"sql", "python", "md", "md-sandbox", "scala", "r", "sh", "fs", "run"}
_LINE_MAGIC = re.compile(
    r"(?m)^(?P<indent>[ \t]*)(?:(?P<name>\w+)[ \t]*=[ \t]*)?(?:%(?P<magic>[a-z]\w*)(?![\w(])|!(?!=)|\?)"
    r"(?P<rest>(?:.*\\\n)*.*)|^[\w.]+\?\??$"
)
_RESULT_NAME = re.compile(r"(\w+)\s*<<|(?:-o|--output)\s+(\w+)|^\s*(\w+)(?:\s+--|\s*$)")


class Source(NamedTuple):
    text: str
    is_notebook: bool = False
    is_rearranged: bool = False
    """Its lines are not the file's."""
    faults: tuple[str, ...] = ()
    """Why cells are left out."""


def source_of(file: InputFile) -> Source:
    if file.suffix == ".ipynb":
        if file.size > MAX_NOTEBOOK_BYTES:
            raise BadInput(f"the file has {file.size:,} bytes, over the limit of {MAX_NOTEBOOK_BYTES:,}")
        cells = dict(_jupyter_cells(file.json()))
        faults = {number: fault for number, code in cells.items() if (fault := _fault(code))}
        text = "".join(
            f"# %% cell {number}\n{code}" for number, code in cells.items() if number not in faults
        )
        if len(text) > MAX_CODE_BYTES:
            raise BadInput(f"its code has {len(text):,} characters, over the limit of {MAX_CODE_BYTES:,}")
        return Source(text, True, True, tuple(f"cell {number}, {why}" for number, why in faults.items()))
    text = file.text(MAX_CODE_BYTES)
    if not text.startswith(_DATABRICKS):
        return Source(text)
    parts = _DATABRICKS_CELL.split(text)
    return Source("".join(_as_python(_MAGIC_MARK.sub("", cell), "spark") for cell in parts), True)


def _fault(code: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"line {getattr(error, 'lineno', 1)}: it is not valid Python: {getattr(error, 'msg', error)}"
    return ""


def _jupyter_cells(notebook: Any) -> Iterator[tuple[int, str]]:
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise BadInput("not a notebook of format 4: it has no list of cells")
    about = notebook.get("metadata") if isinstance(notebook.get("metadata"), dict) else {}
    databricks = about.get("application/vnd.databricks.v1+notebook")
    said = (each for each in (databricks, about.get("kernelspec")) if isinstance(each, dict))
    language = next((str(each["language"]).lower() for each in said if each.get("language")), "python")
    for number, cell in enumerate(cells, 1):
        if isinstance(cell, dict) and cell.get("cell_type") == "code":
            source = cell.get("source") or ""
            code = "".join(map(str, source)) if isinstance(source, list) else str(source)
            code = re.sub(r"\r\n?", "\n", code).rstrip()
            if not ("py" in language or code.lstrip().startswith("%")):
                code = f"%%{language}\n{code}"
            yield number, _as_python(f"{code}\n\n", "spark" if databricks else "")


def _as_python(cell: str, dialect: str) -> str:
    """One cell, on as many lines as it had."""
    magic = _CELL_MAGIC.match(cell)
    if not magic or (
        magic["mark"] == "%" and magic["name"] not in (_DATABRICKS_LANGUAGES if dialect else ())
    ):
        return _without_line_magics(cell)
    name, rest, body = magic["name"], magic["rest"], cell[magic.end() :]
    if name in _PYTHON_MAGICS:
        return magic["before"] + _without_line_magics(body)
    if name not in _SQL_MAGICS:
        return magic["before"] + "\n" * body.count("\n")
    # After one % comes SQL; after two, options and perhaps a connection's URL.
    named = _RESULT_NAME.search(rest) if magic["mark"] == "%%" else None
    result = named[named.lastindex or 0] if named else "_sqldf"
    sql = body if magic["mark"] == "%%" else rest + body
    call = _sql_call(sql.rstrip(), _SQL_MAGICS[name] or dialect)
    return f"{magic['before']}{result} = {call}" + "\n" * sql[len(sql.rstrip()) :].count("\n")


def _without_line_magics(code: str) -> str:
    # In code that parses, a line that begins with % or ? lies in a string or in brackets.
    return _LINE_MAGIC.sub(_line_magic, code) if _fault(code) else code


def _line_magic(found: re.Match[str]) -> str:
    indent, rest = found["indent"] or "", found["rest"] or ""
    start = f"{indent}{found['name']} = " if found["name"] else indent
    if found["magic"] in ("time", "timeit") and not rest.lstrip().startswith("-"):
        return start + (rest.lstrip() or "pass")
    if found["magic"] == "sql" and "://" not in rest.lstrip().partition(" ")[0] and rest.strip()[:1] != "-":
        return start + _sql_call(rest.lstrip().replace("\\\n", "\n"), "")
    return start + ("magic()" if found["name"] or indent else "") + "\n" * rest.count("\n")


def _sql_call(sql: str, dialect: str) -> str:
    quoted = re.sub(r'\\|"(?="|\Z)', r"\\\g<0>", sql)
    return f'{SQL_CELL}("""{quoted}"""' + (f', "{dialect}")' if dialect else ")")
